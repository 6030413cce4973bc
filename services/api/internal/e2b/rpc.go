package e2b

import (
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"
)

const (
	maxMessageBytes = 16 << 20

	// keepAliveHeader asks for a message on a silent stream after so many seconds.
	keepAliveHeader = "Keepalive-Ping-Interval"
	longestSilence  = 50 * time.Second
)

// Compressing each piece of a command's output would cost more than it saves.
var rpcOptions = connect.WithHandlerOptions(connect.WithReadMaxBytes(maxMessageBytes), connect.WithCompressMinBytes(math.MaxInt))

// rpcMux routes Connect calls by E2B's names, which no service of ours has.
type rpcMux struct {
	adapter *Adapter
	*http.ServeMux
}

// answer returns a call's error as its client may see it.
func (m rpcMux) answer(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if !errors.Is(err, errCutShort) {
		err = m.adapter.unlessGone(ctx, err)
	}
	public := shown.Public(ctx, err)
	return connect.NewError(public.Code(), public.Unwrap())
}

// says tells apart the API's errors that share a code, and that E2B's clients must get as different ones.
// The words are from the package phrase, or else a test in test/e2b holds them.
func says(err error, code connect.Code, words string) bool {
	known, ok := errors.AsType[*connect.Error](err)
	return ok && known.Code() == code && strings.Contains(known.Message(), words)
}

func routeUnary[Req, Res any](m rpcMux, name string, serve func(context.Context, caller, *Req) (*Res, error)) {
	m.Handle(name, connect.NewUnaryHandler(name, func(ctx context.Context, req *connect.Request[Req]) (*connect.Response[Res], error) {
		c, err := callerOf(ctx, basicUser(req.Header()))
		if err != nil {
			return nil, err
		}
		reply, err := serve(ctx, c, req.Msg)
		if err != nil {
			return nil, m.answer(ctx, err)
		}
		return connect.NewResponse(reply), nil
	}, rpcOptions))
}

// routeStream routes a call whose replies are a stream. After the first, it fills each silence with keepAlive.
func routeStream[Req, Res any](m rpcMux, name string, keepAlive *Res, serve func(context.Context, caller, *Req, func(*Res) error) error) {
	m.Handle(name, connect.NewServerStreamHandler(name, func(ctx context.Context, req *connect.Request[Req], stream *connect.ServerStream[Res]) error {
		c, err := callerOf(ctx, basicUser(req.Header()))
		if err != nil {
			return err
		}
		stream.ResponseHeader().Set("X-Accel-Buffering", "no")
		out := &pinger[Res]{to: stream.Send, ping: keepAlive, every: silenceOf(req.Header())}
		defer out.stop()
		return m.answer(ctx, serve(ctx, c, req.Msg, out.send))
	}, rpcOptions))
}

func silenceOf(header http.Header) time.Duration {
	seconds, err := strconv.ParseUint(header.Get(keepAliveHeader), 10, 16)
	if err != nil || seconds == 0 {
		return longestSilence
	}
	return min(time.Duration(seconds)*time.Second, longestSilence)
}

// A pinger keeps a stream from looking dead to the proxies on its way.
type pinger[Message any] struct {
	to    func(*Message) error
	ping  *Message
	every time.Duration

	mu      sync.Mutex
	timer   *time.Timer
	stopped bool
}

func (p *pinger[Message]) send(message *Message) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return nil
	}
	if p.timer == nil {
		p.timer = time.AfterFunc(p.every, func() { _ = p.send(p.ping) }) // A failure ends the call's context.
	}
	defer p.timer.Reset(p.every)
	return p.to(message)
}

// stop returns once nothing more will be sent.
func (p *pinger[Message]) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped = true; p.timer != nil {
		p.timer.Stop()
	}
}
