package handler

import (
	"context"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Runs is glovebox.v1.RunService.
type Runs struct {
	Compute   *compute.Service
	Artifacts *artifacts.Service
}

func (h Runs) CreateRun(ctx context.Context, req *v1.CreateRunRequest) (*v1.Run, error) {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return nil, err
	}
	run, err := h.Compute.CreateRun(ctx, auth.From(ctx), req, claim)
	return orWaiting(waitingRun)(h.whole(ctx, run, err))
}

func (h Runs) StreamRun(ctx context.Context, req *v1.StreamRunRequest, stream *connect.ServerStream[v1.RunEvent]) error {
	claim, err := claimOf(ctx, req.Run)
	if err != nil {
		return err
	}
	return h.Compute.StreamRun(ctx, auth.From(ctx), req.Run, claim, runSink{ctx, h, stream})
}

func (h Runs) AttachRun(ctx context.Context, req *v1.AttachRunRequest, stream *connect.ServerStream[v1.RunEvent]) error {
	p, sink := auth.From(ctx), runSink{ctx, h, stream}
	e, err := executionBehind(ctx, h.Compute, ids.Run, req.Id, h.Compute.AttachRun(ctx, p, req, sink))
	if e == nil {
		return err
	}
	if over, err := h.Compute.StreamWait(ctx, p, e, sink); over || err != nil {
		return err
	}
	return h.Compute.AttachRun(ctx, p, req, sink)
}

func (h Runs) GetRun(ctx context.Context, req *v1.GetRunRequest) (*v1.Run, error) {
	p := auth.From(ctx)
	run, err := h.Compute.GetRun(ctx, p, req)
	e, err := executionBehind(ctx, h.Compute, ids.Run, req.Id, err)
	if e != nil {
		if e, err = h.Compute.AwaitExecution(ctx, p, e, req.Wait.AsDuration()); err != nil || !e.Started() {
			return reply(waitingRun)(e, err)
		}
		run, err = h.Compute.GetRun(ctx, p, &v1.GetRunRequest{Id: req.Id})
	}
	return h.whole(ctx, run, err)
}

// whole converts a run with its output and its artifacts, unless the domain returned an error.
func (h Runs) whole(ctx context.Context, run compute.Run, err error) (*v1.Run, error) {
	if err != nil {
		return nil, err
	}
	message := runWithOutput(run)
	return message, h.addStaged(ctx, message, run)
}

func (h Runs) addStaged(ctx context.Context, message *v1.Run, run compute.Run) (err error) {
	if run.Staged || run.Withheld {
		message.Artifacts, err = h.Artifacts.OfRun(ctx, auth.From(ctx), run.ID)
	}
	return err
}

func (h Runs) ListRuns(ctx context.Context, req *v1.ListRunsRequest) (*v1.ListRunsResponse, error) {
	runs, next, err := h.Compute.ListRuns(ctx, auth.From(ctx), req)
	return &v1.ListRunsResponse{Items: each(runs, runMessage), NextPageToken: next}, err
}

func (h Runs) WriteRunInput(ctx context.Context, req *v1.WriteRunInputRequest) (*v1.WriteRunInputResponse, error) {
	done, err := h.Compute.ControlRun(ctx, auth.From(ctx), &hostv1.ControlRunRequest{
		RunId: req.Id, Action: &hostv1.ControlRunRequest_Input{Input: req},
	})
	return &v1.WriteRunInputResponse{Offset: done.GetInputOffset()}, err
}

func (h Runs) ResizeRun(ctx context.Context, req *v1.ResizeRunRequest) (*v1.ResizeRunResponse, error) {
	_, err := h.Compute.ControlRun(ctx, auth.From(ctx), &hostv1.ControlRunRequest{
		RunId: req.Id, Action: &hostv1.ControlRunRequest_Resize{Resize: req.Terminal},
	})
	return &v1.ResizeRunResponse{}, err
}

func (h Runs) SignalRun(ctx context.Context, req *v1.SignalRunRequest) (*v1.SignalRunResponse, error) {
	_, err := h.Compute.ControlRun(ctx, auth.From(ctx), &hostv1.ControlRunRequest{
		RunId: req.Id, Action: &hostv1.ControlRunRequest_Signal{Signal: req.Signal},
	})
	return &v1.SignalRunResponse{}, err
}

type runSink struct {
	ctx    context.Context
	runs   Runs
	stream *connect.ServerStream[v1.RunEvent]
}

func (s runSink) Started(run compute.Run) error {
	return s.stream.Send(&v1.RunEvent{Event: &v1.RunEvent_Started{Started: runMessage(run)}})
}

func (s runSink) Output(piece *v1.Output) error {
	return s.stream.Send(&v1.RunEvent{Event: &v1.RunEvent_Output{Output: piece}})
}

func (s runSink) Finished(run compute.Run) error {
	message := runMessage(run)
	if err := s.runs.addStaged(s.ctx, message, run); err != nil {
		return err
	}
	return s.stream.Send(&v1.RunEvent{Event: &v1.RunEvent_Finished{Finished: message}})
}

func (s runSink) NotStarted(e *compute.Execution) error {
	if e.Denied() {
		return s.stream.Send(&v1.RunEvent{Event: &v1.RunEvent_Finished{Finished: waitingRun(e)}})
	}
	return s.stream.Send(&v1.RunEvent{Event: &v1.RunEvent_Waiting{Waiting: waitingRun(e)}})
}

func runMessage(run compute.Run) *v1.Run {
	state := "running"
	if run.FinishedAt != nil {
		state = "finished"
	}
	return &v1.Run{
		Id: run.ID, SandboxId: run.SandboxID, TaskId: run.TaskID, State: state, Isolation: run.Isolation,
		Command: run.Command, Pid: uint32(run.Pid), Tag: run.Tag, Warm: run.Warm, Emulated: run.Emulated, Withheld: run.Withheld,
		Ending: run.Ending, ExitCode: run.ExitCode, LimitsHit: run.LimitsHit, Message: run.Message, Denials: denials(run.Run),
		CreatedAt: timestamp(&run.CreatedAt), FinishedAt: timestamp(run.FinishedAt),
	}
}

func denials(run db.Run) (refused []*v1.Denial) {
	for _, a := range compute.Attempts(run.Attempts) {
		if a.Denial != "" {
			refused = append(refused, &v1.Denial{Host: a.Host, Port: a.Port, Method: a.Method, Path: a.Path, Reason: a.Denial, Rule: a.Fix})
		}
	}
	return refused
}

func runWithOutput(run compute.Run) *v1.Run {
	message := runMessage(run)
	if run.Output == nil {
		return message
	}
	stdout, stderr := run.Output[0].Show(uint64(run.StdoutSize)), run.Output[1].Show(uint64(run.StderrSize))
	message.Stdout, message.StdoutRaw = stdout.Text, stdout.Raw
	message.Stderr, message.StderrRaw = stderr.Text, stderr.Raw
	message.Truncated = stdout.Truncated || stderr.Truncated
	if stdout.Offset > 0 {
		message.StdoutOffset = &stdout.Offset
	}
	if stderr.Offset > 0 {
		message.StderrOffset = &stderr.Offset
	}
	return message
}
