package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/cluster/history"
)

// An attempt may take from leastPatience to mostPatience. See [client.patience].
const leastPatience, mostPatience = 2 * time.Second, 16 * time.Second

// now has no monotonic part, so that it compares with the cluster's times as a stored one would.
func now() time.Time { return time.Now().UTC() }

// recorder guards the history.
type recorder struct {
	mu      sync.Mutex
	history history.History
}

func (r *recorder) with(use func(*history.History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	use(&r.history)
}

// replica is one of the API or the tool layer, as a load balancer sees it.
type replica struct {
	name, url string
	plain     *http.Client
	failing   atomic.Bool
}

// login is one key's way to one replica, by the client for its kind. It never repeats a call by itself.
type login struct {
	*replica
	*glovebox.Client
	tools *glovebox.Tools
}

// client is one program of a tenant. Its choices follow from the seed and its name alone, up to the first that timing decides.
type client struct {
	name   string
	tenant *tenant
	record *recorder
	random *rand.Rand
	made   int
	deck   []history.Kind
	// limited is set once it has met a task's limit of writes.
	limited bool
	// slowness is how long its recent attempts took.
	slowness time.Duration
}

// attempt makes a call, and notes in op what it learns.
type attempt func(ctx context.Context, via login, op *history.Op) error

// verdict is an error of a call that itself went well, such as a lost run or a denied write.
type verdict struct {
	outcome      history.Outcome
	code, reason string
	// final is set if a repeat would get the same.
	final bool
}

func (v verdict) Error() string { return v.reason }

// refusals are the codes after which a client may take it that nothing happened.
var refusals = []connect.Code{
	connect.CodeInvalidArgument, connect.CodeFailedPrecondition, connect.CodeUnauthenticated,
	connect.CodePermissionDenied, connect.CodeNotFound, connect.CodeAlreadyExists, connect.CodeResourceExhausted,
}

func verdictOf(ctx context.Context, err error) verdict {
	if told, ok := errors.AsType[verdict](err); ok {
		return told
	}
	code := connect.CodeOf(err)
	switch {
	case err == nil:
		return verdict{outcome: history.Acknowledged, final: true}
	case ctx.Err() != nil:
		return verdict{history.Unknown, connect.CodeDeadlineExceeded.String(), "no answer in time", false}
	case slices.Contains(refusals, code):
		return verdict{history.Refused, code.String(), err.Error(), true}
	}
	return verdict{history.Unknown, code.String(), err.Error(), false}
}

func (c *client) newToken() string {
	c.made++
	return fmt.Sprint(c.name, "-", c.made)
}

func (c *client) oneIn(n int) bool { return c.random.IntN(n) == 0 }

// pause waits for a random time of up to most.
func (c *client) pause(ctx context.Context, most time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(time.Duration(c.random.Int64N(int64(most)))):
	}
}

// patience follows the cluster's speed, or else clients that give up and repeat would bring a busy machine to a halt.
func (c *client) patience() time.Duration { return min(max(leastPatience, 2*c.slowness), mostPatience) }

// pick mostly avoids a replica that fails its health check.
func (c *client) pick(logins []login) login {
	i, heedless := c.random.IntN(len(logins)), c.oneIn(16)
	if logins[i].failing.Load() && !heedless {
		i = (i + 1) % len(logins)
	}
	return logins[i]
}

// try records one attempt, and reports whether its answer is final.
func (c *client) try(ctx context.Context, op *history.Op, via login, patience time.Duration, call attempt) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	op.Tenant, op.Replica, op.Began = c.tenant.name, via.name, now()
	if op.Asked.IsZero() {
		op.Asked = op.Began
	}
	told := verdictOf(ctx, call(ctx, via, op))
	op.Outcome, op.Code, op.Reason = told.outcome, told.code, told.reason
	c.record.with(func(h *history.History) {
		op.Ended = now()
		h.Ops = append(h.Ops, *op)
	})
	return told.final
}

// ask makes up to so many attempts, until one gets a final answer, and reports whether that acknowledges the request.
// Now and then it first hangs up on one, at about the time when that takes effect.
func (c *client) ask(ctx context.Context, op *history.Op, logins []login, attempts int, call attempt) bool {
	if haste := time.Duration(1+c.random.IntN(30)) * time.Millisecond; c.oneIn(6) && c.try(ctx, op, c.pick(logins), haste, call) {
		return op.Outcome == history.Acknowledged
	}
	for ; attempts > 0 && ctx.Err() == nil; attempts-- {
		final := c.try(ctx, op, c.pick(logins), c.patience(), call)
		if c.slowness = max(op.Ended.Sub(op.Began), c.slowness*3/4); final {
			return op.Outcome == history.Acknowledged
		}
		c.pause(ctx, 200*time.Millisecond)
	}
	return false
}

// keyed gives a call of the generated clients an Idempotency-Key.
func keyed(ctx context.Context, key string) context.Context {
	ctx, info := connect.NewClientContext(ctx)
	info.RequestHeader().Set("Idempotency-Key", key)
	return ctx
}
