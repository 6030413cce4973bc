package supervisor

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	// A process that lasted steadyAfter is started again at once. After that
	// the delay doubles from firstDelay to maxDelay.
	steadyAfter = 5 * time.Second
	firstDelay  = 50 * time.Millisecond
	maxDelay    = 5 * time.Second
	// lastStartPatience bounds a start that is still needed once the supervisor stops.
	lastStartPatience = 15 * time.Second
)

// running is a process that serves.
type running interface {
	PID() int
	Done() <-chan struct{}
	// Stop ends the process if it still runs, and says why if it did not end cleanly.
	Stop() error
}

// keeper keeps one process running.
type keeper struct {
	name string
	// start returns once the process serves, or has ended.
	start func(context.Context) (running, error)
	// cleansUp marks a process that leaves things behind unless it stops
	// cleanly. If it is dead at the stop, it is started once more to be stopped.
	cleansUp bool

	pid      atomic.Int64 // 0 while nothing serves
	stopping chan struct{}
	abandon  context.CancelFunc
	result   chan error
	// cleanedUp is set by stop if the last process ended cleanly.
	cleanedUp bool
}

// begin makes the first start, whose failure is final.
func (k *keeper) begin(ctx context.Context) error {
	current, err := k.start(ctx)
	if err != nil {
		return fmt.Errorf("%s did not start: %w", k.name, err)
	}
	k.pid.Store(int64(current.PID()))
	k.stopping, k.result = make(chan struct{}), make(chan error, 1)
	ctx, k.abandon = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		err := k.keep(ctx, current)
		if err != nil && k.cleansUp {
			slog.Warn("starting once more, to clean up", "process", k.name, "error", err)
			if current, err = k.start(ctx); err == nil {
				err = current.Stop()
			}
		}
		k.result <- err
	}()
	return nil
}

// keep returns at the stop, with the reason if the last process did not end cleanly.
func (k *keeper) keep(ctx context.Context, current running) error {
	var delay time.Duration
	for {
		since := time.Now()
		select {
		case <-k.stopping:
			k.pid.Store(0)
			return current.Stop()
		case <-current.Done():
		}
		k.pid.Store(0)
		if time.Since(since) >= steadyAfter {
			delay = 0
		}
		for err := current.Stop(); ; {
			slog.Warn("starting again", "process", k.name, "after", delay, "error", err)
			select {
			case <-k.stopping:
				return err
			case <-time.After(delay):
			}
			delay = min(max(2*delay, firstDelay), maxDelay)
			if current, err = k.start(ctx); err == nil {
				break
			}
		}
		k.pid.Store(int64(current.PID()))
	}
}

func (k *keeper) stop() error {
	close(k.stopping)
	defer k.abandon()
	patience := time.Duration(0)
	if k.cleansUp {
		patience = lastStartPatience
	}
	defer time.AfterFunc(patience, k.abandon).Stop()
	err := <-k.result
	if k.cleanedUp = err == nil; k.cleanedUp {
		return nil
	}
	if k.cleansUp {
		return fmt.Errorf("%s did not clean up, which the next `glovebox up` will do: %w", k.name, err)
	}
	slog.Warn("did not stop cleanly", "process", k.name, "error", err)
	return nil
}
