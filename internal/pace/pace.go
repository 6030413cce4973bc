// Package pace spaces out the turns of a loop that ends with a context.
package pace

import (
	"context"
	"log/slog"
	"time"
)

// Pause waits for d. It returns the context's error if that has ended by then.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Repeat does a chore until ctx ends, with a pause after each turn, and logs the first of a row of failures.
func Repeat(ctx context.Context, every time.Duration, complaint string, chore func(context.Context) error) {
	for failing := false; ; {
		err := chore(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn(complaint, "error", err)
		}
		if failing = err != nil; Pause(ctx, every) != nil {
			return
		}
	}
}

// Await tries until what a service needs at its start is there: until try succeeds, or fails for a reason that absent does not accept.
func Await(ctx context.Context, what string, absent func(error) bool, try func() error) error {
	const first, longest, complainEvery = 50 * time.Millisecond, time.Second, 30 * time.Second
	var complained time.Time
	for pause := first; ; pause = min(2*pause, longest) {
		err := try()
		if err == nil || ctx.Err() != nil || !absent(err) {
			return err
		}
		if time.Since(complained) > complainEvery {
			complained = time.Now()
			slog.Warn("waiting for "+what, "error", err)
		}
		if err := Pause(ctx, pause); err != nil {
			return err
		}
	}
}

// Passed reports whether a deadline has come by either clock: the monotonic one stands while the machine sleeps, and the other can be set back.
func Passed(deadline time.Time) bool {
	now := time.Now()
	return !now.Before(deadline) || !now.Round(0).Before(deadline.Round(0))
}
