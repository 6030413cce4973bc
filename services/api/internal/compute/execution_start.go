package compute

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/approvals"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// askGrace is how long an execution may be without an approval, because the gate is being asked.
	askGrace = time.Minute
	// startAgain paces the tries to start an approved execution, which go on until its grant expires.
	startAgain, longestGap = 500 * time.Millisecond, 8 * time.Second
)

// errNotWaiting means that an execution was withdrawn, or that another replica was first to start it.
var errNotWaiting = errors.New("the execution no longer waits")

// StartApproved starts executions as they are approved, until ctx ends. Every replica follows every one.
func (s *Service) StartApproved(ctx context.Context) {
	for ok := true; ok; ok = pace.Pause(ctx, sweepEvery) == nil {
		waiting, _ := s.store.AllWaitingExecutions(ctx) // The sweep complains of a database that is down.
		for _, row := range waiting {
			s.starterOf(ctx, row.Tenant, row.SandboxID)
		}
	}
}

// starter follows one execution.
type starter struct {
	done chan struct{}
	// trace is that of the first traced call which has waited for it here.
	trace atomic.Pointer[telemetry.Trace]
}

// traced returns ctx in that trace.
func (st *starter) traced(ctx context.Context) context.Context {
	if trace := st.trace.Load(); trace != nil {
		return trace.Onto(ctx)
	}
	return ctx
}

// starterOf makes sure that this replica follows an execution. The channel closes when that no longer waits, or the API stops.
func (s *Service) starterOf(ctx context.Context, tenant, sandboxID string) <-chan struct{} {
	stored, found := s.starters.LoadOrStore(sandboxID, &starter{done: make(chan struct{})})
	st := stored.(*starter)
	if trace := telemetry.TraceOf(ctx); trace.Recorded() {
		st.trace.CompareAndSwap(nil, &trace)
	}
	if found {
		return st.done
	}
	go func() {
		defer close(st.done)
		defer s.starters.Delete(sandboxID)
		for gap := startAgain; ; {
			switch err := s.advance(st, tenant, sandboxID); {
			case errors.Is(err, approvals.ErrPending):
			case err == nil, pace.Pause(s.life, gap) != nil:
				return
			default:
				gap = min(2*gap, longestGap)
			}
		}
	}()
	return st.done
}

// advance takes a waiting execution as far as it can go now. It returns nil once that no longer waits.
func (s *Service) advance(st *starter, tenant, sandboxID string) error {
	row, err := s.store.GetExecution(s.life, tenant, sandboxID)
	if store.NoRow(err) || err == nil && row.State != executionWaiting {
		return nil
	} else if err != nil {
		return err
	}
	e := &Execution{row}
	if e.ApprovalID == "" {
		if time.Since(e.CreatedAt) < askGrace {
			return cmp.Or(pace.Pause(s.life, lookAgain), approvals.ErrPending)
		}
		err = &approvals.Refused{Reason: "the API stopped before the gate had been asked; ask again"}
	} else if err = s.approvals.Redeem(s.life, e.use(), approvals.LongestWait); err == nil {
		outcome := make(chan error, 1)
		if !s.detach(func() { outcome <- s.startApproved(st.traced(s.life), e) }) {
			return errStopping(sandboxID)
		}
		err = <-outcome
	}
	if refused, ok := errors.AsType[*approvals.Refused](err); ok {
		_, err = s.denyExecution(e, executionWaiting, refused.Reason)
	} else if known, ok := errors.AsType[*connect.Error](err); ok && known.Code() != connect.CodeUnavailable && known.Code() != connect.CodeResourceExhausted && s.life.Err() == nil {
		_, err = s.denyExecution(e, executionWaiting, notStarted(known))
	} else if errors.Is(err, errNotWaiting) {
		return nil
	}
	return err
}

func notStarted(cause *connect.Error) string {
	return "it was approved, but could not start: " + cause.Message()
}

// startApproved makes the call that an execution stands for, as the key that asked.
func (s *Service) startApproved(ctx context.Context, e *Execution) error {
	if err := s.checkQuota(s.life, e.Tenant); err != nil { // Before a large request is read.
		return err
	}
	encoded, err := s.store.GetExecutionRequest(s.life, e.Tenant, e.SandboxID)
	if store.NoRow(err) {
		return errNotWaiting
	} else if err != nil {
		return err
	}
	key, err := s.store.GetKey(s.life, e.KeyID)
	if err != nil {
		return err
	} else if key.RevokedAt != nil || key.StoppedAt != nil {
		return &approvals.Refused{Reason: "key " + key.ID + " has been stopped or revoked"}
	}
	tenant, err := s.store.GetTenant(s.life, e.Tenant)
	if err != nil {
		return err
	}
	start := s.startApprovedRun
	if e.RunID == "" {
		start = s.startApprovedSandbox
	}
	return start(ctx, auth.PrincipalOf(key, tenant), e, encoded)
}

func (s *Service) startApprovedSandbox(ctx context.Context, p *auth.Principal, e *Execution, encoded []byte) error {
	req := new(v1.CreateSandboxRequest)
	if err := proto.Unmarshal(encoded, req); err != nil {
		return err
	}
	made, err := s.reserveSandbox(ctx, p, req, order{approved: e})
	if err == nil {
		_ = s.startSandbox(telemetry.TraceOf(ctx), made.sandbox, made.spec, idempotency.Claim{}) // The sandbox's row says how that went.
	}
	return err
}

func (s *Service) startApprovedRun(ctx context.Context, p *auth.Principal, e *Execution, encoded []byte) error {
	req := new(v1.CreateRunRequest)
	if err := proto.Unmarshal(encoded, req); err != nil {
		return err
	}
	until := finished
	if e.Streamed {
		until = started
	}
	start := newLaunch(ctx, req, idempotency.Claim{}, until)
	start.request.Run.Id, start.approved = e.RunID, e
	run, err := s.recordInNewSandbox(ctx, p, req, start)
	if err != nil {
		return err
	}
	f := s.finalizerOf(run, start)
	go func() {
		// A run that its host refuses loses its row, and nobody may be there to be told.
		_, err := f.await(s.life, started)
		if known, ok := errors.AsType[*connect.Error](err); ok && wasRefused(err) {
			_, _ = s.denyExecution(e, executionStarted, notStarted(known))
		}
	}()
	return nil
}

// commitSandbox inserts a sandbox. One that has waited stops waiting in the same transaction, so it starts once and is never withdrawn too late.
func (s *Service) commitSandbox(p *auth.Principal, o order, row db.InsertSandboxParams) (inserted bool, err error) {
	if o.approved == nil && len(o.mounts) == 0 {
		return s.store.InsertSandbox(s.life, row)
	}
	errNoRoom := errors.New("the sandbox was not admitted")
	err = s.store.Tx(s.life, func(q *db.Queries) error {
		if o.approved != nil {
			moved, err := q.MoveExecution(s.life, db.MoveExecutionParams{Tenant: row.Tenant, SandboxID: row.ID, Was: executionWaiting, State: executionStarted})
			if err != nil || moved == 0 {
				return cmp.Or(err, errNotWaiting)
			}
		}
		return s.withVolumes(q, p, o, row, func() (err error) {
			if inserted, err = q.InsertSandbox(s.life, row); err != nil || !inserted {
				return cmp.Or(err, errNoRoom)
			}
			return nil
		})
	})
	if errors.Is(err, errNoRoom) {
		return false, s.store.CheckRunning(s.life, row.Tenant, row.OwnerKeyID)
	}
	return inserted, err
}
