// Package guestconn calls a guest over its channel. It trusts nothing in the
// replies: their size is bounded, and errors are reduced to known codes.
package guestconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"unicode"

	"connectrpc.com/connect"
	"github.com/libp2p/go-yamux/v5"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

// ErrBroken means that a call ended without an answer.
var ErrBroken = errors.New("the sandbox did not answer")

// Conn is an open channel.
type Conn struct {
	session *yamux.Session
	files   *channel.FileSender
	writer  *excusable
	// ports counts the open connections to the sandbox's ports.
	ports atomic.Int32
}

// Open takes over conn. With spliced, the guest's outbound connections cross it.
func Open(conn net.Conn, spliced bool) (*Conn, error) {
	streams := uint32(2)
	if spliced {
		streams = maxSpliced
	}
	files := &channel.FileSender{Conn: conn}
	writer := &excusable{Conn: files}
	session, err := channel.Host(writer, streams)
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &Conn{session: session, files: files, writer: writer}, nil
}

// Close fails all open calls.
func (c *Conn) Close() { _ = c.session.Close() }

// Closed closes when the channel does, from either end.
func (c *Conn) Closed() <-chan struct{} { return c.session.CloseChan() }

// Call is one request and its replies.
type Call struct {
	ctx    context.Context
	stream *yamux.Stream
	stop   func() bool
	done   bool
}

// Call sends a request. The call must be closed, and ends with ctx.
func (c *Conn) Call(ctx context.Context, request *guestv1.Request) (*Call, error) {
	stream, err := c.session.OpenStream(ctx)
	if err != nil {
		return nil, broken(ctx, err)
	}
	call := &Call{ctx: ctx, stream: stream, stop: context.AfterFunc(ctx, func() { _ = stream.Reset() })}
	if err := channel.Send(stream, request); err != nil {
		call.Close()
		return nil, broken(ctx, err)
	}
	return call, nil
}

// Do makes a call that has one reply.
func (c *Conn) Do(ctx context.Context, request *guestv1.Request) (*guestv1.Reply, error) {
	call, err := c.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	defer call.Close()
	return call.Next()
}

// Each passes every reply of a call to use.
func (c *Conn) Each(ctx context.Context, request *guestv1.Request, use func(*guestv1.Reply) error) error {
	call, err := c.Call(ctx, request)
	if err != nil {
		return err
	}
	defer call.Close()
	for !call.done {
		reply, err := call.Next()
		if err == nil {
			err = use(reply)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Next returns the next reply, or io.EOF after the last.
func (c *Call) Next() (*guestv1.Reply, error) {
	if c.done {
		return nil, io.EOF
	}
	var reply guestv1.Reply
	if err := channel.Receive(c.stream, &reply, channel.MaxReply); err != nil {
		return nil, broken(c.ctx, err)
	}
	c.done = reply.Done || reply.Error != nil
	if refusal := reply.Error; refusal != nil {
		code := connect.CodeFailedPrecondition
		if _, known := guestv1.Code_name[int32(refusal.Code)]; known && refusal.Code != 0 {
			code = connect.Code(refusal.Code)
		}
		return nil, connect.NewError(code, errors.New(Clip(refusal.Message)))
	}
	return &reply, nil
}

// Close ends the call, and cancels it if it is unfinished.
func (c *Call) Close() {
	c.stop()
	if c.done {
		_ = c.stream.Close()
	} else {
		_ = c.stream.Reset()
	}
}

func broken(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return connect.NewError(connect.CodeAborted, fmt.Errorf("%w: %s", ErrBroken, cause.Error()))
}

// Clip makes a guest's text safe to store and short enough to show.
func Clip(text string) string {
	const limit = 1000
	runes := []rune(text[:min(len(text), 4*limit)])
	for i, r := range runes {
		if unicode.IsControl(r) {
			runes[i] = '\uFFFD'
		}
	}
	return string(runes[:min(len(runes), limit)])
}
