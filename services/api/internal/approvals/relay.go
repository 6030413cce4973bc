package approvals

import (
	"bytes"
	"context"
	"crypto/sha256"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/grant"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Relay passes a host's calls on to the gate. Of a call's subject it believes the
// host, which its caller has checked, and looks up the rest of that host's sandbox.
type Relay struct{ *Service }

// placed returns a sandbox that is or was on the subject's host.
func (r Relay) placed(ctx context.Context, claimed *gatev1.Subject) (row db.GetHostSandboxRow, err error) {
	if !ids.Sandbox.Valid(claimed.GetSandboxId()) {
		return row, fault.NotFound("sandbox", claimed.GetSandboxId())
	}
	row, err = r.store.GetHostSandbox(ctx, claimed.Tenant, claimed.SandboxId, claimed.HostId)
	if store.NoRow(err) {
		err = fault.NotFound("sandbox", claimed.SandboxId)
	}
	return row, err
}

// acting returns the true subject of a sandbox, with a refusal if it may not act.
func (r Relay) acting(ctx context.Context, claimed *gatev1.Subject) (*gatev1.Subject, *gatev1.Refusal, error) {
	sandbox, err := r.placed(ctx, claimed)
	if err != nil {
		return nil, nil, err
	}
	subject, stopped, err := r.subject(ctx, claimed.Tenant, sandbox.TaskID)
	if err != nil {
		return nil, nil, err
	}
	subject.SandboxId, subject.HostId = claimed.SandboxId, claimed.HostId
	if sandbox.CallID != "" {
		digest := sha256.Sum256([]byte(sandbox.CallPolicy))
		subject.CallId, subject.CallApprovalId, subject.PolicyDigest = sandbox.CallID, sandbox.CallApprovalID, digest[:]
	}
	if !bytes.Equal(subject.PolicyDigest, claimed.PolicyDigest) {
		subject.PolicyDigest = nil // The host judged by another policy, so no execution's or call's grant covers it.
	}
	if stopped == "" && !sandbox.Live {
		stopped = "the sandbox has ended"
	}
	if stopped != "" {
		return subject, &gatev1.Refusal{Cause: gatev1.Cause_CAUSE_DENIED, Reason: stopped}, nil
	}
	return subject, nil, nil
}

// known returns as much of the true subject as the calls need that permit nothing.
func (r Relay) known(ctx context.Context, claimed *gatev1.Subject) (*gatev1.Subject, error) {
	sandbox, err := r.placed(ctx, claimed)
	return &gatev1.Subject{Tenant: claimed.GetTenant(), SandboxId: claimed.GetSandboxId(), HostId: claimed.GetHostId(), TaskId: sandbox.TaskID}, err
}

func refused(refusal *gatev1.Refusal) *gatev1.Answer {
	return &gatev1.Answer{Verdict: &gatev1.Answer_Refusal{Refusal: refusal}}
}

func (r Relay) Ask(ctx context.Context, req *gatev1.AskRequest) (*gatev1.Answer, error) {
	if req.Intent.GetRequest() == nil && req.Intent.GetConnection() == nil {
		return nil, fault.Denied("a host asks only about requests and connections")
	}
	subject, refusal, err := r.acting(ctx, req.Subject)
	if err != nil || refusal != nil {
		return refused(refusal), err
	}
	req.Subject = subject
	return hosts.Call(ctx, gate, grant.TransferTime(len(req.Intent.GetRequest().GetBody())), r.acts.Ask, req)
}

func (r Relay) Await(ctx context.Context, req *gatev1.AwaitRequest) (_ *gatev1.Answer, err error) {
	if req.Subject, err = r.known(ctx, req.Subject); err != nil {
		return nil, err
	}
	return hosts.Call(ctx, gate, min(req.Wait.AsDuration(), LongestWait), r.acts.Await, req)
}

func (r Relay) Spend(ctx context.Context, req *gatev1.SpendRequest) (*gatev1.Answer, error) {
	subject, refusal, err := r.acting(ctx, req.Subject)
	if err != nil || refusal != nil {
		return refused(refusal), err
	}
	req.Subject = subject
	return hosts.Call(ctx, gate, 0, r.acts.Spend, req)
}

func (r Relay) Settle(ctx context.Context, req *gatev1.SettleRequest) (_ *gatev1.SettleResponse, err error) {
	if req.Subject, err = r.known(ctx, req.Subject); err != nil {
		return nil, err
	}
	return hosts.Call(ctx, gate, 0, r.acts.Settle, req)
}

func (r Relay) Draw(ctx context.Context, req *gatev1.DrawRequest) (*gatev1.Allowance, error) {
	subject, refusal, err := r.acting(ctx, req.Subject)
	if err != nil {
		return nil, err
	}
	if req.Subject = subject; req.Requests < 0 || req.UploadBytes < 0 {
		return r.giveBack(ctx, req)
	} else if refusal != nil {
		return &gatev1.Allowance{Refusal: refusal}, nil
	}
	return hosts.Call(ctx, gate, 0, r.acts.Draw, req)
}

// giveBack is tried once, since giving back twice would widen the limit.
func (s *Service) giveBack(ctx context.Context, req *gatev1.DrawRequest) (*gatev1.Allowance, error) {
	ctx, cancel := context.WithTimeout(ctx, gate.Silence)
	defer cancel()
	allowance, err := s.acts.Draw(ctx, req)
	return allowance, gate.Explain(err)
}
