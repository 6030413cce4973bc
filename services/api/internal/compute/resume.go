package compute

import (
	"cmp"
	"context"
	"errors"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/pace"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/snapshots"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
	"github.com/glovebox-dev/glovebox/services/api/internal/volumes"
)

// settled is [Service.standingNow], once no pause or resume is under way.
func (s *Service) settled(ctx context.Context, p *auth.Principal, id string) (db.GetSandboxStandingRow, error) {
	for {
		row, err := s.standingNow(ctx, p, id)
		if phase := row.Sandbox.Phase; err != nil || phase != phasePausing && phase != phaseResuming {
			return row, err
		}
		if err := pace.Pause(ctx, lookAgain); err != nil {
			return row, err
		}
	}
}

// standing is [Service.settled] for a sandbox that is to take a call. It wakes one that paused by idleness.
func (s *Service) standing(ctx context.Context, p *auth.Principal, id string) (db.GetSandboxStandingRow, error) {
	for retry := (hosts.Retry{For: restartPatience}); ; {
		row, err := s.settled(ctx, p, id)
		switch sandbox := row.Sandbox; {
		case err != nil:
			return row, err
		case sandbox.Phase == phasePaused && !sandbox.Idle:
			return row, errPaused(id)
		case sandbox.Phase == phasePaused:
			if err := s.resume(ctx, p, row); err != nil && !errors.Is(err, errTurnTaken) {
				return row, err
			}
		case sandbox.IdlePauseMs == 0 || !sandbox.Started || s.keepAwake(ctx, sandbox) || !retry.Wait(ctx):
			return row, nil
		}
	}
}

func errPaused(id string) error {
	return fault.Precondition("sandbox %s is paused; `glovebox sandbox resume %[1]s` lets it go on", id)
}

// keepAwake starts a sandbox's idle time afresh, so that no pause comes between this call and the next. It reports false if one was first.
func (s *Service) keepAwake(ctx context.Context, sandbox db.Sandbox) bool {
	_, err := s.hostOf(sandbox).ExtendSandbox(ctx, &hostv1.ExtendSandboxRequest{SandboxId: sandbox.ID})
	return !hosts.Unknown(err) && connect.CodeOf(err) != connect.CodeFailedPrecondition
}

// ResumeSandbox returns once a sandbox runs. After an error it stays paused.
func (s *Service) ResumeSandbox(ctx context.Context, p *auth.Principal, id string) (db.Sandbox, error) {
	for {
		row, err := s.settled(ctx, p, id)
		if err != nil {
			return row.Sandbox, err
		}
		if row.Sandbox.Phase == phasePaused {
			if err = s.resume(ctx, p, row); err == nil {
				return s.GetSandbox(ctx, p, id)
			}
		} else if row.Sandbox.Turn > 0 {
			err = s.thawed(ctx, row.Sandbox) // The call that this one repeats may not have reached the host.
		}
		if !errors.Is(err, errTurnTaken) {
			return row.Sandbox, err
		}
	}
}

// resume admits a paused sandbox as it would a new one, by today's floors, limits and budgets.
func (s *Service) resume(ctx context.Context, p *auth.Principal, row db.GetSandboxStandingRow) error {
	sandbox := row.Sandbox
	o := order{resumes: sandbox.ID, SandboxRequest: &v1.CreateSandboxRequest{
		TaskId: sandbox.TaskID, Trust: sandbox.Trust, Isolation: sandbox.Isolation, Template: sandbox.Template, Cpus: float64(sandbox.MilliCpus) / 1000,
		MemoryMib: uint32(sandbox.MemoryMib), DiskMib: uint32(sandbox.DiskMib), MaxProcesses: uint32(sandbox.MaxProcesses),
	}}
	task, err := s.taskFor(ctx, p, o)
	if err != nil {
		return err
	}
	plan, err := admit.Sandbox(o, policyOf(sandbox, task.Policy), s.permits.Parse, &p.Latest().Tenant)
	if known, ok := errors.AsType[*connect.Error](err); ok {
		return fault.Precondition("sandbox %s stays paused, since its tenant's limits no longer admit it: %s", sandbox.ID, known.Message())
	} else if err != nil {
		return err
	}
	plan.Shape.Volumes = volumes.MountsOf(sandbox).ForHost()
	if sandbox.HostID != "" {
		return s.thaw(ctx, sandbox, p.KeyID)
	}
	_, err = untilStarted(func() (struct{}, error) {
		err := s.placeAgain(ctx, p, o, plan, sandbox)
		sandbox.Turn += 2 // If it is to be tried again, it has been begun and undone.
		return struct{}{}, err
	})
	if known, ok := errors.AsType[*connect.Error](err); ok && known.Code() != connect.CodeUnavailable {
		return fault.New(known.Code(), "sandbox %s was not resumed: %s", sandbox.ID, known.Message())
	}
	return err
}

// thaw resumes a sandbox that is frozen on its host. Once the row says so, a sweep sees to it too.
func (s *Service) thaw(ctx context.Context, sandbox db.Sandbox, byKeyID string) error {
	defer s.events.Nudge()
	err := s.store.Tx(s.life, func(q *db.Queries) (err error) {
		if sandbox, err = q.Thaw(s.life, sandbox.Tenant, sandbox.ID, sandbox.Turn); err != nil {
			return orTurnTaken(err)
		}
		return q.InsertEvent(s.life, turnEvent("sandbox.resumed", sandbox, byKeyID, nil))
	})
	if err != nil {
		return err
	}
	return s.thawed(context.WithoutCancel(ctx), sandbox)
}

func (s *Service) thawed(ctx context.Context, sandbox db.Sandbox) error {
	asked := now()
	started, err := s.goOn(ctx, sandbox)
	if connect.CodeOf(err) == connect.CodeAborted || hosts.Unknown(err) {
		return nil // It has been paused again, or has ended.
	} else if err != nil {
		return hosts.Explain(err)
	}
	return s.correctExpiry(ctx, sandbox, started, asked)
}

// goOn tells a sandbox's host that it runs in its turn.
func (s *Service) goOn(ctx context.Context, sandbox db.Sandbox) (*hostv1.Started, error) {
	for retry := (hosts.Retry{For: restartPatience}); ; {
		started, err := s.hostOf(sandbox).ResumeSandbox(ctx, &hostv1.ResumeSandboxRequest{SandboxId: sandbox.ID, Turn: uint64(sandbox.Turn)})
		if !hosts.Interrupted(err) || !retry.Wait(ctx) {
			return started, err
		}
	}
}

// placeAgain resumes a sandbox from its snapshot.
func (s *Service) placeAgain(ctx context.Context, p *auth.Principal, o order, plan admit.Plan, sandbox db.Sandbox) error {
	snapshot, err := s.snapshots.Find(ctx, sandbox.Tenant, sandbox.PauseSnapshotID)
	if err != nil {
		if s.hasMoved(ctx, sandbox) {
			return errTurnTaken
		}
		return err
	}
	o.from = &snapshot
	placed, err := s.place(ctx, p, o, plan)
	if err == nil {
		_, err = apart(ctx, s, sandbox.ID, func() (struct{}, error) {
			resuming, err := s.beginResume(p, sandbox, placed)
			if err == nil {
				err = s.restore(resuming, snapshot, plan.Shape, p.KeyID)
			}
			return struct{}{}, err
		})
	} else if s.hasMoved(ctx, sandbox) {
		return errTurnTaken // The call that was first may hold the last of the quota.
	}
	return err
}

// beginResume takes quota. Its event tells the ledger that the new host may speak for the sandbox.
func (s *Service) beginResume(p *auth.Principal, sandbox, placed db.Sandbox) (resuming db.Sandbox, err error) {
	defer s.events.Nudge()
	ctx, admitted := s.life, true
	err = s.store.Tx(ctx, func(q *db.Queries) error {
		if task, err := q.LockTask(ctx, sandbox.Tenant, sandbox.TaskID); err != nil {
			return err
		} else if task.StoppedAt != nil {
			return errTaskStopped(task.ID)
		}
		resuming, err = q.BeginResume(ctx, db.BeginResumeParams{
			Tenant: sandbox.Tenant, ID: sandbox.ID, Turn: sandbox.Turn, HostID: placed.HostID, HostAddress: placed.HostAddress,
		})
		if err != nil {
			return orTurnTaken(err)
		}
		if isDrain(p) && !resuming.Idle {
			return errTurnTaken // Its owner has paused it meanwhile, which takes no turn.
		}
		if taken, err := q.TakeQuota(ctx, sandbox.Tenant, sandbox.OwnerKeyID); err != nil {
			return err
		} else if admitted = taken > 0; !admitted {
			return errQuota(sandbox.Tenant, p.Latest().Tenant.MaxSandboxes)
		}
		return q.InsertEvent(ctx, turnEvent("sandbox.resuming", sandbox, p.KeyID, map[string]string{
			events.Private + "host": placed.HostID, events.Private + "owner_key": sandbox.OwnerKeyID,
		}))
	})
	if !admitted {
		s.atQuota.Store(sandbox.Tenant, struct{}{})
		err = cmp.Or(s.store.CheckRunning(ctx, sandbox.Tenant, sandbox.OwnerKeyID), err)
	}
	return resuming, err
}

func (s *Service) restore(sandbox db.Sandbox, snapshot db.Snapshot, shape *hostv1.Shape, byKeyID string) error {
	ctx, done := s.holdTurn(sandbox)
	defer done()
	spec := &hostv1.SandboxSpec{Id: sandbox.ID, Tenant: sandbox.Tenant, TaskId: sandbox.TaskID, Shape: shape, Turn: uint64(sandbox.Turn), Dedicated: admit.Dedicated(sandbox.Trust)}
	completeSpec(spec, sandbox, &snapshot)
	started, err := s.snapshots.Restore(ctx, s.hostOf(sandbox), spec)
	unsent, wasUnsent := errors.AsType[snapshots.Unsent](err)
	switch {
	case err == nil:
		err = s.finishResume(sandbox, started, byKeyID)
	case wasUnsent:
		return cmp.Or(s.undoResume(sandbox), unsent.Unwrap())
	case hosts.Refused(err), hosts.Undelivered(err):
		return cmp.Or[error](s.undoResume(sandbox), refusalOf(err, true))
	default:
		err = s.settleResume(ctx, sandbox, byKeyID)
	}
	if err == nil {
		s.snapshots.Discard(ctx, snapshot)
	}
	return err
}

// settleResume asks the host what became of a restore whose outcome is unknown.
func (s *Service) settleResume(ctx context.Context, sandbox db.Sandbox, byKeyID string) error {
	started, err := s.goOn(ctx, sandbox)
	switch {
	case err == nil:
		return s.finishResume(sandbox, started, byKeyID)
	case hosts.Unknown(err), s.fleet.Gone(sandbox.HostID, placedAt(sandbox)):
		if err := s.undoResume(sandbox); err != nil {
			return err
		}
		return fault.Unavailable("sandbox %s stays paused, because its new host stopped while it was restored; try again", sandbox.ID)
	}
	return fault.Unavailable("the new host of sandbox %s does not answer, so it is not known yet whether it runs; try again", sandbox.ID)
}

func (s *Service) finishResume(sandbox db.Sandbox, started *hostv1.Started, byKeyID string) error {
	return s.endTurn(func(ctx context.Context, q *db.Queries) error {
		if err := q.MoveRuns(ctx, db.MoveRunsParams{Tenant: sandbox.Tenant, SandboxID: sandbox.ID, HostID: sandbox.HostID, HostAddress: sandbox.HostAddress}); err != nil {
			return err
		}
		moved, err := q.FinishResume(ctx, db.FinishResumeParams{
			Tenant: sandbox.Tenant, ID: sandbox.ID, Turn: sandbox.Turn, ExpiresAt: started.ExpiresAt.AsTime(), Emulated: started.Emulated, MovedAt: now(),
		})
		if err != nil || moved == 0 {
			return cmp.Or(err, errTurnTaken)
		}
		return q.InsertEvent(ctx, turnEvent("sandbox.resumed", sandbox, byKeyID, noteEmulation(started.Emulated, map[string]string{})))
	})
}

// undoResume frees the quota. Whatever the host has of that turn is then a leftover.
func (s *Service) undoResume(sandbox db.Sandbox) error {
	return s.endTurn(func(ctx context.Context, q *db.Queries) error {
		if moved, err := q.UndoResume(ctx, sandbox.Tenant, sandbox.ID, sandbox.Turn); err != nil || moved == 0 {
			return cmp.Or(err, errTurnTaken)
		}
		if err := q.FreeQuota(ctx, sandbox.Tenant); err != nil {
			return err
		}
		return q.InsertEvent(ctx, turnEvent("sandbox.resume_failed", sandbox, "", nil))
	})
}

// endTurn persists a transaction that fails for good with errTurnTaken.
func (s *Service) endTurn(do func(context.Context, *db.Queries) error) error {
	var taken error
	err := s.persist(func(ctx context.Context) error {
		err := s.store.Tx(ctx, func(q *db.Queries) error { return do(ctx, q) })
		if errors.Is(err, errTurnTaken) {
			taken, err = err, nil
		}
		return err
	})
	return cmp.Or(err, taken)
}

// completeSpec tells a host the row's settings, and which snapshot is to come, if any.
func completeSpec(spec *hostv1.SandboxSpec, sandbox db.Sandbox, from *db.Snapshot) {
	if sandbox.IdlePauseMs > 0 {
		spec.IdlePause = durationpb.New(time.Duration(sandbox.IdlePauseMs) * time.Millisecond)
	}
	if spec.Cwd = sandbox.Cwd; sandbox.RenewalMs > 0 {
		spec.Renewal = durationpb.New(time.Duration(sandbox.RenewalMs) * time.Millisecond)
	}
	if from != nil {
		spec.SnapshotId, spec.Shape.Template = from.ID, from.TemplateDigest
	}
}

// placedAt is when a sandbox was given to the host that it has.
func placedAt(sandbox db.Sandbox) time.Time { return *cmp.Or(sandbox.MovedAt, &sandbox.CreatedAt) }
