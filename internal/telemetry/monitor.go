// Package telemetry is how a service tells its operator how it does: readiness, metrics and traces.
//
// A label or a span's attribute takes its values from a short list in the code. None
// holds a tenant, an upstream's name, an error's text or anything that a caller chose.
package telemetry

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Monitor holds the metrics and the readiness of one process. It is safe for concurrent use.
type Monitor struct {
	// Patience bounds each check and each read of metrics. Set it before any.
	Patience time.Duration

	registry *prometheus.Registry
	// labelled adds the service's name to what it registers.
	labelled prometheus.Registerer
	stopping <-chan struct{}
	started  atomic.Bool

	mu           sync.Mutex
	dependencies []*dependency
	checkedAt    time.Time
}

type monitorKey struct{}

// Watch returns a monitor, and a context that carries it to [Need], [Want], [Collect] and [Export].
// Those do nothing with any other context. The service counts as stopping once ctx ends.
func Watch(ctx context.Context, service string) (context.Context, *Monitor) {
	m := &Monitor{Patience: 2 * time.Second, registry: prometheus.NewRegistry(), stopping: ctx.Done()}
	m.labelled = prometheus.WrapRegistererWith(prometheus.Labels{"service": service}, m.registry)
	ctx = context.WithValue(ctx, monitorKey{}, m)
	Export(ctx, callsEnded, callSeconds)
	Collect(ctx, m.collectReadiness)
	return ctx, m
}

func monitorOf(ctx context.Context) *Monitor {
	m, _ := ctx.Value(monitorKey{}).(*Monitor)
	return m
}

// Started says that the service has begun to serve.
func (m *Monitor) Started() { m.started.Store(true) }

// HasStarted reports whether it has.
func (m *Monitor) HasStarted() bool { return m.started.Load() }

// Gatherer reads all of the metrics.
func (m *Monitor) Gatherer() prometheus.Gatherer { return m.registry }
