package compute

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/page"
	"github.com/glovebox-dev/glovebox/internal/printable"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// How much of a task's past an approver is shown.
const (
	historyRuns     = 10
	historyCalls    = 10
	historyAttempts = 20
	historyText     = 200
)

// AddHistory completes the history of an approval that the caller may see.
func (s *Service) AddHistory(ctx context.Context, p *auth.Principal, a *v1.Approval) error {
	task, err := s.GetTask(ctx, p, a.TaskId)
	if err != nil {
		return err
	}
	runs, err := s.store.ListTaskRuns(ctx, db.ListTaskRunsParams{TaskID: task.ID, Before: page.Newest, Count: historyRuns})
	if err != nil {
		return err
	}
	history := a.History
	history.TaskName = task.Name
	for _, run := range runs {
		result := "running"
		if run.FinishedAt != nil {
			result = fmt.Sprintf("%s, exit %d", run.Ending, run.ExitCode)
		}
		history.Steps = append(history.Steps, &v1.Step{
			Kind: "run", Id: run.ID, Summary: printable.Command(run.Command, historyText), Result: result, Time: timestamppb.New(run.CreatedAt),
		})
	}
	calls, err := s.store.ListTaskCalls(ctx, task.ID, historyCalls)
	if err != nil {
		return err
	}
	for _, call := range calls {
		history.Steps = append(history.Steps, &v1.Step{
			Kind: "call", Id: call.ID, Summary: call.Summary, Result: cmp.Or(call.Outcome, "running"), Time: timestamppb.New(call.CreatedAt),
		})
	}
	slices.SortStableFunc(history.Steps, func(a, b *v1.Step) int { return a.Time.AsTime().Compare(b.Time.AsTime()) })
	if a.Kind == "execution" || a.SandboxId == "" || !p.Approves() && !p.Owns(task.KeyID) {
		return nil
	}
	sandbox, err := s.GetSandbox(ctx, p, a.SandboxId)
	if err != nil {
		return err
	}
	attempts, err := s.latestAttempts(ctx, sandbox)
	if err != nil {
		return err
	}
	// The labels are read after what they cover.
	if task, err = s.GetTask(ctx, p, task.ID); err != nil || !p.IsCleared(task.Labels) {
		return err
	}
	for _, attempt := range attempts[max(0, len(attempts)-historyAttempts):] {
		summary := strings.TrimSpace(fmt.Sprintf("%s %s:%d%s", attempt.Method, attempt.Host, attempt.Port, attempt.Path))
		result := "let out"
		if attempt.Denial != "" {
			result = "refused: " + printable.Line(attempt.Denial, historyText)
		}
		history.Steps = append(history.Steps, &v1.Step{Kind: "egress", Summary: printable.Line(summary, historyText), Result: result})
	}
	return nil
}

// latestAttempts returns what a sandbox has tried, oldest first: as its host has it, or else as its last runs were recorded.
func (s *Service) latestAttempts(ctx context.Context, sandbox db.Sandbox) (attempts []*egressv1.Attempt, _ error) {
	if sandbox.EndedAt == nil {
		// A host that does not answer must not keep an approver from deciding.
		asking, cancel := context.WithTimeout(ctx, inventoryTimeout)
		defer cancel()
		if attempts, _ = s.liveAttempts(asking, sandbox, nil); len(attempts) > 0 {
			return attempts, nil
		}
	}
	runs, err := s.store.SandboxAttempts(ctx, sandbox.TaskID, sandbox.ID, historyAttempts)
	for _, encoded := range slices.Backward(runs) {
		attempts = append(attempts, Attempts(encoded)...)
	}
	return attempts, err
}
