// Package export hands a process's telemetry to Prometheus, to probes and to a collector of traces.
package export

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

// maxScrapes bounds the queries that scrapes, which need no key, can have under way.
const maxScrapes = 4

// Routes returns those of the metrics port, and adds the process's own metrics to the monitor of ctx.
func Routes(ctx context.Context, version string, metrics prometheus.Gatherer) *http.ServeMux {
	telemetry.Export(ctx, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	telemetry.Collect(ctx, func(_ context.Context, s telemetry.Scrape) error {
		s.Gauge("build_info", "Always 1.", 1, "version", version, "go_version", runtime.Version())
		return nil
	})
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(whatThereIs(metrics), promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.Handle("GET /readyz", telemetry.Readiness(ctx))
	return mux
}

// whatThereIs logs a failure once, and serves the rest.
func whatThereIs(metrics prometheus.Gatherer) prometheus.GathererFunc {
	return func() ([]*dto.MetricFamily, error) {
		families, err := metrics.Gather()
		if err != nil {
			slog.Warn("some metrics were not gathered", "error", err)
		}
		return families, nil
	}
}

// AddProfiles serves Go's profiles.
func AddProfiles(mux *http.ServeMux) {
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
}
