package compute

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/errgroup"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// idleRest is how long a replica leaves an idle or due sandbox alone after it could not be paused.
const idleRest = time.Minute

// TendPaused, until ctx ends, settles the turns that a dead replica left, and ends what is paused on no host when its time comes.
func (s *Service) TendPaused(ctx context.Context) {
	pace.Repeat(ctx, sweepEvery, "paused sandboxes could not be tended", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		stalled, stalledErr := s.store.StalledTurns(ctx)
		due, dueErr := s.store.StoredSandboxesToEnd(ctx)
		orphans, orphansErr := s.store.OrphanedRuns(ctx)
		for _, run := range orphans {
			s.finalizerOf(run, nil)
		}
		var group errgroup.Group
		group.SetLimit(parallel)
		for _, row := range due {
			group.Go(func() error {
				if row.Expired {
					return s.settle(ctx, row.Sandbox, endingExpired, "")
				}
				return s.settle(ctx, row.Sandbox, endingKilled, "")
			})
		}
		for _, sandbox := range stalled {
			group.Go(func() error {
				if sandbox.Phase == phasePausing {
					return s.undoPause(sandbox)
				}
				_ = s.settleResume(ctx, sandbox, "") // The row says how that went, and is tried again while it is unsettled.
				return nil
			})
		}
		return errors.Join(stalledErr, dueErr, orphansErr, group.Wait())
	})
}

// pauseUnasked pauses a sandbox apart from the sweep.
func (s *Service) pauseUnasked(sandbox db.Sandbox, why pauseCause) {
	if _, begun := s.idling.LoadOrStore(sandbox.ID, true); begun {
		return
	}
	s.detach(func() {
		_, err := s.pause(sandbox, why)
		if err == nil || errors.Is(err, errTurnTaken) || connect.CodeOf(err) == connect.CodeAborted || s.life.Err() != nil {
			s.idling.Delete(sandbox.ID)
			return
		}
		slog.Warn("a sandbox that should pause goes on running", "sandbox", sandbox.ID, "error", err)
		time.AfterFunc(idleRest, func() { s.idling.Delete(sandbox.ID) })
	})
}

// hasMoved reports whether a sandbox has been paused or resumed since its row was read.
func (s *Service) hasMoved(ctx context.Context, sandbox db.Sandbox) bool {
	latest, err := s.store.GetSandbox(ctx, sandbox.Tenant, sandbox.ID)
	return err == nil && (latest.Turn != sandbox.Turn || latest.HostID != sandbox.HostID)
}

// killOnHost is HostService.KillSandbox, and does nothing for a sandbox that is on no host.
func (s *Service) killOnHost(ctx context.Context, sandbox db.Sandbox) (*hostv1.SandboxStatus, error) {
	if sandbox.HostID == "" {
		return &hostv1.SandboxStatus{}, nil
	}
	return s.hostOf(sandbox).KillSandbox(ctx, &hostv1.KillSandboxRequest{SandboxId: sandbox.ID})
}

// killResumed kills an ended sandbox on the host that a resume took it to meanwhile, and returns its row.
func (s *Service) killResumed(ctx context.Context, sandbox db.Sandbox) (db.Sandbox, error) {
	if sandbox.SingleRun {
		return sandbox, nil
	}
	latest, err := s.store.GetSandbox(ctx, sandbox.Tenant, sandbox.ID)
	if err == nil && latest.Turn != sandbox.Turn {
		_, err = s.killOnHost(ctx, latest)
	}
	return latest, err
}
