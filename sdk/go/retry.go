package glovebox

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	mathrand "math/rand/v2"
	"strconv"
	"time"

	"connectrpc.com/connect"
)

const (
	firstPause   = 20 * time.Millisecond
	longestPause = time.Second
	// healthyAfter is how long a silent stream must last to count as the end of an outage.
	healthyAfter = 3 * time.Second
	// unreachedPatience is short because an API that never answered is more often absent than restarting.
	unreachedPatience = 500 * time.Millisecond
)

type (
	// chosenKey marks the caller's Idempotency-Key in a context.
	chosenKey struct{}
	// requestKey marks the one to send. Only a create's context has it.
	requestKey struct{}
)

// WithIdempotencyKey sets the Idempotency-Key of a create made with the
// returned context, so that another process can repeat it. Each create gets a
// random key otherwise.
func WithIdempotencyKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, chosenKey{}, key)
}

// forCreate returns a context whose requests all carry the same Idempotency-Key.
func forCreate(ctx context.Context) context.Context {
	key, _ := ctx.Value(chosenKey{}).(string)
	if key == "" {
		key = rand.Text()
	}
	return context.WithValue(ctx, requestKey{}, key)
}

// errCutShort is a stream that ended before its last message.
func errCutShort() error {
	return connect.NewError(connect.CodeUnavailable, errors.New("the stream ended early"))
}

// transient reports whether the same call may succeed later.
func transient(err error) bool {
	var failure *connect.Error
	if !errors.As(err, &failure) {
		return false
	}
	return failure.Code() == connect.CodeUnavailable || !connect.IsWireError(err) && errors.Is(err, io.ErrUnexpectedEOF)
}

// asBroken gives the code `unavailable` to a stream that ended without its last frame, which Connect calls `internal`.
func asBroken(err error) error {
	if transient(err) && connect.CodeOf(err) != connect.CodeUnavailable {
		return errBroken(err)
	}
	return err
}

// retryAfter returns how long the API asked to wait before the same call, or zero.
func retryAfter(err error) time.Duration {
	failure, ok := errors.AsType[*connect.Error](err)
	if !ok || failure.Code() != connect.CodeResourceExhausted {
		return 0
	}
	seconds, _ := strconv.ParseUint(failure.Meta().Get("Retry-After"), 10, 16)
	return time.Duration(seconds) * time.Second
}

// backoff paces the attempts during one outage.
type backoff struct {
	client *Client
	// throttled waits out any limit, with or without Retry-After, for calls that go on with work already accepted.
	throttled bool
	since     time.Time
	pause     time.Duration
}

// reset starts afresh, after an attempt made progress.
func (b *backoff) reset() { b.since, b.pause = time.Time{}, 0 }

// wait returns nil when it is time for another attempt, else the error to give up with.
func (b *backoff) wait(ctx context.Context, err error) error {
	limited := b.throttled && connect.CodeOf(err) == connect.CodeResourceExhausted
	var asked time.Duration
	if b.client.transport.delegate == "" { // The tool layer passes the wait on to its own caller.
		asked = retryAfter(err)
	}
	if !limited && asked == 0 && !transient(err) {
		return err
	}
	if b.since.IsZero() {
		b.since = time.Now()
	}
	patience := b.client.retryFor
	if !b.client.transport.reached.Load() {
		patience = min(patience, unreachedPatience)
	}
	b.pause = min(max(2*b.pause, firstPause), longestPause)
	pause := asked + b.pause/2 + mathrand.N(b.pause/2)
	if time.Since(b.since)+pause > patience {
		return asBroken(err)
	}
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return errors.Join(ctx.Err(), err)
	}
}

// repeat makes a call that is safe to make twice, until it gets an answer.
func repeat[Request, Reply any](ctx context.Context, c *Client, call func(context.Context, Request) (Reply, error), request Request) (Reply, error) {
	return repeatWith(ctx, backoff{client: c}, call, request)
}

func repeatWith[Request, Reply any](ctx context.Context, b backoff, call func(context.Context, Request) (Reply, error), request Request) (Reply, error) {
	for {
		reply, err := call(ctx, request)
		if err == nil {
			return reply, nil
		}
		if err := b.wait(ctx, err); err != nil {
			return reply, err
		}
	}
}
