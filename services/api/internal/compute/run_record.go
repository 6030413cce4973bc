package compute

import (
	"context"
	"log/slog"
	"math"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	exitLost = 125
	// exitKilled is what a shell reports of SIGKILL.
	exitKilled = 137
)

// outcome is what a host has said about a run.
type outcome struct {
	started *hostv1.Started
	output  Output
	result  *hostv1.Result
	outputs artifacts.Report
}

func (o *outcome) add(frame *hostv1.RunFrame) {
	if frame.Started != nil {
		o.started = frame.Started
	}
	for _, piece := range frame.Output {
		o.output[streamOf(piece)].add(piece.Offset, piece.Data)
	}
	o.result = frame.Result
}

func lost(reason string) outcome {
	return outcome{result: &hostv1.Result{
		Ending: endingLost, ExitCode: exitLost,
		Message: "the run was lost: " + reason + "; the command may or may not have run",
	}}
}

func killedAtStart() outcome {
	return outcome{result: &hostv1.Result{Ending: endingKilled, ExitCode: exitKilled, Message: phrase.SandboxKilled + " while the run started"}}
}

// recordStart notes that a run has started, or its process id if that comes later. If that fails the result records it.
func (s *Service) recordStart(run *db.Run, sandbox *hostv1.Started) {
	if run.Started && (run.Pid != 0 || sandbox.Pid == 0) {
		return
	}
	run.Pid = int32(sandbox.Pid)
	run.Warm, run.Emulated = run.OwnsSandbox && sandbox.Warm, sandbox.Emulated
	err := s.store.MarkRunStarted(s.life, db.MarkRunStartedParams{
		Tenant: run.Tenant, ID: run.ID, Pid: run.Pid, Warm: run.Warm, Emulated: run.Emulated,
		TemplateDigest: sandbox.TemplateDigest, ExpiresAt: expiry(sandbox),
	})
	if err != nil && s.life.Err() == nil {
		slog.Warn("could not record that a run started", "run", run.ID, "error", err)
	}
}

// recordOutcome finishes a run and returns it as the database has it, which
// is with another outcome if another replica was first.
func (s *Service) recordOutcome(run db.Run, got outcome) (Run, error) {
	result, stdout, stderr := got.result, got.output[stdoutStream], got.output[stderrStream]
	run.Ending, run.ExitCode, run.LimitsHit = hostsEnding(result.Ending), result.ExitCode, result.LimitsHit
	run.Message = strings.ReplaceAll(result.Message, "\x00", "\uFFFD") // It may quote the guest, and PostgreSQL takes no NUL.
	run.StdoutSize = asBigint(max(result.StdoutSize, stdout.end()))
	run.StderrSize = asBigint(max(result.StderrSize, stderr.end()))
	run.HasOutput = len(stdout.Data)+len(stderr.Data) > 0
	run.Warm = run.Warm || run.OwnsSandbox && got.started.GetWarm()
	run.Emulated = run.Emulated || got.started.GetEmulated()
	run.Pid = max(run.Pid, int32(got.started.GetPid()))
	run.Attempts = encodeAttempts(result.Attempts)
	run.Staged, run.LeftOut = got.outputs.HasArtifacts, got.outputs.Summary
	run.FinishedAt = new(now())

	params := db.FinishRunParams{
		Tenant: run.Tenant, ID: run.ID, Ending: run.Ending, ExitCode: run.ExitCode, LimitsHit: run.LimitsHit,
		Message: run.Message, Warm: run.Warm, FinishedAt: *run.FinishedAt, Attempts: run.Attempts, Staged: run.Staged, LeftOut: run.LeftOut,
		StdoutSize: run.StdoutSize, StderrSize: run.StderrSize, HasOutput: run.HasOutput, Emulated: run.Emulated, Pid: run.Pid,
		Stdout: stdout.Data, StdoutOffset: asBigint(stdout.Offset), Stderr: stderr.Data, StderrOffset: asBigint(stderr.Offset),
		RunEvent: runFinished(run, got),
	}
	if run.OwnsSandbox {
		params.SandboxEnding, params.TemplateDigest = endingFinished, got.started.GetTemplateDigest()
		if run.Ending == endingLost || run.Ending == endingKilled {
			params.SandboxEnding = run.Ending
		}
		params.SandboxEvent = sandboxEnded(run.Tenant, run.TaskID, run.SandboxID, params.SandboxEnding, "")
	}
	var first bool
	err := s.persist(func(ctx context.Context) (err error) {
		first, err = s.store.FinishRun(ctx, params)
		return err
	})
	if err != nil {
		slog.Error("a result stays on its host until it can be recorded", "run", run.ID, "error", err)
		return Run{}, fault.Unavailable("run %s has ended but its result is not recorded yet; ask for it again", run.ID)
	}
	if first {
		countRun(run.Ending)
		return Run{Run: run, Output: &got.output}, nil
	}
	stored, err := store.Find(s.life, s.store.GetRun, ids.Run.Valid, "run", run.Tenant, run.ID)
	return Run{Run: stored}, err
}

func asBigint(n uint64) int64 { return int64(min(n, math.MaxInt64)) }

// recordRefusal undoes a run that never started: its row, its claim and its
// own sandbox's quota. It returns the error for the caller.
func (s *Service) recordRefusal(run db.Run, start *launch, cause error) error {
	err := s.persist(func(ctx context.Context) error {
		return s.store.Tx(ctx, func(q *db.Queries) error {
			deleted, err := q.DeleteRun(ctx, run.Tenant, run.ID)
			if err != nil {
				return err
			}
			if deleted > 0 {
				event := runEvent("run.refused", run, "", map[string]string{"code": connect.CodeOf(cause).String()})
				if err := q.InsertEvent(ctx, event); err != nil {
					return err
				}
			}
			if run.OwnsSandbox {
				err := q.EndSandbox(ctx, db.EndSandboxParams{
					Tenant: run.Tenant, ID: run.SandboxID, Ending: endingFailed, EndedAt: now(),
					Event: sandboxEnded(run.Tenant, run.TaskID, run.SandboxID, endingFailed, ""),
				})
				if err != nil {
					return err
				}
			}
			// Last, since a repeat holds the tenant's row while it waits for this record.
			return q.DeleteIdempotency(ctx, start.claim.Token, run.ID)
		})
	})
	if err != nil {
		return err
	}
	if !run.OwnsSandbox && s.overtaken(run, start) {
		return refusal{fault.Unavailable("sandbox %s was paused as the run started; try again", run.SandboxID), true}
	}
	if !run.OwnsSandbox && connect.CodeOf(cause) == connect.CodeNotFound {
		return refusal{error: fault.Precondition("%s; create another", phrase.SandboxEnded(run.SandboxID))}
	}
	return refusalOf(cause, run.OwnsSandbox)
}

// overtaken reports whether a pause reached a run's sandbox before the run did. A repeat waits for that, and wakes the sandbox if a call may.
func (s *Service) overtaken(run db.Run, start *launch) bool {
	sandbox, err := s.store.GetSandbox(s.life, run.Tenant, run.SandboxID)
	return err == nil && sandbox.EndedAt == nil && sandbox.Turn != start.turn
}
