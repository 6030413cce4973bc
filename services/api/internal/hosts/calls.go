package hosts

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/rpc"
)

// schedulerPatience covers a restart of the scheduler.
const schedulerPatience = 5 * time.Second

// Place asks the scheduler for a host.
func (f *Fleet) Place(ctx context.Context, req *schedulerv1.PlaceRequest) (*schedulerv1.PlaceResponse, error) {
	for retry := (Retry{For: schedulerPatience}); ; {
		placed, err := f.scheduler.Place(ctx, req)
		if err == nil && f.excluded().IDs[placed.HostId] {
			// The scheduler knows of a removal only by the host's silence.
			if retry.For = 2 * fleet.Silence; retry.Wait(ctx) {
				continue
			}
			return nil, fault.Unavailable("the scheduler chooses a host that was removed; try again shortly")
		}
		if err == nil {
			return placed, nil
		}
		if connect.IsWireError(err) && connect.CodeOf(err) != connect.CodeUnavailable {
			return nil, Explain(err)
		}
		if retry.Wait(ctx) {
			continue
		}
		if connect.IsWireError(err) {
			return nil, Explain(err)
		}
		return nil, fault.Unavailable("the scheduler cannot be reached, so no sandbox can be started; try again shortly")
	}
}

// Retry paces the repeats of a call to a service that may be restarting.
type Retry struct {
	// For is how long failures may go on.
	For time.Duration

	since, last time.Time
	pause       time.Duration
}

// Wait pauses after a failure, and reports whether to try again. A try that
// held for a good while before it failed starts the count afresh.
func (r *Retry) Wait(ctx context.Context) bool {
	const shortest, longest, goodWhile = 10 * time.Millisecond, 500 * time.Millisecond, 10 * time.Second
	now := time.Now()
	if now.Sub(r.last) > goodWhile {
		r.since, r.pause = now, 0
	}
	if now.Sub(r.since) >= r.For {
		return false
	}
	r.last, r.pause = now, min(max(2*r.pause, shortest), longest)
	return pace.Pause(ctx, r.pause) == nil
}

// Refused reports whether a host said that it did not start something and never will.
func Refused(err error) bool {
	answer, ok := errors.AsType[*connect.Error](err)
	return ok && len(answer.Meta().Values(rpc.RefusedKey)) > 0
}

// Unknown reports whether a host said that it has no such sandbox or run.
func Unknown(err error) bool {
	return connect.IsWireError(err) && connect.CodeOf(err) == connect.CodeNotFound
}

// Undelivered reports whether a call never reached the other service.
func Undelivered(err error) bool {
	_, ok := errors.AsType[rpc.DialError](err)
	return ok
}

// Interrupted reports whether a call failed for a reason that a repeat may cure.
func Interrupted(err error) bool {
	code := connect.CodeOf(err)
	return err != nil && !Silent(err) && (!connect.IsWireError(err) || code == connect.CodeUnavailable || code == connect.CodeCanceled)
}

// Explain turns the error of a call to a host or the scheduler into one for
// the caller. It keeps an answer's code and message, and no address or metadata.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	answer, ok := errors.AsType[*connect.Error](err)
	if !ok || !connect.IsWireError(err) || answer.Code() == connect.CodeCanceled {
		return fault.Unavailable("the sandbox's host cannot be reached; try again shortly")
	}
	if answer.Code() == connect.CodeUnknown || answer.Code() == connect.CodeInternal {
		slog.Error("a host or the scheduler failed", "error", err)
		return fault.New(connect.CodeInternal, "%s", answer.Message())
	}
	return fault.New(answer.Code(), "%s", answer.Message())
}
