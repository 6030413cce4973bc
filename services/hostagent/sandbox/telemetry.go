package sandbox

import (
	"context"
	"time"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

// The ways in which a start ends.
const (
	startWarm     = "warm"
	startCold     = "cold"
	startRestored = "restored"
	startFailed   = "failed"
)

var startSeconds = telemetry.NewTimer("sandbox_start_seconds", "Time from the admission of a sandbox until it can run a command.", "isolation", "start")

// Monitor exports the starts of the isolations that the host offers.
func Monitor(ctx context.Context, isolations []string) {
	for _, isolation := range isolations {
		for _, how := range []string{startWarm, startCold, startRestored, startFailed} {
			startSeconds.WithLabelValues(isolation, how)
		}
	}
	telemetry.Export(ctx, startSeconds)
}

// Count is how many sandboxes live.
func (t *Table) Count() uint32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.load.Sandboxes
}

// observeStart times the start of a sandbox that was admitted, so its isolation is one of the host's.
func (s *Sandbox) observeStart(ctx context.Context, isolation string, restored bool) (done func()) {
	began := time.Now()
	_, span := telemetry.Start(ctx, "start sandbox")
	return func() {
		how := startCold
		switch {
		case s.startErr != nil:
			how = startFailed
		case restored:
			how = startRestored
		case s.Warm:
			how = startWarm
		}
		startSeconds.WithLabelValues(isolation, how).Observe(time.Since(began).Seconds())
		span.Set("sandbox.id", s.ID)
		span.Set("isolation", isolation)
		span.Set("start", how)
		span.End()
	}
}

// JoinTrace makes the sandbox's connections part of the trace of ctx, or of none. Call it before a run starts.
func (s *Sandbox) JoinTrace(ctx context.Context) {
	trace := telemetry.TraceOf(ctx)
	s.mu.Lock()
	tell := s.Networked && (trace.Recorded() || s.trace.Recorded())
	s.trace = trace
	s.mu.Unlock()
	if tell {
		s.table.Egress.JoinTrace(s.ID, trace)
	}
}
