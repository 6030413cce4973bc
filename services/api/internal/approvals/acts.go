package approvals

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/grant"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// LongestWait is the most that one call of [Service.Redeem] waits.
const LongestWait = 30 * time.Second

// ErrPending means that an approval has not been decided yet.
var ErrPending = errors.New("the approval is pending")

// Refused means that an approval will never let its act happen.
type Refused struct{ Reason string }

func (r *Refused) Error() string { return r.Reason }

// Ask opens an approval for an act of a stored task, or joins the one that is open for it.
// The act is under the policy that task has here, and carries its labels as well as the stored ones.
func (s *Service) Ask(ctx context.Context, task db.Task, sandboxID string, intent *gatev1.Intent) (approvalID string, err error) {
	subject, stopped, err := s.subject(ctx, task.Tenant, task.ID)
	if err != nil {
		return "", err
	} else if stopped != "" {
		return "", fault.Precondition("%s", stopped)
	}
	digest := sha256.Sum256([]byte(task.Policy))
	subject.SandboxId, subject.PolicyDigest = sandboxID, digest[:]
	subject.Labels = slices.Compact(slices.Sorted(slices.Values(slices.Concat(subject.Labels, task.Labels))))
	answer, err := hosts.Call(ctx, gate, 0, s.acts.Ask, &gatev1.AskRequest{Subject: subject, Intent: intent})
	switch refusal := answer.GetRefusal(); {
	case refusal.GetCause() == gatev1.Cause_CAUSE_LIMIT:
		return "", fault.New(connect.CodeResourceExhausted, "%s", refusal.Reason)
	case refusal != nil:
		return "", fault.Denied("%s", refusal.Reason)
	}
	return answer.GetApprovalId(), err
}

// Use is one use of an approval's grant.
type Use struct {
	Tenant, TaskID, ApprovalID string
	// By names the use, so that it can be repeated after a crash.
	By string
	// Digest is that of the act at hand.
	Digest []byte
}

// Redeem waits for an approval, and verifies and spends its grant. Only if it returns nil may
// the act happen. After [ErrPending], or any other error but a [*Refused], call it again.
func (s *Service) Redeem(ctx context.Context, use Use, wait time.Duration) error {
	wait = min(wait, LongestWait)
	answer, err := hosts.Call(ctx, gate, wait, s.acts.Await, &gatev1.AwaitRequest{
		Subject: &gatev1.Subject{Tenant: use.Tenant, TaskId: use.TaskID}, ApprovalId: use.ApprovalID, Wait: durationpb.New(wait),
	})
	if connect.CodeOf(err) == connect.CodeNotFound {
		return &Refused{"the gate has no record of approval " + use.ApprovalID}
	} else if err != nil {
		return err
	}
	subject, stopped, err := s.subject(ctx, use.Tenant, use.TaskID)
	switch {
	case err != nil:
		return err
	case answer.GetRefusal() != nil:
		return &Refused{answer.GetRefusal().Reason}
	case stopped != "":
		return &Refused{stopped}
	case answer.GetGranted() == nil:
		return ErrPending
	}
	signed := answer.GetGranted().Grant
	_, refusal, err := s.verifier.Verify(ctx, signed, grant.Act{Tenant: use.Tenant, TaskID: use.TaskID, Digest: use.Digest})
	if err == nil && refusal == nil {
		answer, err = hosts.Call(ctx, gate, 0, s.acts.Spend, &gatev1.SpendRequest{Subject: subject, Grant: signed, Digest: use.Digest, Attempt: use.By})
		refusal = answer.GetRefusal()
	}
	if refusal != nil {
		return &Refused{refusal.Reason}
	}
	return err
}
