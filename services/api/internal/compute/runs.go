package compute

import (
	"context"
	"maps"
	"slices"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/page"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Run is a run's row and, where a call returns it, its output.
type Run struct {
	db.Run
	// Output is nil for a run that has not finished, and where it was not asked for or is withheld.
	Output *Output
	// Withheld means that the caller is not cleared for the task's labels, and gets nothing that the command chose.
	Withheld bool
}

// note adds to the message of this copy of a run.
func (r *Run) note(text string) {
	if r.Message != "" {
		r.Message += "; "
	}
	r.Message += text
}

// loadOutput makes a run fit for the caller in ctx: with its output if the key may read that, and else without.
func (s *Service) loadOutput(ctx context.Context, run *Run) error {
	screen := s.screen(auth.From(ctx), run.Tenant, run.TaskID)
	if err := screen.Look(ctx); err != nil {
		return err
	}
	switch owns := screen.caller.Owns(run.OwnerKeyID); {
	case screen.Closed() && owns:
		*run = s.withhold(ctx, screen, *run)
	case screen.Closed():
		*run = screen.shown(*run)
	case owns:
		return s.readOutput(ctx, run)
	default:
		hideAttempts(screen.caller, &run.Run)
		if run.Output = new(Output); run.HasOutput {
			run.note("the output is shown only to the task's key and to admins")
		}
	}
	return nil
}

// readOutput gives a finished run its stored output, unless it has it.
func (s *Service) readOutput(ctx context.Context, run *Run) error {
	if run.FinishedAt == nil || run.Output != nil {
		return nil
	}
	run.Output = new(Output)
	if !run.HasOutput {
		return nil
	}
	stored, err := s.store.GetOutput(ctx, run.ID)
	if store.NoRow(err) {
		run.note("the output was deleted 24 hours after the run finished")
		return nil
	}
	*run.Output = Output{{uint64(stored.StdoutOffset), stored.Stdout}, {uint64(stored.StderrOffset), stored.Stderr}}
	if err != nil {
		run.Output = nil
	}
	return err
}

// GetRun returns one of the tenant's runs, after waiting for it to finish if req asks to.
func (s *Service) GetRun(ctx context.Context, p *auth.Principal, req *v1.GetRunRequest) (run Run, err error) {
	if wait := req.Wait.AsDuration(); wait > 0 {
		waiting, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		if run, err = s.await(waiting, p.Tenant.Name, req.Id, finished); err != nil && waiting.Err() == nil && !wasRefused(err) {
			return run, err
		}
	}
	if run.FinishedAt == nil {
		if run.Run, err = store.Find(ctx, s.store.GetRun, ids.Run.Valid, "run", p.Tenant.Name, req.Id); err != nil {
			return run, err
		}
	}
	return run, s.loadOutput(ctx, &run)
}

// ListRuns lists the tenant's runs, newest first.
func (s *Service) ListRuns(ctx context.Context, p *auth.Principal, req *v1.ListRunsRequest) ([]Run, string, error) {
	if err := s.CheckFilter(ctx, p, req.TaskId, ""); err != nil {
		return nil, "", err
	}
	taskID := req.TaskId
	if req.SandboxId != "" {
		sandbox, err := s.GetSandbox(ctx, p, req.SandboxId)
		if err != nil {
			return nil, "", err
		}
		if taskID == "" {
			taskID = sandbox.TaskID // Runs are indexed by task.
		}
	}
	runs, next, err := page.List[db.Run]{
		Start: page.Newest,
		Valid: ids.Run.Valid,
		Key:   func(run db.Run) string { return run.ID },
		Bytes: func(run db.Run) (total int) {
			for _, argument := range run.Command {
				total += len(argument) + 1
			}
			return total + len(run.Attempts)
		},
		Fetch: func(before string, count int32) ([]db.Run, error) {
			switch onlyFinished := req.State == "finished"; {
			case req.State == "running":
				return s.store.ListUnfinishedRuns(ctx, db.ListUnfinishedRunsParams{
					Tenant: p.Tenant.Name, TaskID: taskID, SandboxID: req.SandboxId, Before: before, Count: count,
				})
			case taskID == "":
				return s.store.ListRuns(ctx, db.ListRunsParams{Tenant: p.Tenant.Name, OnlyFinished: onlyFinished, Before: before, Count: count})
			default:
				return s.store.ListTaskRuns(ctx, db.ListTaskRunsParams{
					TaskID: taskID, SandboxID: req.SandboxId, OnlyFinished: onlyFinished, Before: before, Count: count,
				})
			}
		},
	}.Page(req)
	if err != nil {
		return nil, "", err
	}
	shown, err := s.screenList(ctx, p, runs)
	return shown, next, err
}

// screenList takes out of runs what the caller may not see, with one statement for all their tasks.
func (s *Service) screenList(ctx context.Context, p *auth.Principal, runs []db.Run) ([]Run, error) {
	labels := map[string][]string{}
	if !p.ClearedForAll() && len(runs) > 0 {
		for _, run := range runs {
			labels[run.TaskID] = nil
		}
		tasks, err := s.store.LabelsOfTasks(ctx, p.Tenant.Name, slices.Collect(maps.Keys(labels)))
		if err != nil {
			return nil, err
		}
		for _, task := range tasks {
			labels[task.ID] = task.Labels
		}
	}
	shown := make([]Run, len(runs))
	for i, run := range runs {
		screen := s.screen(p, run.Tenant, run.TaskID)
		screen.see(labels[run.TaskID])
		shown[i] = screen.shown(Run{Run: run})
		hideAttempts(p, &shown[i].Run)
	}
	return shown, nil
}

// hideAttempts keeps what a sandbox tried from a key that may not see its output: a path can carry the same data.
func hideAttempts(p *auth.Principal, run *db.Run) {
	if !p.Owns(run.OwnerKeyID) {
		run.Attempts = nil
	}
}

// ownRun returns a run that the caller may act on.
func (s *Service) ownRun(ctx context.Context, p *auth.Principal, id string) (db.Run, error) {
	run, err := store.Find(ctx, s.store.GetRun, ids.Run.Valid, "run", p.Tenant.Name, id)
	if err != nil {
		return run, err
	}
	return run, p.MustOwn(run.TaskID, run.OwnerKeyID)
}

// ControlRun does req's action to a running command, and fills in req's sandbox.
func (s *Service) ControlRun(ctx context.Context, p *auth.Principal, req *hostv1.ControlRunRequest) (*hostv1.ControlRunResponse, error) {
	// Input without an offset, or a signal, would take effect twice if it were sent twice.
	repeatable := req.GetResize() != nil || req.GetInput() != nil && req.GetInput().Offset != nil
	for retry := (hosts.Retry{For: restartPatience}); ; {
		run, err := s.ownRun(ctx, p, req.RunId)
		if err != nil {
			return nil, err
		}
		if run.FinishedAt != nil {
			return nil, fault.Precondition("%s", phrase.RunFinished(run.ID))
		} else if run.HostID == "" {
			return nil, errPaused(run.SandboxID)
		}
		if req.GetInput() != nil {
			if err := s.checkUnsealed(ctx, p, run.SandboxID); err != nil {
				return nil, err
			}
			if err := s.joinAskers(ctx, p, run.TaskID, run.OwnerKeyID); err != nil {
				return nil, err
			}
		}
		req.SandboxId = run.SandboxID
		reply, err := s.fleet.Client(run.HostID, run.HostAddress).ControlRun(ctx, req)
		if err == nil {
			return reply, s.recordControl(run, req, p.KeyID)
		}
		// A host does not know a run that is about to start, or whose result was just recorded.
		unknown := connect.CodeOf(err) == connect.CodeNotFound
		if again := unknown || hosts.Undelivered(err) || repeatable && hosts.Interrupted(err); !again || !retry.Wait(ctx) {
			return reply, s.screen(p, run.Tenant, run.TaskID).Explain(ctx, err)
		}
	}
}
