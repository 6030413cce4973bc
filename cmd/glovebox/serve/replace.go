package serve

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/glovebox-dev/glovebox/services/hostagent"
)

// ReplaceSignal stops a host agent, or `glovebox up`, and leaves the sandboxes running.
const ReplaceSignal = syscall.SIGUSR2

// UntilReplaced returns a context that [ReplaceSignal] ends, with hostagent.ErrReplaced.
func UntilReplaced(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, ReplaceSignal)
	go func() {
		select {
		case <-signals:
			cancel(hostagent.ErrReplaced)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
