package glovebox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	// startGrace is how long a cancelled start still waits for the run's id, without which it cannot kill the run.
	startGrace = 2 * time.Second
	// killPatience bounds the attempt to kill a run that is given up.
	killPatience = 5 * time.Second
)

// ErrDetached is what [Process.Wait] returns after [Process.Detach].
var ErrDetached = errors.New("detached from the run")

// AttachOptions say where a run's streams go. The reader and writers are as in [Command].
type AttachOptions struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// StdoutOffset and StderrOffset are the first bytes wanted. Default: the earliest that are kept.
	StdoutOffset, StderrOffset *uint64
	// OnWaiting is as in [SandboxOptions].
	OnWaiting func(approvalID string)
}

// Process follows one run. Its methods are safe for concurrent use.
type Process struct {
	// Started is the run as it was when the process began to follow it.
	Started *Run

	client         *Client
	stdout, stderr output
	// owned is set when this process started the run, and so kills it on giving up.
	owned bool
	stop  context.CancelCauseFunc

	done   chan struct{}
	result *Run
	err    error
}

type runStream = connect.ServerStreamForClient[gloveboxv1.RunEvent]

// Attach follows a run that is going on or has finished. One that waits at the
// gate is waited for. If ctx ends, or a reader or writer fails, the run goes on.
func (c *Client) Attach(ctx context.Context, runID string, options AttachOptions) (*Process, error) {
	p := c.newProcess(options)
	ctx, p.stop = context.WithCancelCause(ctx)
	stream, err := repeat(ctx, c, p.attach, runID)
	if err == nil {
		stream, err = p.awaitStart(ctx, stream, options.OnWaiting)
	}
	if err != nil {
		p.stop(err)
		return nil, err
	}
	p.begin(ctx, stream, options.Stdin)
	return p, nil
}

func (c *Client) start(caller context.Context, request *gloveboxv1.CreateRunRequest, options AttachOptions) (*Process, error) {
	if err := caller.Err(); err != nil {
		return nil, err
	}
	p := c.newProcess(options)
	p.owned = true
	request.OpenStdin = options.Stdin != nil
	ctx, stop := context.WithCancelCause(context.WithoutCancel(caller))
	p.stop = stop
	known := make(chan struct{})
	release := context.AfterFunc(caller, func() {
		select {
		case <-known:
		case <-time.After(startGrace):
		}
		stop(context.Cause(caller))
	})
	context.AfterFunc(ctx, func() { release() })

	stream, err := repeat(forCreate(ctx), c, func(ctx context.Context, request *gloveboxv1.StreamRunRequest) (*runStream, error) {
		return opened(c.Runs.StreamRun(ctx, request))
	}, &gloveboxv1.StreamRunRequest{Run: request})
	close(known)
	if err != nil {
		stop(err)
		if caller.Err() != nil {
			return nil, context.Cause(caller)
		}
		return nil, err
	}
	if stream, err = p.awaitStart(ctx, stream, options.OnWaiting); err != nil {
		stop(err)
		return nil, err
	}
	p.begin(ctx, stream, options.Stdin)
	return p, nil
}

func (c *Client) newProcess(options AttachOptions) *Process {
	return &Process{
		client: c,
		stdout: newOutput("stdout", options.Stdout, options.StdoutOffset),
		stderr: newOutput("stderr", options.Stderr, options.StderrOffset),
		done:   make(chan struct{}),
	}
}

// opened waits for a stream's first message, which is where a refusal arrives.
func opened[Message any](stream *connect.ServerStreamForClient[Message], err error) (*connect.ServerStreamForClient[Message], error) {
	if err != nil {
		return nil, err
	}
	if !stream.Receive() {
		defer stream.Close()
		return nil, whyEnded(stream)
	}
	return stream, nil
}

// whyEnded explains the end of a stream that had more to send.
func whyEnded[Message any](stream *connect.ServerStreamForClient[Message]) error {
	if err := stream.Err(); err != nil {
		return asBroken(err)
	}
	return errCutShort()
}

func (p *Process) attach(ctx context.Context, id string) (*runStream, error) {
	return opened(p.client.Runs.AttachRun(ctx, &gloveboxv1.AttachRunRequest{
		Id: id, StdoutOffset: p.stdout.position(), StderrOffset: p.stderr.position(),
	}))
}

func (p *Process) begin(ctx context.Context, stream *runStream, stdin io.Reader) {
	p.Started = stream.Msg().GetStarted()
	if stdin != nil {
		go func() {
			if err := p.feed(ctx, stdin); err != nil {
				p.stop(fmt.Errorf("standard input: %w", err))
			}
		}()
	}
	go func() {
		defer close(p.done)
		defer p.stop(nil)
		if p.result, p.err = p.follow(ctx, stream); p.err != nil {
			p.giveUp(ctx)
		}
	}()
}

// follow delivers the output, over as many connections as it takes, and returns the result.
func (p *Process) follow(ctx context.Context, stream *runStream) (*Run, error) {
	pace := backoff{client: p.client, throttled: true}
	for {
		connected, before := time.Now(), p.stdout.next+p.stderr.next
		result, err := p.drain(stream)
		if err == nil {
			return result, nil
		}
		if errors.As(err, new(writeError)) {
			return nil, err
		}
		if p.stdout.next+p.stderr.next > before || time.Since(connected) > healthyAfter {
			pace.reset()
		}
		if stream, err = p.reattach(ctx, &pace, p.ID(), err); err != nil {
			return nil, err
		}
	}
}

// reattach replaces a stream that ended with err, if that may pass.
func (p *Process) reattach(ctx context.Context, pace *backoff, id string, err error) (stream *runStream, _ error) {
	for err != nil {
		if err := pace.wait(ctx, err); err != nil {
			return nil, err
		}
		stream, err = p.attach(ctx, id)
	}
	return stream, nil
}

func (p *Process) drain(stream *runStream) (*Run, error) {
	defer stream.Close()
	for stream.Receive() {
		if result := stream.Msg().GetFinished(); result != nil {
			stream.Receive() // Reading to the end lets the connection be used again.
			result.Stdout, result.StdoutRaw, result.StdoutOffset = p.stdout.collected()
			result.Stderr, result.StderrRaw, result.StderrOffset = p.stderr.collected()
			result.Truncated = result.GetTruncated() || p.stdout.truncated || p.stderr.truncated
			return result, nil
		}
		piece := stream.Msg().GetOutput()
		if piece == nil {
			continue
		}
		to := &p.stdout
		if piece.GetStderr() {
			to = &p.stderr
		}
		if err := to.take(piece.GetOffset(), piece.GetData()); err != nil {
			return nil, err
		}
	}
	return nil, whyEnded(stream)
}

// giveUp names the first cause of p.err, and kills the run if it is this process's own.
func (p *Process) giveUp(ctx context.Context) {
	if ctx.Err() != nil {
		p.err = context.Cause(ctx)
	}
	if p.owned && !errors.Is(p.err, ErrDetached) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), killPatience)
		defer cancel()
		if err := p.Signal(ctx, "KILL"); err != nil && !hasEnded(err) {
			p.err = fmt.Errorf("%w (it could not be killed, and may go on until its timeout)", p.err)
		}
	}
	p.err = fmt.Errorf("run %s: %w", p.ID(), p.err)
}

// hasEnded reports whether a control call failed only because the command no longer takes it.
func hasEnded(err error) bool { return connect.CodeOf(err) == connect.CodeFailedPrecondition }

// ID returns the run's id.
func (p *Process) ID() string { return p.Started.GetId() }

// Wait returns the result once all output has been written. An error means
// that the result is unknown or the output incomplete, not that the command failed.
func (p *Process) Wait() (*Run, error) {
	<-p.done
	return p.result, p.err
}

// Done is closed when Wait would return.
func (p *Process) Done() <-chan struct{} { return p.done }

// Detach stops following the run and leaves it going.
func (p *Process) Detach() { p.stop(ErrDetached) }

// Signal sends a signal, such as `INT` or `TERM`, to the command's process
// group. `KILL` ends all that the command started.
func (p *Process) Signal(ctx context.Context, signal string) error {
	return p.client.Signal(ctx, p.ID(), signal)
}

// Signal is [Process.Signal] for a run that is known by its id. Only `KILL` is
// retried, since any other signal means something else when it comes twice.
func (c *Client) Signal(ctx context.Context, runID, signal string) error {
	request := &gloveboxv1.SignalRunRequest{Id: runID, Signal: signal}
	if signal != "KILL" {
		_, err := c.Runs.SignalRun(ctx, request)
		return err
	}
	_, err := repeatWith(ctx, backoff{client: c, throttled: true}, c.Runs.SignalRun, request)
	return err
}

// Resize changes the size of the run's terminal.
func (p *Process) Resize(ctx context.Context, size *TerminalSize) error {
	_, err := repeat(ctx, p.client, p.client.Runs.ResizeRun, &gloveboxv1.ResizeRunRequest{Id: p.ID(), Terminal: size})
	return err
}
