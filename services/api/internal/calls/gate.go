package calls

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/printable"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// ending is a verdict that ends a call, and the outcome that is logged for it. One without a name is answered with an error.
type ending struct{ name, outcome string }

var (
	// refusals are the errors that end a call. After any other, it can be begun again.
	refusals = map[connect.Code]ending{
		connect.CodePermissionDenied:   {denied, "denied"},
		connect.CodeFailedPrecondition: {denied, "denied"},
		connect.CodeResourceExhausted:  {limit, "limit"},
		connect.CodeInvalidArgument:    {"", "invalid_arguments"},
		connect.CodeNotFound:           {"", "not_found"},
	}
	// causes are the gate's refusals that are no denials.
	causes = map[gatev1.Cause]ending{
		gatev1.Cause_CAUSE_LIMIT:           {limit, "limit"},
		gatev1.Cause_CAUSE_CONFLICT:        {conflict, "conflict"},
		gatev1.Cause_CAUSE_UNKNOWN_OUTCOME: {unknown, "outcome_unknown"},
		gatev1.Cause_CAUSE_REPLY_GONE:      {gone, "replayed"},
	}
	replayed = ending{replay, "replayed"}
)

func messageOf(err error) string {
	if known, ok := errors.AsType[*connect.Error](err); ok {
		return known.Message()
	}
	return err.Error()
}

// decide takes a recorded call as far as it can go within its wait. After each wait it is judged anew.
func (b *beginning) decide(ctx context.Context) (*v1.BeginCallResponse, error) {
	for until := time.Now().Add(b.Wait.AsDuration()); ; {
		risks, reasons, err := b.admit(ctx)
		if err != nil {
			return nil, err
		} else if len(risks) == 0 {
			return b.letGo(ctx, nil)
		}
		answer, err := b.Approvals.AskCall(ctx, atGate(b.row), b.intent(risks, reasons))
		if err != nil {
			return nil, err
		}
		if answer.GetWait() != nil || answer.GetGranted() != nil {
			if held, err := b.hold(ctx, answer.ApprovalId, until); err != nil {
				return nil, err
			} else if !held {
				return b.overtaken(ctx)
			}
		}
		if wait := time.Until(until); answer.GetWait() != nil && wait > 0 {
			if answer, err = b.Approvals.AwaitCall(ctx, atGate(b.row), answer.ApprovalId, wait); err != nil {
				return nil, err
			} else if answer.Verdict == nil {
				continue
			}
		}
		if response, err := b.follow(ctx, answer, risks); response != nil || err != nil {
			return response, err
		}
	}
}

// follow acts on the gate's answer. It returns nothing if another call was first to spend the grant.
func (b *beginning) follow(ctx context.Context, answer *gatev1.Answer, risks []string) (response *v1.BeginCallResponse, err error) {
	refusal := answer.GetRefusal()
	switch verdict := answer.Verdict.(type) {
	case *gatev1.Answer_Wait:
		if verdict.Wait.Pending {
			return &v1.BeginCallResponse{Verdict: pending, ApprovalId: answer.ApprovalId, Reason: "approval " + answer.ApprovalId + " waits for a person"}, nil
		}
		return &v1.BeginCallResponse{Verdict: running, ApprovalId: answer.ApprovalId, Reason: "the same call is under way, on approval " + answer.ApprovalId}, nil
	case *gatev1.Answer_Replay:
		if response, err = b.refuse(ctx, replayed, "", answer.ApprovalId); response.GetVerdict() == replay {
			response.Result = verdict.Replay.Body
		}
		return response, err
	case *gatev1.Answer_Granted:
		if refusal, err = b.Approvals.SpendCall(ctx, atGate(b.row), verdict.Granted.Grant, b.digest); err != nil || refusal.GetCause() == gatev1.Cause_CAUSE_SPENT {
			return nil, err
		} else if refusal == nil {
			return b.letGo(ctx, risks)
		}
	}
	if refusal == nil {
		return nil, errors.New("the gate's answer to a call was not understood")
	}
	return b.refuse(ctx, cmp.Or(causes[refusal.Cause], refusals[connect.CodePermissionDenied]), refusal.Reason, answer.ApprovalId)
}

func (b *beginning) intent(risks, reasons []string) *gatev1.Intent {
	shown := proto.CloneOf(b.Call)
	shown.Scopes = b.scopes
	call := &gatev1.Call{Call: shown}
	if b.sends != nil {
		call.Request, shown.Effect = b.sends.forRules(), cmp.Or(shown.Effect, b.Request.Method+" "+b.Request.Url)
	}
	switch {
	case b.sends != nil && !b.sends.writes() && slices.Equal(risks, []string{admit.PII}):
	case b.IdempotencyKey != "":
		call.WriteKey = digestOf(shown.Pack, b.IdempotencyKey)
	default:
		call.WriteKey = digestOf(shown.Pack, b.argumentsSHA256, shown.Effect)
	}
	return &gatev1.Intent{Digest: b.digest, Risks: risks, Reason: strings.Join(reasons, "; "), Act: &gatev1.Intent_Call{Call: call}}
}

// hold notes a call's approval, and keeps the sweep away while it waits. It reports false if the call no longer does.
func (b *beginning) hold(ctx context.Context, approvalID string, until time.Time) (bool, error) {
	held, err := b.Store.HoldCall(ctx, db.HoldCallParams{
		Tenant: b.row.Tenant, ID: b.Id, ApprovalID: approvalID, More: withApproval(approvalID), LeaseUntil: until.Add(lease),
	})
	b.row.ApprovalID = approvalID
	return held > 0, err
}

// letGo commits that a call goes ahead. If it has risks, its grant has been spent.
func (b *beginning) letGo(ctx context.Context, risks []string) (*v1.BeginCallResponse, error) {
	row := db.LetCallGoParams{Tenant: b.row.Tenant, ID: b.Id, Risks: risks, LeaseUntil: time.Now().Add(lease)}
	if len(risks) == 0 {
		row.LeaseUntil = time.Now().Add(firstLease)
	} else {
		row.ApprovalID = b.row.ApprovalID
	}
	if b.sends != nil {
		if err := b.Approvals.CountRequest(ctx, atGate(b.row), b.sends.size(b.Call.Arguments)); err != nil {
			return nil, err
		}
		row.Host, row.Scopes = b.sends.host(), sortedSet(b.Call.Scopes)
	}
	if slices.Contains(risks, admit.PII) {
		if err := b.Compute.LabelForCall(ctx, b.caller, b.row.TaskID); err != nil {
			return nil, err
		}
	}
	if let, err := b.Store.LetCallGo(ctx, row); err != nil {
		return nil, err
	} else if let == 0 {
		return b.overtaken(ctx)
	}
	return &v1.BeginCallResponse{Verdict: goAhead, ApprovalId: row.ApprovalID}, nil
}

// refuse ends a call that has not gone ahead, with `tool.finished`.
func (b *beginning) refuse(ctx context.Context, how ending, reason, approvalID string) (*v1.BeginCallResponse, error) {
	ctx, cancel := recording(ctx)
	defer cancel()
	details := map[string]string{"approval": approvalID}
	if b.row.TaskID == "" {
		details[events.Private+"reason"] = printable.Line(reason, loggedBytes)
	} else if labels, err := b.Store.GetTaskLabels(ctx, b.row.Tenant, b.row.TaskID); err != nil {
		return nil, err
	} else if len(labels) == 0 { // It may quote the request.
		details[events.Private+"reason"] = printable.Line(reason, loggedBytes)
	}
	ended, err := b.Store.RefuseCall(ctx, db.RefuseCallParams{
		Tenant: b.row.Tenant, ID: b.Id, Verdict: cmp.Or(how.name, denied), Outcome: how.outcome, ApprovalID: approvalID,
		Reason: strings.ReplaceAll(reason, "\x00", ""), Event: finished(how.outcome, details),
	})
	if err != nil {
		return nil, err
	} else if ended == 0 && b.row.Verdict != replay {
		return b.overtaken(ctx)
	}
	return &v1.BeginCallResponse{Verdict: how.name, Reason: reason, ApprovalId: approvalID}, b.returnGrant(ctx, b.row)
}

// overtaken answers for a call that another request has ended or let go meanwhile.
func (b *beginning) overtaken(ctx context.Context) (_ *v1.BeginCallResponse, err error) {
	ctx, cancel := recording(ctx)
	defer cancel()
	if b.row, err = b.Store.GetCall(ctx, b.row.Tenant, b.Id); err == nil && b.row.Verdict != goAhead {
		err = b.returnGrant(ctx, b.row)
	}
	return b.asBefore(), err
}

// returnGrant gives back what a call may have spent. The call must have ended without going ahead.
func (s *Service) returnGrant(ctx context.Context, call db.Call) error {
	if call.ApprovalID == "" {
		return nil
	}
	return s.Approvals.SettleCall(ctx, atGate(call), &gatev1.SettleRequest{ApprovalId: call.ApprovalID, Outcome: gatev1.Outcome_OUTCOME_NOT_SENT})
}
