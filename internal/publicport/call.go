package publicport

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

// lastWords is how long a call that was ended may take to tell its client why.
const lastWords = time.Second

// maxDrainBytes bounds what is read of a request after its answer.
const maxDrainBytes = 64 << 20

// Serve runs a call that has been admitted, until it returns or ctx ends. It calls leave as soon as next is done.
func Serve(ctx context.Context, w http.ResponseWriter, r *http.Request, next http.Handler, leave func()) {
	call := r.WithContext(ctx)
	// A client that expects `100 Continue` sends nothing to a call that is refused at once.
	if r.ProtoMajor == 1 && r.ContentLength != 0 && r.Header.Get("Expect") == "" {
		call.Body = io.NopCloser(r.Body)
		defer drain(w, r.Body)
	}
	defer leave()
	defer cutWhenDone(ctx, w, r)()
	next.ServeHTTP(w, call)
}

// drain reads, within bounds, what a handler left of an HTTP/1 request. Closing
// a connection with unread bytes resets it, and the client may then lose the refusal.
func drain(w http.ResponseWriter, body io.Reader) {
	conn := http.NewResponseController(w)
	if conn.SetReadDeadline(time.Now().Add(lastWords)) != nil {
		return
	}
	if _, err := io.CopyN(io.Discard, body, maxDrainBytes); errors.Is(err, io.EOF) || errors.Is(err, http.ErrBodyReadAfterClose) {
		_ = conn.SetReadDeadline(time.Time{})
	}
}

// cutWhenDone frees a handler that is blocked on its client when ctx ends.
// Call the function it returns before the handler does.
func cutWhenDone(ctx context.Context, w http.ResponseWriter, r *http.Request) func() {
	returned, over := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(over)
		conn := http.NewResponseController(w)
		if r.ProtoMajor > 1 { // In HTTP/1 this would spoil the connection for the next request.
			_ = conn.SetReadDeadline(time.Now())
		}
		select {
		case <-returned:
		case <-time.After(lastWords):
			_ = conn.SetWriteDeadline(time.Now())
			_ = conn.SetReadDeadline(time.Now())
		}
	})
	return func() {
		if !stop() {
			close(returned)
			<-over
		}
	}
}
