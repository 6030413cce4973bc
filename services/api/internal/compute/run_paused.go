package compute

import (
	"context"
	"errors"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// lookForResume paces a caller that waits for a run whose sandbox is paused on no host.
	lookForResume = 250 * time.Millisecond
	exitTimeout   = 124
)

var (
	// errRunPaused ends the finalizer of a run that is on no host, so that a long pause costs nothing while nobody waits.
	errRunPaused = errors.New("the run's sandbox is paused")
	errRunMoved  = errors.New("the run has left that host")
)

// followMove reports whether a pause or a resume has moved a run since its row was read, and updates run.
func (s *Service) followMove(run *db.Run) bool {
	if run.OwnsSandbox {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), restartPatience)
	defer cancel()
	latest, err := s.store.GetRun(ctx, run.Tenant, run.ID)
	if err != nil || latest.MovedAt == nil || run.MovedAt != nil && run.MovedAt.Equal(*latest.MovedAt) {
		return false
	}
	run.HostID, run.HostAddress, run.MovedAt = latest.HostID, latest.HostAddress, latest.MovedAt
	return true
}

// finalizePaused finishes the finalizer of a run that is on no host, or reports false if it has one again.
func (s *Service) finalizePaused(f *finalizer, run *db.Run) bool {
	sandbox, err := s.store.GetSandbox(s.life, run.Tenant, run.SandboxID)
	const unkept = ", and the output that had not been read went with its snapshot"
	switch {
	case s.followMove(run):
		return false
	case err != nil || sandbox.EndedAt == nil:
		f.done(Run{}, errRunPaused)
	case sandbox.Ending == endingExpired:
		s.conclude(f, *run, outcome{result: &hostv1.Result{Ending: endingTimeout, ExitCode: exitTimeout, Message: "the sandbox was not resumed in time" + unkept}})
	default:
		s.conclude(f, *run, outcome{result: &hostv1.Result{Ending: endingKilled, ExitCode: exitKilled, Message: phrase.SandboxKilled + " while it was paused" + unkept}})
	}
	return true
}

// awaitThrough waits for a finalizer's run, also through the pauses that outlast that finalizer.
func (s *Service) awaitThrough(ctx context.Context, f *finalizer, run db.Run, until milestone) (Run, error) {
	got, err := f.await(ctx, until)
	if errors.Is(err, errRunPaused) {
		return s.await(ctx, run.Tenant, run.ID, until)
	}
	return got, err
}
