package compute

import (
	"cmp"
	"context"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/page"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// KillSandbox returns once a sandbox's processes are dead, its runs have finished and its volumes are saved.
func (s *Service) KillSandbox(ctx context.Context, p *auth.Principal, id string) (db.Sandbox, error) {
	sandbox, err := s.ownSandbox(ctx, p, id)
	if err != nil {
		return sandbox, err
	} else if sandbox.EndedAt != nil {
		s.Volumes.Close(ctx, sandbox)
		return sandbox, nil
	}
	for retry := (hosts.Retry{For: restartPatience}); ; {
		status, err := s.killOnHost(ctx, sandbox)
		if hosts.Interrupted(err) && retry.Wait(ctx) {
			continue
		}
		if err != nil {
			return sandbox, hosts.Explain(err)
		}
		ending := hostsEnding(cmp.Or(status.Ending, endingKilled))
		if ending == endingLost && (!sandbox.Started || sandbox.Phase == phaseResuming || s.hasMoved(ctx, sandbox)) {
			ending = endingKilled // The host had not been sent the start yet, or a pause has taken the sandbox from it.
		}
		if err := s.settle(ctx, sandbox, ending, p.KeyID); err != nil {
			return sandbox, err
		}
		if sandbox, err = s.GetSandbox(ctx, p, id); err == nil {
			s.Volumes.Close(ctx, sandbox)
		}
		return sandbox, err
	}
}

// KillTenantSandboxes kills the sandboxes of a tenant that has been deleted.
func (s *Service) KillTenantSandboxes(ctx context.Context, tenant string) error {
	return s.killAll(ctx, "", func(before string, count int32) ([]db.Sandbox, error) {
		return s.store.ListLiveSandboxes(ctx, db.ListLiveSandboxesParams{Tenant: tenant, Before: before, Count: count})
	})
}

// killAll kills sandboxes that the database already marks as doomed. The
// sweeper kills any whose host cannot be reached now.
func (s *Service) killAll(ctx context.Context, byKeyID string, fetch func(before string, count int32) ([]db.Sandbox, error)) error {
	const batch = 256
	var group errgroup.Group
	group.SetLimit(parallel)
	defer func() { _ = group.Wait() }()
	for before := page.Newest; ; {
		sandboxes, err := fetch(before, batch)
		if err != nil || len(sandboxes) == 0 {
			return err
		}
		for _, sandbox := range sandboxes {
			before = sandbox.ID
			group.Go(func() error {
				if err := s.kill(ctx, sandbox, endingKilled, byKeyID); err != nil && ctx.Err() == nil {
					slog.Warn("a sandbox will be killed when its host answers", "sandbox", sandbox.ID, "error", err)
				}
				return nil
			})
		}
	}
}

// kill makes sure that a sandbox is dead and can never start, then gives it an ending.
func (s *Service) kill(ctx context.Context, sandbox db.Sandbox, ending, byKeyID string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if _, err := s.killOnHost(ctx, sandbox); err != nil {
		return err
	}
	return s.settle(ctx, sandbox, ending, byKeyID)
}

// wasKilled reports whether a kill explains why a host does not know a sandbox
// or its run: a kill that overtakes a start makes the host bar that start.
func (s *Service) wasKilled(tenant, taskID, sandboxID string) bool {
	ctx, cancel := context.WithTimeout(s.life, callTimeout)
	defer cancel()
	if task, err := s.store.GetTask(ctx, tenant, taskID); err == nil && task.StoppedAt != nil {
		return true
	}
	sandbox, err := s.store.GetSandbox(ctx, tenant, sandboxID)
	if err == nil && sandbox.Ending == endingKilled {
		return true
	}
	row, err := s.store.GetTenant(ctx, tenant)
	return store.NoRow(err) || err == nil && (store.Stopped(&row, sandbox.OwnerKeyID) != nil || row.BudgetState == store.BudgetStopped)
}

// settle records a sandbox that has ended on its host, collects the results
// of its runs, and only then lets the host forget it.
func (s *Service) settle(ctx context.Context, sandbox db.Sandbox, ending, byKeyID string) error {
	if err := s.endSandbox(sandbox, ending, byKeyID, idempotency.Claim{}); err != nil {
		return err
	}
	sandbox, err := s.killResumed(ctx, sandbox)
	if err != nil {
		return err
	}
	s.Volumes.CloseSoon(sandbox)
	// No slow bucket may hold up a stop.
	if err := s.awaitRuns(ctx, sandbox, func(f *finalizer) { f.stopStaging(artifacts.ErrSandboxEnded) }); err != nil {
		return err
	}
	if sandbox.HostID != "" {
		s.detach(func() { s.release(s.life, s.hostOf(sandbox), sandbox.ID, "") })
	}
	return nil
}

// awaitRuns waits until a sandbox's runs are recorded. It passes each one's finalizer to first.
func (s *Service) awaitRuns(ctx context.Context, sandbox db.Sandbox, first func(*finalizer)) error {
	runs, err := s.store.UnfinishedRunsOfSandbox(ctx, sandbox.Tenant, sandbox.ID)
	if err != nil {
		return err
	}
	for _, run := range runs {
		f := s.finalizerOf(run, nil)
		first(f)
		if _, err := s.awaitThrough(ctx, f, run, finished); err != nil && !wasRefused(err) {
			return err
		}
	}
	return nil
}

// endSandbox ends a sandbox in the database and frees its quota, unless that
// has been done. It gives up the claim of the create that made it, if there is one.
func (s *Service) endSandbox(sandbox db.Sandbox, ending, byKeyID string, claim idempotency.Claim) error {
	return s.persist(func(ctx context.Context) error {
		return s.store.EndSandbox(ctx, db.EndSandboxParams{
			Tenant: sandbox.Tenant, ID: sandbox.ID, Ending: ending, EndedAt: now(), Token: claim.Token,
			Event: sandboxEnded(sandbox.Tenant, sandbox.TaskID, sandbox.ID, ending, byKeyID),
		})
	})
}

// release lets a host forget a run, or without runID a whole sandbox. If it fails, a sweep repeats it.
func (s *Service) release(ctx context.Context, host *hosts.Client, sandboxID, runID string) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, _ = host.Release(ctx, &hostv1.ReleaseRequest{SandboxId: sandboxID, RunId: runID})
}

func sandboxEnded(tenant, taskID, sandboxID, ending, byKeyID string) []byte {
	return events.Encode(&v1.Event{
		Type: "sandbox.ended", Tenant: tenant, KeyId: byKeyID, TaskId: taskID, SandboxId: sandboxID,
		Details: map[string]string{"ending": ending},
	})
}
