package compute

import (
	"cmp"
	"context"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/services/api/internal/approvals"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// The states of an execution.
const (
	executionWaiting = "waiting"
	executionStarted = "started"
	executionDenied  = "denied"
)

// Execution is a run or a sandbox that needed an approval. Once it has started, it has the
// same rows as any other. Until then it is the error of the calls that would return those.
type Execution struct{ db.GetExecutionRow }

func (e *Execution) Error() string { return "sandbox " + e.SandboxID + " is " + e.State }

// Started reports whether it has rows of its own.
func (e *Execution) Started() bool { return e.State == executionStarted }

// Denied reports whether it will never start.
func (e *Execution) Denied() bool { return e.State == executionDenied }

func (e *Execution) use() approvals.Use {
	return approvals.Use{Tenant: e.Tenant, TaskID: e.TaskID, ApprovalID: e.ApprovalID, By: e.SandboxID, Digest: e.Digest}
}

// Execution returns one of the tenant's by its run's or its sandbox's id.
func (s *Service) Execution(ctx context.Context, p *auth.Principal, id string) (_ *Execution, err error) {
	if ids.Run.Valid(id) {
		if id, err = store.Find(ctx, s.store.SandboxOfExecution, ids.Run.Valid, "run", p.Tenant.Name, id); err != nil {
			return nil, err
		}
	}
	row, err := store.Find(ctx, s.store.GetExecution, ids.Sandbox.Valid, "sandbox", p.Tenant.Name, id)
	return &Execution{row}, err
}

// AwaitExecution returns an execution once it no longer waits, or after so long.
func (s *Service) AwaitExecution(ctx context.Context, p *auth.Principal, e *Execution, most time.Duration) (*Execution, error) {
	if e.State != executionWaiting || most <= 0 {
		return e, nil
	}
	select {
	case <-s.starterOf(ctx, e.Tenant, e.SandboxID):
		if s.life.Err() != nil {
			return nil, errStopping(cmp.Or(e.RunID, e.SandboxID))
		}
	case <-time.After(most):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return s.Execution(ctx, p, e.SandboxID)
}

// WaitingSink is a [Sink] for a run that may have to wait at the gate.
type WaitingSink interface {
	Sink
	// NotStarted is called once while it waits, and once if it is denied.
	NotStarted(*Execution) error
}

// StreamWait sends what becomes of a run at the gate. over is false once it has started.
func (s *Service) StreamWait(ctx context.Context, p *auth.Principal, e *Execution, to WaitingSink) (over bool, err error) {
	if err = p.MustOwn(e.TaskID, e.OwnerKeyID); err == nil && e.State == executionWaiting {
		err = to.NotStarted(e)
	}
	for err == nil && e.State == executionWaiting {
		e, err = s.AwaitExecution(ctx, p, e, time.Minute)
	}
	if err != nil || e.Started() {
		return false, err
	}
	return true, to.NotStarted(e)
}

// Withdraw keeps a waiting execution from starting, and returns it as it then is.
func (s *Service) Withdraw(ctx context.Context, p *auth.Principal, e *Execution) (*Execution, error) {
	if err := p.MustOwn(e.TaskID, e.OwnerKeyID); err != nil {
		return nil, err
	}
	reason := "key " + p.KeyID + " withdrew it"
	if denied, err := s.denyExecution(e, executionWaiting, reason); err != nil {
		return nil, err
	} else if denied && e.ApprovalID != "" {
		// If this fails, the approval expires; it can start nothing any more.
		_ = s.approvals.Stop(ctx, &gatev1.StopRequest{Tenant: e.Tenant, ApprovalId: e.ApprovalID, Reason: reason, ByKeyId: p.KeyID})
	}
	return s.Execution(ctx, p, e.SandboxID)
}

// denyExecution reports whether the execution was still in the state was.
func (s *Service) denyExecution(e *Execution, was, reason string) (denied bool, err error) {
	err = s.persist(func(ctx context.Context) error {
		moved, err := s.store.MoveExecution(ctx, db.MoveExecutionParams{Tenant: e.Tenant, SandboxID: e.SandboxID, Was: was, State: executionDenied, Message: reason})
		denied = moved > 0
		return err
	})
	return denied, err
}
