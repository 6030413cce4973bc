package handler

import (
	"context"
	"errors"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
)

// exitRefused is what the CLI exits with when Glovebox refuses.
const exitRefused = 125

// orWaiting returns the execution that a create's error stands for, if it stands for one.
func orWaiting[Message any](convert func(*compute.Execution) *Message) func(*Message, error) (*Message, error) {
	return func(message *Message, err error) (*Message, error) {
		if e, ok := errors.AsType[*compute.Execution](err); ok {
			return convert(e), nil
		}
		return message, err
	}
}

// executionBehind returns the execution that explains why an id of this kind was not found. Otherwise it returns err.
func executionBehind(ctx context.Context, work *compute.Service, kind ids.Kind, id string, err error) (*compute.Execution, error) {
	if connect.CodeOf(err) != connect.CodeNotFound || !kind.Valid(id) {
		return nil, err
	}
	e, err := work.Execution(ctx, auth.From(ctx), id)
	if err != nil {
		return nil, err
	}
	return e, nil
}

func waitingRun(e *compute.Execution) *v1.Run {
	run := &v1.Run{
		Id: e.RunID, SandboxId: e.SandboxID, TaskId: e.TaskID, State: e.State, Isolation: e.Isolation, Command: e.Command,
		ApprovalId: e.ApprovalID, Message: e.Message, CreatedAt: timestamp(&e.CreatedAt),
	}
	if e.Denied() {
		run.ExitCode = exitRefused
	}
	return run
}

func waitingSandbox(e *compute.Execution) *v1.Sandbox {
	shown := e.Shown()
	return &v1.Sandbox{
		Metadata: shown.Metadata, Cwd: shown.Cwd, OnExpiry: shown.OnExpiry, Volumes: shown.Volumes,
		Id: e.SandboxID, TaskId: e.TaskID, State: e.State, Isolation: e.Isolation,
		ApprovalId: e.ApprovalID, Message: e.Message, CreatedAt: timestamp(&e.CreatedAt),
	}
}
