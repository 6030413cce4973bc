package serve

import (
	"context"
	"fmt"
	"log/slog"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

const maxStopDelay = time.Minute

// addStopDelay gives the services behind a load balancer their flag. For the others the delay is zero.
func addStopDelay(cmd *cobra.Command) *time.Duration {
	if cmd.Name() != "api" && cmd.Name() != "tools" {
		return new(time.Duration)
	}
	delay := cmd.Flags().Duration("stop-delay", 0, "how long to go on serving after a signal to stop, while /readyz tells a load balancer; at most 1m")
	addChecks(cmd, func() error {
		if *delay < 0 || *delay > maxStopDelay {
			return fmt.Errorf("--stop-delay must be from 0s to 1m, not %v", *delay)
		}
		return nil
	})
	return delay
}

// linger returns a context that ends some time after ctx, or at once if the service is not serving or gets another signal.
func linger(ctx context.Context, delay time.Duration, serving func() bool) context.Context {
	if delay == 0 {
		return ctx
	}
	later, end := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		defer end()
		if !serving() {
			return
		}
		again, stop := signal.NotifyContext(later, syscall.SIGTERM, syscall.SIGINT)
		defer stop()
		slog.Info("stopping after a delay", "delay", delay)
		select {
		case <-again.Done():
		case <-time.After(delay):
		}
	})
	return later
}
