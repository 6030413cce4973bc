package compute

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

const (
	sweepEvery = 2 * time.Second
	// sweepGap keeps a stream of changes from turning into a stream of sweeps.
	sweepGap         = 100 * time.Millisecond
	inventoryTimeout = 3 * time.Second

	// keepFor is how long output and idempotency records are stored.
	keepFor    = 24 * time.Hour
	purgeEvery = time.Minute
)

// Sweep keeps the database and the hosts in agreement until ctx ends.
func (s *Service) Sweep(ctx context.Context) {
	by := newCrew()
	defer by.workers.Wait()
	for failing := false; ; {
		err := s.sweep(ctx, by)
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn("a sweep is incomplete and will be repeated", "error", err)
		}
		failing = err != nil
		if pace.Pause(ctx, sweepGap) != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-s.fleet.Changed():
		case <-time.After(sweepEvery - sweepGap):
		}
	}
}

// sweptHost is one host in one sweep.
type sweptHost struct {
	hostRecords
	client *hosts.Client
}

func (s *Service) sweep(ctx context.Context, by *crew) error {
	swept, err := s.survey(ctx)
	if err != nil {
		return err
	}
	jobs := map[string][]job{}
	for id, host := range swept {
		for _, todo := range reconcile(host.hostRecords, func(given time.Time) bool { return s.fleet.Gone(id, given) }) {
			jobs[id] = append(jobs[id], func(ctx context.Context) error {
				if err := s.do(ctx, host.client, todo); err != nil {
					return fmt.Errorf("sandbox %s on host %s: %w", todo.sandboxID, id, err)
				}
				return nil
			})
		}
		for _, sandboxID := range host.inventory.GetKeptVolumes() {
			jobs[id] = append(jobs[id], func(ctx context.Context) error {
				s.Volumes.DropLeftovers(ctx, host.client, sandboxID)
				return nil
			})
		}
	}
	return by.do(ctx, jobs)
}

// survey reads the inventories, then the live sandboxes, then the unfinished
// runs. In that order nothing that is still needed can look like a leftover:
// a row is older than what its host has, and a run is older than the end of its sandbox.
func (s *Service) survey(ctx context.Context) (map[string]*sweptHost, error) {
	busy, err := s.store.BusyHosts(ctx)
	if err != nil {
		return nil, err
	}
	swept := map[string]*sweptHost{}
	for _, host := range busy {
		swept[host.HostID] = &sweptHost{client: s.fleet.Client(host.HostID, host.HostAddress)}
	}
	for _, heartbeat := range s.fleet.Live() {
		id := heartbeat.GetHost().GetId()
		swept[id] = &sweptHost{client: s.fleet.Client(id, heartbeat.Address)}
	}

	asking, cancel := context.WithTimeout(ctx, inventoryTimeout)
	defer cancel()
	var calls sync.WaitGroup
	for _, host := range swept {
		calls.Go(func() {
			host.askedAt = time.Now()
			// A host that does not answer is judged by its lease alone.
			host.inventory, _ = host.client.Inventory(asking, &hostv1.InventoryRequest{})
		})
	}
	calls.Wait()

	sandboxes, err := s.store.AllLiveSandboxes(ctx)
	if err != nil {
		return nil, err
	}
	runs, err := s.store.AllUnfinishedRuns(ctx)
	if err != nil {
		return nil, err
	}
	for _, row := range sandboxes {
		if host := swept[row.Sandbox.HostID]; host != nil {
			host.sandboxes = append(host.sandboxes, row)
		}
	}
	for _, run := range runs {
		if host := swept[run.HostID]; host != nil {
			host.runs = append(host.runs, run)
		}
	}
	return swept, nil
}

func (s *Service) do(ctx context.Context, host *hosts.Client, todo chore) error {
	switch todo.kind {
	case releaseSandbox:
		s.leave(ctx, host, todo.sandboxID, todo.status.Turn)
		return nil
	case releaseRun:
		if todo.status.Paused {
			return nil // It may be in a snapshot, and is released after the resume.
		}
		if slices.Contains(todo.status.RunningRuns, todo.runID) {
			// It fails if the command has ended meanwhile, which is as good.
			_, _ = host.ControlRun(ctx, &hostv1.ControlRunRequest{
				SandboxId: todo.sandboxID, RunId: todo.runID, Action: &hostv1.ControlRunRequest_Signal{Signal: "KILL"},
			})
		}
		s.release(ctx, host, todo.sandboxID, todo.runID)
		return nil
	case finalizeRun, loseRun:
		return s.doRun(ctx, todo)
	default:
		return s.doSandbox(ctx, todo)
	}
}

func (s *Service) doRun(ctx context.Context, todo chore) error {
	if todo.kind == finalizeRun && s.hasFinalizer(todo.runID) {
		return nil
	}
	run, err := s.store.GetRun(ctx, todo.tenant, todo.runID)
	if store.NoRow(err) || run.FinishedAt != nil || err == nil && run.HostID == "" {
		return nil
	} else if err != nil {
		return err
	}
	f := s.finalizerOf(run, nil)
	if todo.kind == loseRun {
		f.giveUp()
	}
	// Staging a run's outputs can take minutes, and goes on without the sweep.
	ctx, cancel := context.WithTimeout(ctx, sweepEvery/2)
	defer cancel()
	if _, err := f.await(ctx, finished); err != nil && !wasRefused(err) && !errors.Is(err, errRunPaused) && ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *Service) doSandbox(ctx context.Context, todo chore) error {
	sandbox, err := s.store.GetSandbox(ctx, todo.tenant, todo.sandboxID)
	if err != nil || sandbox.EndedAt != nil || sandbox.Turn != todo.turn || sandbox.HostID == "" {
		return err
	}
	switch todo.kind {
	case recordStarted:
		return s.markStarted(sandbox, todo.status.Started)
	case recordEnded:
		return s.settle(ctx, sandbox, hostsEnding(todo.status.Ending), "")
	case recordExtended:
		return s.correctExpiry(ctx, sandbox, todo.status.Started, todo.askedAt)
	case closeExpired:
		s.closeExpired(sandbox)
		return nil
	case letGoOn:
		return s.thawed(ctx, sandbox)
	case pauseIdle:
		s.pauseUnasked(sandbox, pauseCause{idle: true})
		return nil
	case pauseDue:
		s.pauseUnasked(sandbox, pauseCause{due: true})
		return nil
	case killDoomed:
		return s.kill(ctx, sandbox, endingKilled, "")
	case buryMissing:
		return s.kill(ctx, sandbox, endingLost, "")
	default:
		return s.endSandbox(sandbox, endingLost, "", idempotency.Claim{})
	}
}

// Purge deletes old output and idempotency records until ctx ends.
func (s *Service) Purge(ctx context.Context) {
	for {
		for _, purge := range []func(context.Context, time.Time) (int64, error){s.store.PurgeOutputs, s.store.PurgeIdempotency} {
			for deleted := int64(1); deleted > 0; {
				var err error
				if deleted, err = purge(ctx, time.Now().Add(-keepFor)); err != nil && ctx.Err() == nil {
					slog.Warn("old records could not be purged", "error", err)
				}
			}
		}
		if pace.Pause(ctx, purgeEvery) != nil {
			return
		}
	}
}
