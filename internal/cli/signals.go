package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

// killGrace is how long to wait for a killed or abandoned run, whose output may be stuck behind a full pipe.
const killGrace = 8 * time.Second

// endingSignals are those that would end this process. Under nohup, a hang-up is not one.
func endingSignals() []os.Signal {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

func endedBy(s os.Signal) exitCode { return exitCode(exitSignal + s.(syscall.Signal)) }

// interruptible lets work clean up after a signal. A second signal has its usual effect.
func interruptible(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, endingSignals()...)
	defer signal.Stop(signals)
	go func() {
		select {
		case s := <-signals:
			signal.Stop(signals)
			cancel(endedBy(s))
		case <-ctx.Done():
		}
	}()
	err := work(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

type outcome struct {
	run *glovebox.Run
	err error
}

// relay decides what a signal to this process means for a run. The first is
// passed on, the second kills, and the third stops waiting.
type relay struct {
	observer, interactive bool
	abandon               context.CancelCauseFunc

	process *glovebox.Process
	count   int
}

func (r *relay) until(ctx context.Context, signals <-chan os.Signal, started <-chan *glovebox.Process, ended <-chan outcome) (*glovebox.Run, error) {
	var deadline <-chan time.Time
	var last os.Signal
	for {
		select {
		case r.process = <-started:
		case o := <-ended:
			if o.err != nil && last != nil && errors.Is(o.err, context.Canceled) {
				return nil, endedBy(last)
			}
			return o.run, o.err
		case last = <-signals:
			if deadline != nil {
				return nil, endedBy(last)
			}
			// The run's output can be seen, and answered with a signal, before its start is.
			select {
			case r.process = <-started:
			default:
			}
			if final := r.pass(ctx, last); final {
				deadline = time.After(killGrace)
			}
		case <-deadline:
			return nil, endedBy(last)
		}
	}
}

// pass acts on a signal, and reports whether the wait should now be short.
func (r *relay) pass(ctx context.Context, s os.Signal) (final bool) {
	if r.process == nil || r.observer && (!r.interactive || s != syscall.SIGINT) {
		r.abandon(endedBy(s))
		return true
	}
	// Nobody is left to send a second signal after a hang-up.
	name := map[os.Signal]string{syscall.SIGINT: "INT", syscall.SIGTERM: "TERM", syscall.SIGQUIT: "QUIT"}[s]
	if r.count++; r.count > 1 || name == "" {
		name = "KILL"
	}
	// A failure shows in the run's own stream, or as a command that goes on.
	go func() { _ = r.process.Signal(ctx, name) }()
	return name == "KILL"
}
