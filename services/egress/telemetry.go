package egress

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

// maxTraced bounds the steps that a sandbox can add to one run's trace.
const maxTraced = 100

const decisionAllowed = "allowed"

var decisions = telemetry.NewCounter("egress_decisions_total", "Requests and connections of sandboxes, by what became of them.", "decision",
	decisionAllowed, kindDenied, kindFailed, kindUnknown)

// runTrace is that of the run which started last in a sandbox. Only the host agent names it: a sandbox's own headers are never read.
type runTrace struct {
	telemetry.Trace
	steps atomic.Int64
}

func (s *service) serveTrace(_ http.ResponseWriter, r *http.Request) {
	if box := s.find(r.URL.Query().Get("sandbox")); box != nil {
		box.trace.Store(&runTrace{Trace: telemetry.TraceOf(telemetry.Continue(r.Context(), r.Header))})
	}
}

// traced puts ctx into the trace of the sandbox's run, if that has one with room.
func (b *sandbox) traced(ctx context.Context) context.Context {
	if run := b.trace.Load(); run != nil && run.Recorded() && run.steps.Add(1) <= maxTraced {
		return run.Onto(ctx)
	}
	return ctx
}

// beginSpan returns what ends the span, with the refusal or nil.
func (b *sandbox) beginSpan(name string) (end func(*refusal)) {
	_, span := telemetry.Start(b.traced(b.service.life), name)
	return func(r *refusal) {
		if r == nil {
			span.Set("decision", decisionAllowed)
		} else {
			span.Set("decision", r.kind)
		}
		span.End()
	}
}
