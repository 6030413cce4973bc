package e2b

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"syscall"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/e2bv1"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type runStream = connect.ServerStreamForClient[v1.RunEvent]

// start runs a program. The call's deadline is also the program's, whether or not the client stays.
func (p processes) start(ctx context.Context, c caller, req *e2bv1.Launch, send func(*e2bv1.Progress) error) error {
	run, err := runOf(c, req)
	if err != nil {
		return err
	}
	if req.Process.GetCwd() != "" {
		// Any other trouble with the folder is the command's to report.
		if _, err := statOf(ctx, p.api, caller{c.sandboxID, account(run.User)}, run.Cwd); connect.CodeOf(err) == connect.CodeNotFound {
			return fault.Invalid("cwd", "%q does not exist", run.Cwd)
		}
	}
	if deadline, ok := ctx.Deadline(); ok {
		run.Timeout = durationpb.New(max(time.Until(deadline), time.Millisecond))
	}
	open := func(ctx context.Context) (*runStream, error) {
		return p.api.Runs.StreamRun(ctx, &v1.StreamRunRequest{Run: run})
	}
	err = relayRun(ctx, open, req.Pty != nil, send)
	if says(err, connect.CodeInvalidArgument, "max_ttl") {
		run.Timeout = nil // Nothing has started, and the sandbox's own life is the nearer limit.
		err = relayRun(ctx, open, req.Pty != nil, send)
	}
	return err
}

func runOf(c caller, req *e2bv1.Launch) (*v1.CreateRunRequest, error) {
	program := req.GetProcess()
	if program.GetCmd() == "" {
		return nil, fault.Invalid("process.cmd", "must name a program")
	}
	run := &v1.CreateRunRequest{
		SandboxId: c.sandboxID, User: string(c.user), Command: append([]string{program.Cmd}, program.Args...),
		Env: program.Envs, Cwd: c.resolve(program.GetCwd()), Terminal: terminalSize(req.Pty),
		OpenStdin: req.Pty != nil || req.Stdin == nil || *req.Stdin, Detachable: true, Tag: commandTag,
		// Users leave `npm run dev` under the default timeout, and count on its server going on.
		SpareChildren: true,
	}
	if req.Pty != nil {
		run.Tag = terminalTag
	}
	if len(req.GetTag()) > maxTagBytes {
		return nil, fault.Invalid("tag", "must be at most %d bytes", maxTagBytes)
	} else if req.Tag != nil {
		run.Tag += ":" + *req.Tag
	}
	standInForSudo(run)
	return run, nil
}

// attach follows a process from the first output that no client has had.
func (p processes) attach(ctx context.Context, c caller, req *e2bv1.Chosen, send func(*e2bv1.Progress) error) error {
	one, err := p.find(ctx, c.sandboxID, req.Process)
	if err != nil {
		return err
	}
	return relayRun(ctx, func(ctx context.Context) (*runStream, error) {
		return p.api.Runs.AttachRun(ctx, &v1.AttachRunRequest{Id: one.Id})
	}, one.terminal, send)
}

// relayRun translates a run's stream. It returns nil only after it has sent the end.
func relayRun(ctx context.Context, open func(context.Context) (*runStream, error), terminal bool, send func(*e2bv1.Progress) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := open(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	defer cancel() // Close would wait for the rest of the stream.
	for stream.Receive() {
		step := new(e2bv1.Step)
		switch event := stream.Msg().Event.(type) {
		case *v1.RunEvent_Started:
			step.Kind = &e2bv1.Step_Start{Start: &e2bv1.Begun{Pid: event.Started.Pid}}
		case *v1.RunEvent_Output:
			step.Kind = &e2bv1.Step_Data{Data: printed(event.Output, terminal)}
		case *v1.RunEvent_Finished:
			end, err := endOf(event.Finished)
			if err != nil {
				return err
			}
			step.Kind = &e2bv1.Step_End{End: end}
			return send(&e2bv1.Progress{Event: step})
		default:
			continue
		}
		if err := send(&e2bv1.Progress{Event: step}); err != nil {
			return err
		}
	}
	return cmp.Or(stream.Err(), fault.Unavailable("the stream ended before the process; connect to it again"))
}

func printed(output *v1.Output, terminal bool) *e2bv1.Printed {
	switch {
	case terminal:
		return &e2bv1.Printed{Stream: &e2bv1.Printed_Pty{Pty: output.Data}}
	case output.Stderr:
		return &e2bv1.Printed{Stream: &e2bv1.Printed_Stderr{Stderr: output.Data}}
	}
	return &e2bv1.Printed{Stream: &e2bv1.Printed_Stdout{Stdout: output.Data}}
}

// endOf returns how a process ended, or the error that clients expect if its deadline or its sandbox ended it.
func endOf(run *v1.Run) (*e2bv1.Ended, error) {
	const signalBase = 128
	end := &e2bv1.Ended{ExitCode: -1, Status: "signal: " + syscall.Signal(run.ExitCode-signalBase).String()}
	switch {
	case run.Withheld:
		return nil, errWithheld(run)
	case run.State == stateDenied:
		return nil, fault.Denied("%s", run.Message)
	case run.Ending == "lost":
		return nil, fault.Unavailable("%s", run.Message)
	case run.Ending == "timeout" && strings.HasPrefix(run.Message, phrase.CommandTimedOut):
		return nil, fault.New(connect.CodeDeadlineExceeded, "%s", run.Message)
	case run.Ending == "timeout", run.Ending == "killed" && strings.HasPrefix(run.Message, phrase.SandboxKilled):
		return nil, errCutShort
	case run.Ending == "exited":
		end = &e2bv1.Ended{ExitCode: run.ExitCode, Exited: true, Status: fmt.Sprintf("exit status %d", run.ExitCode)}
	}
	if end.ExitCode != 0 && run.Message != "" {
		end.Error = new(end.Status + ": " + run.Message)
	} else if end.ExitCode != 0 {
		end.Error = &end.Status
	}
	return end, nil
}

// errCutShort has the words by which clients tell their users that the sandbox ended during a call.
var errCutShort = fault.Unavailable("the sandbox was killed or reached its end of life while the command ran")

func errWithheld(run *v1.Run) error {
	if run.State == "finished" {
		return fault.Denied("run %s ended with the code %d, but %s", run.Id, run.ExitCode, run.Message)
	}
	return fault.Denied("%s; use a key that is cleared", run.Message)
}
