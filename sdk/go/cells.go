package glovebox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// maxKeptOfCell bounds what a cell's result holds of each stream, and of its results together.
const maxKeptOfCell = 16 << 20

// The interpreter's messages.
type (
	// Cell is one piece of code and what came of it.
	Cell = gloveboxv1.Cell
	// CellResult is one value in each form that it has. [ParseValue] reads its Json and its table's rows.
	CellResult = gloveboxv1.CellResult
	// Kernel holds the state of one language in a sandbox.
	Kernel = gloveboxv1.Kernel
)

// CellOptions say where a cell runs and where its output goes. The functions and
// writers are called from the caller's goroutine, and a slow one slows the cell.
type CellOptions struct {
	// Language is `python`, the default, or `javascript`. Its default kernel runs the cell.
	Language string
	// KernelID names a kernel, in place of Language.
	KernelID string
	// Env is for this cell alone.
	Env map[string]string
	// Timeout interrupts the cell. It includes the wait for its turn. Default the rest of the sandbox's life.
	Timeout time.Duration

	// OnStart gets the cell's id, for [Client.InterruptCell].
	OnStart func(cellID string)
	// Stdout and Stderr get the output as it is written, and OnResult each result.
	// For a nil one, the first 16 MiB are kept in the returned cell.
	Stdout, Stderr io.Writer
	OnResult       func(*CellResult) error
}

type cellStream = connect.ServerStreamForClient[gloveboxv1.CellEvent]

// RunCell runs code in a kernel that keeps its state, and waits for it. Code that fails is not an
// error: read the result's Ending and Error. The cell is interrupted if ctx ends, or if a writer or OnResult fails.
func (s *Sandbox) RunCell(ctx context.Context, code string, options CellOptions) (*Cell, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// The stream outlasts ctx a little, since without the cell's id nothing could interrupt it.
	streaming, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	known := make(chan struct{})
	defer context.AfterFunc(ctx, func() {
		select {
		case <-known:
		case <-time.After(startGrace):
		}
		stop()
	})()
	c := s.client
	stream, err := repeat(forCreate(streaming), c, func(ctx context.Context, request *gloveboxv1.RunCellRequest) (*cellStream, error) {
		return opened(c.Interpreter.StreamCell(ctx, &gloveboxv1.StreamCellRequest{Cell: request}))
	}, &gloveboxv1.RunCellRequest{
		SandboxId: s.ID, Code: code, Language: options.Language, KernelId: options.KernelID, Env: options.Env, Timeout: optionalDuration(options.Timeout),
	})
	close(known)
	if err != nil {
		return nil, firstCause(ctx, err)
	}
	f := &cellFollower{client: c, options: options, id: stream.Msg().GetStarted().GetId()}
	if options.OnStart != nil {
		options.OnStart(f.id)
	}
	cell, err := f.follow(streaming, stream)
	if err == nil {
		return cell, nil
	}
	err = firstCause(ctx, err)
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), killPatience)
	defer cancel()
	if c.InterruptCell(parting, f.id) != nil {
		err = fmt.Errorf("%w (the cell could not be interrupted, and may go on until its timeout)", err)
	}
	return nil, err
}

func firstCause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// InterruptCell stops a cell that runs or waits for its turn. Its kernel keeps its state.
func (c *Client) InterruptCell(ctx context.Context, cellID string) error {
	_, err := repeatWith(ctx, backoff{client: c, throttled: true}, c.Interpreter.InterruptCell, &gloveboxv1.InterruptCellRequest{Id: cellID})
	return err
}

// cellFollower delivers one cell's events, over as many connections as it takes.
type cellFollower struct {
	client  *Client
	options CellOptions
	id      string
	offset  uint64

	stdout, stderr []byte
	results        []*CellResult
	resultBytes    int
	truncated      bool
}

func (f *cellFollower) follow(ctx context.Context, stream *cellStream) (*Cell, error) {
	pace := backoff{client: f.client, throttled: true}
	for {
		connected, before := time.Now(), f.offset
		cell, err := f.drain(stream)
		if err == nil || errors.As(err, new(writeError)) {
			return cell, err
		}
		if f.offset > before || time.Since(connected) > healthyAfter {
			pace.reset()
		}
		for err != nil {
			if err := pace.wait(ctx, err); err != nil {
				return nil, err
			}
			stream, err = opened(f.client.Interpreter.AttachCell(ctx, &gloveboxv1.AttachCellRequest{Id: f.id, Offset: f.offset}))
		}
	}
}

func (f *cellFollower) drain(stream *cellStream) (*Cell, error) {
	defer stream.Close()
	for stream.Receive() {
		var err error
		switch event := stream.Msg().GetEvent().(type) {
		case *gloveboxv1.CellEvent_Stdout:
			err = f.write(f.options.Stdout, &f.stdout, event.Stdout)
		case *gloveboxv1.CellEvent_Stderr:
			err = f.write(f.options.Stderr, &f.stderr, event.Stderr)
		case *gloveboxv1.CellEvent_Result:
			err = f.show(event.Result)
		case *gloveboxv1.CellEvent_Finished:
			stream.Receive() // Reading to the end lets the connection be used again.
			cell := event.Finished
			cell.Stdout, cell.Stderr, cell.Results, cell.Truncated = string(f.stdout), string(f.stderr), f.results, f.truncated
			return cell, nil
		}
		if err != nil {
			return nil, writeError{err}
		}
		f.offset = stream.Msg().GetOffset()
	}
	return nil, whyEnded(stream)
}

func (f *cellFollower) write(to io.Writer, kept *[]byte, text string) (err error) {
	switch {
	case to != nil:
		_, err = io.WriteString(to, text)
	case len(*kept) < maxKeptOfCell:
		*kept = append(*kept, text...)
	default:
		f.truncated = true
	}
	return err
}

func (f *cellFollower) show(result *CellResult) error {
	switch {
	case f.options.OnResult != nil:
		return f.options.OnResult(result)
	case f.resultBytes < maxKeptOfCell:
		f.results, f.resultBytes = append(f.results, result), f.resultBytes+proto.Size(result)
	default:
		f.truncated = true
	}
	return nil
}
