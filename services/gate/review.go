package gate

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/gate/internal/describe"
	"github.com/glovebox-dev/glovebox/services/gate/internal/store/db"
)

const (
	// historySteps is how many of a task's earlier approvals are shown with one.
	historySteps = 10
	// pieceBytes is the most of a body that one reply holds.
	pieceBytes = 4 << 20
)

func (s *service) ListApprovals(ctx context.Context, req *gatev1.ListApprovalsRequest) (*v1.ListApprovalsResponse, error) {
	var rows []db.Approval
	var err error
	switch f := req.Filter; {
	case f.GetState() == pending:
		rows, err = s.queries.ListPendingApprovals(ctx, db.ListPendingApprovalsParams{
			Tenant: req.Tenant, Before: req.Before, Count: req.Count, KeyID: req.KeyId, TaskID: f.TaskId, SandboxID: f.SandboxId,
		})
	case f.GetTaskId() != "":
		rows, err = s.queries.ListTaskApprovals(ctx, db.ListTaskApprovalsParams{
			Tenant: req.Tenant, Before: req.Before, Count: req.Count, KeyID: req.KeyId, TaskID: f.TaskId, SandboxID: f.SandboxId,
			State: f.State, WithCovered: f.WithCovered,
		})
	case f.GetWithCovered():
		rows, err = s.queries.ListAllApprovals(ctx, db.ListAllApprovalsParams{
			Tenant: req.Tenant, Before: req.Before, Count: req.Count, KeyID: req.KeyId, SandboxID: f.SandboxId, State: f.State,
		})
	case req.KeyId != "":
		rows, err = s.queries.ListKeyApprovals(ctx, db.ListKeyApprovalsParams{
			Tenant: req.Tenant, Before: req.Before, Count: req.Count, KeyID: req.KeyId, SandboxID: f.GetSandboxId(), State: f.GetState(),
		})
	default:
		rows, err = s.queries.ListApprovals(ctx, db.ListApprovalsParams{
			Tenant: req.Tenant, Before: req.Before, Count: req.Count, SandboxID: f.GetSandboxId(), State: f.GetState(),
		})
	}
	listed := new(v1.ListApprovalsResponse)
	for _, row := range rows {
		a, err := decode(row)
		if err != nil {
			return nil, err
		}
		listed.Items = append(listed.Items, a.message())
	}
	return listed, err
}

func (s *service) GetApproval(ctx context.Context, req *gatev1.GetApprovalRequest) (*v1.Approval, error) {
	var a *approval
	err := s.changes.Until(ctx, req.Id, req.Wait.AsDuration(), func() (done bool, err error) {
		a, err = transact(ctx, s, func(t *transaction) (*approval, error) { return t.lock(ctx, req.Tenant, req.Id) })
		return err == nil && a.State != pending, err
	})
	if err != nil {
		return nil, err
	}
	return transact(ctx, s, func(t *transaction) (*v1.Approval, error) {
		shown := a.message()
		if err := t.addContents(ctx, shown); err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return nil, err
		}
		shown.History, err = t.history(ctx, a)
		return shown, err
	})
}

func (t *transaction) addContents(ctx context.Context, shown *v1.Approval) error {
	intent, err := t.intent(ctx, shown.Id)
	if err != nil {
		return err
	}
	body, err := t.GetBody(ctx, 0, describe.ShownBytes, shown.Id)
	describe.Complete(shown, intent, body.Piece)
	return err
}

// history has only approvals from before this one, which can carry no label that it lacks.
func (t *transaction) history(ctx context.Context, a *approval) (*v1.TaskHistory, error) {
	counts, err := t.GetCounts(ctx, a.Tenant, a.TaskID)
	if err != nil {
		return nil, err
	}
	rows, err := t.ListTaskApprovals(ctx, db.ListTaskApprovalsParams{Tenant: a.Tenant, TaskID: a.TaskID, Before: a.ID, WithCovered: true, Count: historySteps})
	history := &v1.TaskHistory{Writes: uint32(counts.Writes)}
	for _, row := range slices.Backward(rows) {
		earlier, err := decode(row)
		if err != nil {
			return nil, err
		}
		result := strings.TrimSuffix(earlier.State+", "+earlier.Outcome, ", ")
		if earlier.ReplyStatus != 0 {
			result += " " + strconv.Itoa(int(earlier.ReplyStatus))
		}
		if len(earlier.record.Labels) <= len(a.record.Labels) { // Ids follow clocks, which replicas do not share.
			history.Steps = append(history.Steps, &v1.Step{
				Kind: "approval", Id: earlier.ID, Summary: earlier.record.Summary, Result: result, Time: timestamppb.New(earlier.CreatedAt),
			})
		}
	}
	return history, err
}

func (s *service) ReadBody(ctx context.Context, req *gatev1.ReadBodyRequest) (*v1.ApprovalBody, error) {
	return transact(ctx, s, func(t *transaction) (*v1.ApprovalBody, error) {
		a, err := t.lock(ctx, req.Tenant, req.Id)
		if err != nil {
			return nil, err
		} else if a.Kind != policy.KindRequest && a.Kind != policy.KindCall {
			return nil, fail(connect.CodeFailedPrecondition, "approval %s is not of a request or a call, so it has no body", a.ID)
		}
		size := max(a.record.Request.GetBodySize(), a.record.Call.GetArgumentsSize())
		body, err := t.GetBody(ctx, int32(req.Offset), pieceBytes, a.ID)
		if errors.Is(err, pgx.ErrNoRows) || err == nil && uint64(body.Kept) != size {
			return nil, fail(connect.CodeFailedPrecondition, "the body of approval %s is not kept: one of over %d KiB is kept while it is pending, and others for 7 days", a.ID, describe.ShownBytes>>10)
		}
		return &v1.ApprovalBody{Data: body.Piece, Size: size}, err
	})
}
