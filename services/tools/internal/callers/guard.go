package callers

import (
	"context"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	// bodyTimeout is how long a client has to send its request.
	bodyTimeout = time.Minute
	// recheckEvery is how often the key of an open request is checked again.
	recheckEvery = 2 * time.Second
)

type callerKey struct{}

// From returns the caller of a request that passed [Callers.Guard], else nil.
func From(ctx context.Context) *call.Caller {
	caller, _ := ctx.Value(callerKey{}).(*call.Caller)
	return caller
}

// Guard authenticates a request before any of its body is read, and ends it if its key is revoked.
func (c *Callers) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 { // The server lifts it at the body's end.
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
		}
		scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if key = strings.TrimSpace(key); !strings.EqualFold(scheme, "Bearer") {
			key = ""
		}
		caller, err := c.Authenticate(r.Context(), key)
		if err != nil {
			Errors.Write(w, r, err)
			return
		}
		ctx, end := context.WithCancelCause(context.WithValue(r.Context(), callerKey{}, caller))
		watch := time.AfterFunc(recheckEvery, func() { end(c.awaitRevocation(ctx, key)) })
		publicport.Serve(ctx, w, r, next, func() {
			watch.Stop()
			end(nil)
		})
	})
}

// awaitRevocation returns the refusal of a key, or nil when ctx ends.
func (c *Callers) awaitRevocation(ctx context.Context, key string) error {
	for {
		if _, err := c.Authenticate(ctx, key); connect.CodeOf(err) == connect.CodeUnauthenticated {
			return err
		}
		if pace.Pause(ctx, recheckEvery) != nil {
			return nil
		}
	}
}
