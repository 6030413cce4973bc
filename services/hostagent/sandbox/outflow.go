package sandbox

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
)

// Output is copied by the host agent and the API, outside the sandbox's CPU limit, so it has a limit of its own.
const (
	defaultOutputRateMiB = 8
	// outputBurst is all that is kept of one run, so that a lone result never waits.
	outputBurst = 8 << 20
)

func (t *Table) newOutflow(milliCPUs uint32) *rate.Limiter {
	perCPU := float64(cmp.Or(t.OutputRateMiB, defaultOutputRateMiB)) * (1 << 20)
	return rate.NewLimiter(rate.Limit(perCPU*max(float64(milliCPUs)/1000, 1)), outputBurst)
}

// paced holds frames back to the sandbox's limit, until it ends. What is left by then is bounded.
// A sandbox with no neighbour can hinder nobody, and a warm one in a pool is none.
func (s *Sandbox) paced(ctx context.Context, send func(*hostv1.RunFrame) error) func(*hostv1.RunFrame) error {
	return func(frame *hostv1.RunFrame) error {
		size := 0
		for _, piece := range frame.Output {
			size += len(piece.Data)
		}
		if size == 0 || s.table.Count() < 2 {
			return send(frame)
		}
		turn := s.outflow.ReserveN(time.Now(), min(size, outputBurst))
		if delay := turn.Delay(); delay > 0 {
			select {
			case <-time.After(delay):
			case <-s.life.Done():
			case <-ctx.Done():
				turn.Cancel() // Or readers that hang up would hold back the next, for what was never sent.
				return ctx.Err()
			}
		}
		return send(frame)
	}
}
