package compute

import (
	"context"
	"errors"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// milestone is a point in a run's life to wait for.
type milestone int

const (
	started milestone = iota
	finished
)

// A finalizer takes one run's result from its host to the database, whether or
// not anybody waits. A replica has at most one for each run.
type finalizer struct {
	// giveUp stops waiting for the host, so that the run ends lost.
	giveUp context.CancelFunc
	// staging is the context in which the run's /outputs are staged.
	staging     context.Context
	stopStaging context.CancelCauseFunc

	// running is set before isRunning is closed.
	isRunning chan struct{}
	running   db.Run
	// final and err are set before isDone is closed.
	isDone chan struct{}
	final  Run
	err    error
}

func (f *finalizer) await(ctx context.Context, until milestone) (Run, error) {
	var isRunning chan struct{}
	if until == started {
		isRunning = f.isRunning
	}
	select {
	case <-f.isDone:
		return f.final, f.err
	case <-isRunning:
		return Run{Run: f.running}, nil
	case <-ctx.Done():
		return Run{}, ctx.Err()
	}
}

func (f *finalizer) done(run Run, err error) {
	f.final, f.err = run, err
	close(f.isDone)
}

// finalizerOf returns a run's finalizer, and starts one if it has none. With
// start, that one starts the run. Without, asking the host about a run that it
// has not been sent yet bars that run from starting.
func (s *Service) finalizerOf(run db.Run, start *launch) *finalizer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.finalizers[run.ID]; f != nil {
		return f
	}
	ctx, cancel := context.WithCancel(s.life)
	if start != nil {
		ctx = start.trace.Onto(ctx)
	}
	f := &finalizer{giveUp: cancel, isRunning: make(chan struct{}), isDone: make(chan struct{})}
	f.staging, f.stopStaging = context.WithCancelCause(ctx)
	if s.stopping {
		cancel()
		f.done(Run{}, errStopping(run.ID))
		return f
	}
	s.finalizers[run.ID] = f
	s.detached.Go(func() {
		defer cancel()
		ctx, span := telemetry.Start(ctx, "run")
		s.finalize(ctx, f, run, start)
		span.Set("run.id", run.ID)
		span.Set("sandbox.id", run.SandboxID)
		span.End()
		s.mu.Lock()
		delete(s.finalizers, run.ID)
		s.mu.Unlock()
	})
	return f
}

func (s *Service) hasFinalizer(runID string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.finalizers[runID] != nil
}

// await waits for a run that any replica may have started.
func (s *Service) await(ctx context.Context, tenant, id string, until milestone) (Run, error) {
	for {
		run, err := store.Find(ctx, s.store.GetRun, ids.Run.Valid, "run", tenant, id)
		if err != nil || run.FinishedAt != nil || until == started && run.Started {
			return Run{Run: run}, err
		}
		pause := lookAgain
		if run.Started || s.hasFinalizer(id) || time.Since(run.CreatedAt) > startGrace {
			if got, err := s.finalizerOf(run, nil).await(ctx, until); !errors.Is(err, errRunPaused) {
				return got, err
			}
			pause = lookForResume
		}
		if err := pace.Pause(ctx, pause); err != nil {
			return Run{}, err
		}
	}
}

// finalize calls f.done exactly once.
func (s *Service) finalize(ctx context.Context, f *finalizer, run db.Run, start *launch) {
	// Only the first try starts the run. Later ones ask about it, so that a
	// run which another replica has meanwhile released cannot run twice.
	for retry := (hosts.Retry{For: s.hostPatience()}); ; start = nil {
		if run.HostID == "" {
			if s.finalizePaused(f, &run) {
				return
			}
			continue
		}
		err := s.collect(ctx, f, &run, start)
		switch {
		case err == nil:
			return
		case start != nil && !run.Started && (hosts.Refused(err) || hosts.Undelivered(err)):
			f.done(Run{}, s.recordRefusal(run, start, err))
			return
		case errors.Is(err, errRunMoved), s.followMove(&run):
		case hosts.Unknown(err) && !run.Started && s.wasKilled(run.Tenant, run.TaskID, run.SandboxID):
			s.conclude(f, run, killedAtStart())
			return
		case start == nil && hosts.Unknown(err):
			s.conclude(f, run, lost("its host has no record of it"))
			return
		case s.fleet.Gone(run.HostID, run.CreatedAt), s.isRecorded(ctx, run):
			s.conclude(f, run, lost(hostGone))
			return
		case retry.Wait(ctx):
		case s.life.Err() != nil:
			f.done(Run{}, errStopping(run.ID))
			return
		case ctx.Err() == nil && !connect.IsWireError(err):
			// The host keeps its lease, so it is this replica that is cut off.
			f.done(Run{}, fault.Unavailable("the host of %s cannot be reached from here; the run goes on, so ask for it again", run.ID))
			return
		default:
			s.conclude(f, run, lost(hostGone))
			return
		}
	}
}

const hostGone = "its host stopped or no longer answers"

// isRecorded reports whether another replica has finished a run, whose record then stands.
func (s *Service) isRecorded(ctx context.Context, run db.Run) bool {
	latest, err := s.store.GetRun(ctx, run.Tenant, run.ID)
	return err == nil && latest.FinishedAt != nil
}

// collect reads one stream from the host. If that brings the result, it concludes the run and returns nil.
func (s *Service) collect(ctx context.Context, f *finalizer, run *db.Run, start *launch) (err error) {
	host := s.fleet.Client(run.HostID, run.HostAddress)
	var frames *connect.ServerStreamForClient[hostv1.RunFrame]
	if start != nil {
		frames, err = host.StartRun(ctx, start.request)
	} else {
		frames, err = host.AwaitRun(ctx, &hostv1.AwaitRunRequest{SandboxId: run.SandboxID, RunId: run.ID})
	}
	if err != nil {
		return err
	}
	defer frames.Close()
	var got outcome
	for frames.Receive() {
		frame := frames.Msg()
		got.add(frame)
		if ending := frame.Result.GetEnding(); (ending == endingKilled || ending == endingLost) && s.followMove(run) {
			return errRunMoved // What ended was only the machine that its snapshot was taken of.
		} else if frame.Result != nil {
			s.conclude(f, *run, got)
			frames.Receive() // Only a stream that is read to its end leaves its connection for the next.
			return nil
		}
		// With output, the result is already on its way, and the start is recorded with that.
		if frame.Started != nil && len(frame.Output) == 0 {
			s.recordStart(run, frame.Started)
		}
		if frame.Started != nil && f.running.ID == "" {
			run.Started = true
			f.running = *run
			close(f.isRunning)
		}
	}
	if err := frames.Err(); err != nil {
		return err
	}
	return errors.New("the host ended a run's stream without a result")
}

// conclude stages a run's outputs, records its outcome, wakes those who wait, and then lets the host forget it.
func (s *Service) conclude(f *finalizer, run db.Run, got outcome) {
	s.blameBudget(run, got.result)
	s.blameDrain(run, got.result)
	if !s.stageOutputs(f, run, &got) {
		f.done(Run{}, errStopping(run.ID))
		return
	}
	s.saveVolumesOf(f.staging, run, got)
	final, err := s.recordOutcome(run, got)
	f.done(final, err)
	if err != nil || run.HostID == "" {
		return
	}
	host := s.fleet.Client(run.HostID, run.HostAddress)
	if run.OwnsSandbox {
		s.release(s.life, host, run.SandboxID, "")
	} else if final.Ending != endingLost { // A lost run may still be running; the sweeper kills it first.
		s.release(s.life, host, run.SandboxID, run.ID)
	}
}
