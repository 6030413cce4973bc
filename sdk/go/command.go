package glovebox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// Command describes a program to run.
type Command struct {
	// Args are the program and its arguments. No shell is involved.
	Args []string
	// Env adds to the sandbox's variables, and wins over them.
	Env map[string]string
	// User is `user`, the default, or `root`.
	User string
	// Cwd is the working folder. Default /workspace.
	Cwd string
	// Timeout defaults to 60 seconds in a new sandbox, and to the rest of a live one's life.
	Timeout time.Duration
	// Terminal runs the command on a terminal of this size. All its output then goes to Stdout.
	Terminal *TerminalSize
	// Tag is the caller's own name for the run.
	Tag string
	// CallID is for the tool layer alone: the call that a command in a live sandbox is part of.
	CallID string

	// Stdin is copied to the command until it ends. If nil, standard input is
	// closed, which on a terminal means that Ctrl-D is typed for every reader. A
	// Read that is blocked when the command ends is left behind.
	Stdin io.Reader
	// Stdout and Stderr get the output as it is written, from one goroutine. A
	// slow writer slows the command. For a nil one, the first 4 MiB are kept in the result.
	Stdout, Stderr io.Writer
}

// BackgroundOptions say how a run behaves while nobody is attached.
type BackgroundOptions struct {
	// OpenStdin keeps standard input open for a later [Client.Attach].
	OpenStdin bool
	// DropOutput drops the oldest unread output. Without it the command waits once 4 MiB of a stream are unread.
	DropOutput bool
	// Detachable drops it only once no reader has been attached for five seconds.
	Detachable bool
}

// Run runs a command in a sandbox of its own and waits for it. A command that
// fails is not an error: read the result's ExitCode and Ending.
//
// A run that needs an approval waits for it, and its Timeout does not run
// meanwhile. If the approval is not given, the error is a [*DeniedError].
func (c *Client) Run(ctx context.Context, sandbox SandboxOptions, command Command) (*Run, error) {
	process, err := c.Start(ctx, sandbox, command)
	if err != nil {
		return nil, err
	}
	return process.Wait()
}

// Start is [Client.Run] without the wait for the command's end. The run is killed
// or withdrawn if ctx ends, or if one of the command's reader and writers fails.
func (c *Client) Start(ctx context.Context, sandbox SandboxOptions, command Command) (*Process, error) {
	if sandbox.SnapshotID != "" {
		return nil, connect.NewError(connect.CodeInvalidArgument, errors.New("SnapshotID goes only with CreateSandbox; run the command in the sandbox that it makes"))
	}
	request := command.request()
	request.Cwd = cmp.Or(request.Cwd, sandbox.Cwd)
	request.Trust = sandbox.Trust
	request.Isolation = sandbox.Isolation
	request.Template = sandbox.Template
	request.Policy = sandbox.Policy
	request.PolicyName = sandbox.PolicyName
	request.CallId = sandbox.CallID
	request.TaskId = sandbox.TaskID
	request.Cpus = sandbox.CPUs
	request.MemoryMib = sandbox.MemoryMiB
	request.DiskMib = sandbox.DiskMiB
	request.MaxProcesses = sandbox.MaxProcesses
	request.Inputs = sandbox.Inputs
	request.Volumes = sandbox.Volumes
	request.Env = map[string]string{}
	maps.Copy(request.Env, sandbox.Env)
	maps.Copy(request.Env, command.Env)
	streams := command.streams()
	streams.OnWaiting = sandbox.OnWaiting
	return c.start(ctx, request, streams)
}

// Exec runs a command in the sandbox and waits for it, as [Client.Run] does.
func (s *Sandbox) Exec(ctx context.Context, command Command) (*Run, error) {
	process, err := s.Start(ctx, command)
	if err != nil {
		return nil, err
	}
	return process.Wait()
}

// Start is [Sandbox.Exec] without the wait. The run is killed if ctx ends, or
// if one of the command's reader and writers fails.
func (s *Sandbox) Start(ctx context.Context, command Command) (*Process, error) {
	return s.client.start(ctx, s.request(command), command.streams())
}

// Background starts a command that nobody follows yet; [Client.Attach] gets its
// output and result later. The command's Stdin, Stdout and Stderr are not used.
func (s *Sandbox) Background(ctx context.Context, command Command, options BackgroundOptions) (*Run, error) {
	request := s.request(command)
	request.Background = true
	request.OpenStdin = options.OpenStdin
	request.DropOutput = options.DropOutput
	request.Detachable = options.Detachable
	return repeat(forCreate(ctx), s.client, s.client.Runs.CreateRun, request)
}

func (s *Sandbox) request(command Command) *gloveboxv1.CreateRunRequest {
	request := command.request()
	request.SandboxId = s.ID
	request.CallId = command.CallID
	request.User = cmp.Or(command.User, s.user)
	return request
}

func (c Command) request() *gloveboxv1.CreateRunRequest {
	return &gloveboxv1.CreateRunRequest{
		Command:  c.Args,
		Env:      c.Env,
		User:     c.User,
		Cwd:      c.Cwd,
		Timeout:  optionalDuration(c.Timeout),
		Terminal: c.Terminal,
		Tag:      c.Tag,
	}
}

func (c Command) streams() AttachOptions {
	return AttachOptions{Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, StdoutOffset: new(uint64), StderrOffset: new(uint64)}
}
