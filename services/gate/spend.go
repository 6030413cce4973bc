package gate

import (
	"context"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/grant"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/services/gate/internal/store/db"
)

// sendingLease is how long a write may be under way without word from its sender.
const sendingLease = 30 * time.Second

func (s *service) Spend(ctx context.Context, req *gatev1.SpendRequest) (*gatev1.Answer, error) {
	subject := req.Subject
	if req.Attempt == "" {
		return nil, fail(connect.CodeInvalidArgument, "attempt: a use needs a name")
	}
	g, refusal, err := s.verifier.Verify(ctx, req.Grant, grant.Act{Tenant: subject.GetTenant(), TaskID: subject.GetTaskId(), Digest: req.Digest})
	if err != nil || refusal != nil {
		return &gatev1.Answer{Verdict: &gatev1.Answer_Refusal{Refusal: refusal}}, err
	}
	return transact(ctx, s, func(t *transaction) (*gatev1.Answer, error) {
		if err := t.lockTask(ctx, subject); err != nil {
			return nil, err
		}
		a, err := t.lockOwn(ctx, subject, g.ApprovalId)
		switch {
		case err != nil:
			return nil, err
		case a.Attempt == req.Attempt && (a.Outcome == sending || a.Outcome == used):
			return &gatev1.Answer{ApprovalId: a.ID}, nil
		case a.Outcome != unspent:
			return refuse(a.ID, gatev1.Cause_CAUSE_SPENT, "the grant of approval %s has been spent", a.ID), nil
		case a.State != approved:
			return a.refusal(), nil
		}
		if a.IsWrite {
			// A key pays once for a grant, however often that fails to get out.
			if refusal, err := t.countWrite(ctx, subject, a.Attempt == ""); refusal != nil || err != nil {
				return refusal, err
			}
		}
		a.Outcome, a.Attempt, a.HostID, a.Process = used, req.Attempt, subject.HostId, req.Process
		a.Covering = len(a.record.Execution.GetCovers()) > 0 || a.IsWrite && a.Kind == policy.KindCall
		if a.IsWrite && isRetried(a.Kind) {
			a.Outcome, a.LeaseUntil = sending, t.now.Add(sendingLease)
		}
		t.announce("grant.spent", a, a.KeyID)
		return &gatev1.Answer{ApprovalId: a.ID}, t.save(ctx, a)
	})
}

func (s *service) Settle(ctx context.Context, req *gatev1.SettleRequest) (*gatev1.SettleResponse, error) {
	return transact(ctx, s, func(t *transaction) (*gatev1.SettleResponse, error) {
		if err := t.lockTask(ctx, req.Subject); err != nil {
			return nil, err
		}
		a, err := t.lockOwn(ctx, req.Subject, req.ApprovalId)
		// The sender knows better than a lease that has run out. Anything else is a repeat.
		if err == nil && a.Attempt == req.Attempt && a.HostID == req.Subject.HostId && (a.Outcome == sending || a.Outcome == unknown) {
			err = t.settle(ctx, a, req)
		}
		return &gatev1.SettleResponse{}, err
	})
}

func (t *transaction) settle(ctx context.Context, a *approval, req *gatev1.SettleRequest) error {
	a.Covering = a.Covering && req.Outcome == gatev1.Outcome_OUTCOME_SENDING
	switch req.Outcome {
	case gatev1.Outcome_OUTCOME_SENDING:
		a.LeaseUntil = t.now.Add(sendingLease)
	case gatev1.Outcome_OUTCOME_NOT_SENT:
		a.Outcome = unspent
		t.announce("grant.returned", a, "")
		if err := t.AddCounts(ctx, db.AddCountsParams{Tenant: a.Tenant, TaskID: a.TaskID, Writes: -1}); err != nil {
			return err
		}
	case gatev1.Outcome_OUTCOME_ANSWERED, gatev1.Outcome_OUTCOME_ANSWERED_ONCE:
		a.Outcome, a.ReplyStatus = answered, int32(req.Status)
		t.announce("write.answered", a, "")
		if req.Outcome == gatev1.Outcome_OUTCOME_ANSWERED_ONCE {
			a.Slot = nil
		} else if req.Reply != nil {
			encoded, err := proto.Marshal(req.Reply)
			if err == nil {
				err = t.SetReply(ctx, a.ID, encoded)
			}
			if err != nil {
				return err
			}
		}
	default:
		if a.Outcome == sending {
			return t.loseTrack(ctx, a)
		}
	}
	return t.save(ctx, a)
}
