package gate

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/policy"
)

// repeat answers a write that has been sent.
func (q *question) repeat(ctx context.Context, a *approval) (*gatev1.Answer, error) {
	if a.Outcome == sending && a.HostID == q.Subject.HostId && a.Process != q.Process {
		if err := q.loseTrack(ctx, a); err != nil {
			return nil, err
		}
	}
	switch {
	case a.Outcome == sending && a.Kind == policy.KindCall && a.Attempt == q.Subject.CallId:
		return q.gate.granted(a, nil) // The call that spent the grant never heard that it had.
	case a.Outcome == sending:
		return wait(a), nil
	case a.Outcome == unknown:
		return a.unknownOutcome(), nil
	}
	encoded, err := q.GetReply(ctx, a.ID)
	if errors.Is(err, pgx.ErrNoRows) {
		return a.replyGone(), nil
	} else if err != nil {
		return nil, err
	}
	reply := new(gatev1.Reply)
	return &gatev1.Answer{ApprovalId: a.ID, Verdict: &gatev1.Answer_Replay{Replay: reply}}, proto.Unmarshal(encoded, reply)
}

func (a *approval) conflict() *gatev1.Answer {
	if a.Kind == policy.KindCall {
		return refuse(a.ID, gatev1.Cause_CAUSE_CONFLICT, "this idempotency_key was used for another call of the pack in this task, in approval %s; use a new one", a.ID)
	}
	return refuse(a.ID, gatev1.Cause_CAUSE_CONFLICT, "this Idempotency-Key was used for another request of the task, in approval %s; use a new one", a.ID)
}

func (a *approval) unknownOutcome() *gatev1.Answer {
	if a.Kind == policy.KindCall {
		return refuse(a.ID, gatev1.Cause_CAUSE_UNKNOWN_OUTCOME,
			"the outcome of this call is unknown: it may have happened (approval %s), so it is not made again; check, and use a new idempotency_key to make it anew", a.ID)
	}
	return refuse(a.ID, gatev1.Cause_CAUSE_UNKNOWN_OUTCOME,
		"the outcome of this write is unknown: it may have arrived (approval %s), so it is not sent again; check upstream, and use a new Idempotency-Key to send it anew", a.ID)
}

func (a *approval) replyGone() *gatev1.Answer {
	if a.Kind == policy.KindCall {
		return refuse(a.ID, gatev1.Cause_CAUSE_REPLY_GONE, "this call was made (approval %s), but its result is not kept; use a new idempotency_key to make it anew", a.ID)
	}
	return refuse(a.ID, gatev1.Cause_CAUSE_REPLY_GONE,
		"this write was sent and answered with status %d (approval %s), but that reply is not kept; use a new Idempotency-Key to send it anew", a.ReplyStatus, a.ID)
}
