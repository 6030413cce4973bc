package e2b

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"sync"
	"time"
)

// transport hands a client's requests to a handler, as HTTP/2 would: both bodies stream at
// once, a slow reader holds up its writer, and the handler's context ends when the client hangs up.
type transport struct{ handler http.Handler }

func (t transport) Do(r *http.Request) (*http.Response, error) {
	ctx, hangUp := context.WithCancel(r.Context())
	request := r.WithContext(ctx)
	request.Proto, request.ProtoMajor, request.ProtoMinor = "HTTP/2.0", 2, 0
	request.Header, request.RequestURI = r.Header.Clone(), r.URL.RequestURI()
	request.RemoteAddr, _ = ctx.Value(peerKey{}).(string)
	if request.Body == nil {
		request.Body = http.NoBody
	}
	w := &reply{header: http.Header{}, begun: make(chan struct{}), body: newPipe(), closeRequest: sync.OnceValue(request.Body.Close)}
	stop := context.AfterFunc(ctx, func() {
		w.body.end(ctx.Err())
		_ = w.closeRequest()
	})
	go func() {
		defer hangUp()
		defer stop()
		end := serve(t.handler, w, request)
		w.WriteHeader(http.StatusOK)
		w.body.end(cmp.Or(ctx.Err(), end)) // A handler that was cut off has not said all.
		_ = w.closeRequest()
	}()
	select {
	case <-w.begun:
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	return &http.Response{
		StatusCode: w.status, Status: http.StatusText(w.status), Header: w.sent, Body: replyBody{w.body, hangUp},
		Proto: request.Proto, ProtoMajor: 2, ContentLength: -1, Request: r,
	}, nil
}

// serve returns what the reply's body ends with.
func serve(handler http.Handler, w http.ResponseWriter, r *http.Request) (end error) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		end = io.ErrUnexpectedEOF
		if err, _ := cause.(error); !errors.Is(err, http.ErrAbortHandler) {
			slog.Error("a call panicked", "path", r.URL.Path, "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	handler.ServeHTTP(w, r)
	return io.EOF
}

// reply is the handler's side of a response.
type reply struct {
	header       http.Header
	body         *pipe
	closeRequest func() error

	once sync.Once
	// begun is closed once status and sent are set.
	begun  chan struct{}
	status int
	sent   http.Header
}

func (w *reply) Header() http.Header { return w.header }

func (w *reply) WriteHeader(status int) {
	w.once.Do(func() {
		w.status, w.sent = status, w.header.Clone()
		close(w.begun)
	})
}

func (w *reply) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.body.Write(data)
}

func (w *reply) Flush() { w.WriteHeader(http.StatusOK) }

// SetReadDeadline takes only a time that has come, which is how the API frees a call that it has ended.
func (w *reply) SetReadDeadline(at time.Time) error {
	if !hasCome(at) {
		return http.ErrNotSupported
	}
	return w.closeRequest()
}

// SetWriteDeadline is like SetReadDeadline.
func (w *reply) SetWriteDeadline(at time.Time) error {
	if !hasCome(at) {
		return http.ErrNotSupported
	}
	w.body.end(os.ErrDeadlineExceeded)
	return nil
}

func hasCome(at time.Time) bool { return !at.IsZero() && !at.After(time.Now()) }

type replyBody struct {
	io.Reader
	hangUp func()
}

func (b replyBody) Close() error {
	b.hangUp()
	return nil
}
