package gate

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// cover returns the execution or the call whose grant covers a request or a connection, if there is one.
func (q *question) cover(ctx context.Context) (*approval, error) {
	if q.kind != policy.KindRequest && q.kind != policy.KindConnection {
		return nil, nil
	} else if q.Subject.CallId != "" {
		return q.coverByCall(ctx)
	}
	row, err := q.GetCovering(ctx, q.Subject.Tenant, q.Subject.SandboxId)
	if errors.Is(err, pgx.ErrNoRows) || err == nil && (row.TaskID != q.Subject.TaskId || !bytes.Equal(row.PolicyDigest, q.Subject.PolicyDigest)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	execution, err := decode(row)
	if err != nil || !covers(execution.record, q.Intent) {
		return nil, err
	}
	return execution, nil
}

// covers reports whether an execution's approver was shown each of an intent's risks, for its scope or for all.
func covers(execution *v1.Approval, intent *gatev1.Intent) bool {
	shown := execution.Execution.GetCovers()
	// A scope that bears a risk's name gets no more than the risk would.
	if scope := intent.GetRequest().GetScope(); slices.Contains(shown, scope) && !slices.Contains(policy.Risks(), scope) {
		shown = execution.Risks
	}
	return isWithin(intent.Risks, shown)
}

// coverByCall returns the call that made the sandbox, while that is under way, if its approver was shown the intent's risks and scope.
func (q *question) coverByCall(ctx context.Context) (*approval, error) {
	subject := q.Subject
	if subject.CallApprovalId == "" || subject.PolicyDigest == nil {
		return nil, nil
	}
	row, err := q.LockApproval(ctx, subject.Tenant, subject.CallApprovalId)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	call, err := q.lapse(ctx, row)
	if err != nil {
		return nil, err
	}
	// A grant that was given back may since have been spent by another call.
	underWay := row.Current && call.Covering && call.Kind == policy.KindCall && call.TaskID == subject.TaskId && call.Attempt == subject.CallId
	scope := q.Intent.GetRequest().GetScope()
	if underWay && isWithin(q.Intent.Risks, call.record.Risks) && (scope == "" || slices.Contains(call.record.Call.GetScopes(), scope)) {
		return call, nil
	}
	return nil, nil
}

func isWithin(risks, shown []string) bool {
	return !slices.ContainsFunc(risks, func(risk string) bool { return !slices.Contains(shown, risk) })
}
