package telemetry

import (
	"context"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
)

const prefix = "glovebox_"

// seconds spans a warm start and a long run.
var seconds = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 30, 120, 600}

// NewCounter returns a counter for [Export]. The values of its label start at 0, so that a query sees the first of each.
func NewCounter(name, help, label string, values ...string) *prometheus.CounterVec {
	counter := prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, []string{label})
	for _, value := range values {
		counter.WithLabelValues(value)
	}
	return counter
}

// NewTimer returns a histogram of seconds for [Export].
func NewTimer(name, help string, labels ...string) *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: seconds}, labels)
}

// Export adds collectors to the service's metrics, each once.
func Export(ctx context.Context, collectors ...prometheus.Collector) {
	if m := monitorOf(ctx); m != nil {
		m.labelled.MustRegister(collectors...)
	}
}

// Collect calls read at each scrape, so what it reports costs nothing in between.
// What it cannot read it leaves out, since a zero would be a lie.
func Collect(ctx context.Context, read func(context.Context, Scrape) error) {
	Export(ctx, reader{monitorOf(ctx), read})
}

type reader struct {
	monitor *Monitor
	read    func(context.Context, Scrape) error
}

func (reader) Describe(chan<- *prometheus.Desc) {}

func (r reader) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), r.monitor.Patience)
	defer cancel()
	if err := r.read(ctx, Scrape{out}); err != nil && r.monitor.phase() == "" {
		slog.Warn("some metrics were not read", "error", err)
	}
}

// Scrape takes readings. Their labels are given as a name and a value in turn.
type Scrape struct{ out chan<- prometheus.Metric }

// Gauge reports a value that goes up and down.
func (s Scrape) Gauge(name, help string, value float64, labels ...string) {
	s.add(prometheus.GaugeValue, name, help, value, labels)
}

// Counter reports a total since the process began.
func (s Scrape) Counter(name, help string, value float64, labels ...string) {
	s.add(prometheus.CounterValue, name, help, value, labels)
}

// Flag reports 1 or 0.
func (s Scrape) Flag(name, help string, set bool, labels ...string) {
	var value float64
	if set {
		value = 1
	}
	s.Gauge(name, help, value, labels...)
}

func (s Scrape) add(kind prometheus.ValueType, name, help string, value float64, pairs []string) {
	labels := prometheus.Labels{}
	for ; len(pairs) > 1; pairs = pairs[2:] {
		labels[pairs[0]] = pairs[1]
	}
	desc := prometheus.NewDesc(prefix+name, help, nil, labels)
	metric, err := prometheus.NewConstMetric(desc, kind, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	s.out <- metric
}
