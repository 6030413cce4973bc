package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	"github.com/glovebox-dev/glovebox/internal/telemetry/export"
)

// MetricsListenFlag has another value for each service under `glovebox up`.
const MetricsListenFlag = "metrics-listen"

// TelemetrySettings are the flags that every service and `glovebox up` have.
type TelemetrySettings struct {
	Listen   string
	Profiles bool
	endpoint string
	ratio    float64
}

// Flags returns the flags that fill s.
func (s *TelemetrySettings) Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("telemetry", pflag.ContinueOnError)
	flags.StringVar(&s.Listen, MetricsListenFlag, "", "`ADDR` for /metrics, /healthz and /readyz, which ask for no key: HOST:PORT or unix:PATH (default: none)")
	flags.BoolVar(&s.Profiles, "pprof", false, "also serve Go's profiles at --metrics-listen, under /debug/pprof/")
	flags.StringVar(&s.endpoint, "otlp-endpoint", "", "send traces to the OTLP/HTTP collector at `URL` (default: none)")
	flags.Float64Var(&s.ratio, "trace-ratio", 0.1, "the `SHARE` of calls to the API and the tool layer that is traced, from 0 to 1")
	return flags
}

// Check names a flag whose value is out of range.
func (s *TelemetrySettings) Check() error {
	if _, err := export.TracesURL(s.endpoint); err != nil && s.endpoint != "" {
		return fmt.Errorf("--otlp-endpoint: %w", err)
	}
	if inRange := s.ratio >= 0 && s.ratio <= 1; !inRange {
		return errors.New("--trace-ratio must be from 0 to 1")
	}
	if s.Profiles && s.Listen == "" {
		return errors.New("--pprof needs --metrics-listen")
	}
	return checkPrivateListen("--"+MetricsListenFlag, s.Listen)
}

// Serve opens the metrics port. It answers until stop is called, so also while the process starts and stops.
func (s *TelemetrySettings) Serve(routes *http.ServeMux) (stop func(), err error) {
	var listener net.Listener
	if strings.HasPrefix(s.Listen, "unix:") {
		listener, err = rpc.Listen(s.Listen, nil)
	} else {
		listener, err = net.Listen("tcp", s.Listen)
	}
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", MetricsListenFlag, err)
	}
	if listener.Addr().Network() == "tcp" {
		slog.Info("serving metrics", "url", "http://"+listener.Addr().String())
	}
	if s.Profiles {
		export.AddProfiles(routes)
	}
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute, MaxHeaderBytes: 16 << 10}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("metrics are no longer served", "error", err)
		}
	}()
	return func() { _ = server.Close() }, nil
}

// export serves and sends what the flags ask for, of the monitor that ctx carries.
func (s *TelemetrySettings) export(ctx context.Context, monitor *telemetry.Monitor, service, version string) (stop func(), err error) {
	stopServing, stopTracing := func() {}, func() {}
	if s.Listen != "" {
		if stopServing, err = s.Serve(export.Routes(ctx, version, monitor.Gatherer())); err != nil {
			return nil, err
		}
	}
	if url, err := export.TracesURL(s.endpoint); err == nil {
		stopTracing = export.Traces(ctx, url, s.ratio, service, version)
	}
	return func() {
		stopTracing()
		stopServing()
	}, nil
}

// monitorPeerCertificate follows one that is renewed.
func (p process) monitorPeerCertificate(ctx context.Context) {
	if p.identity != nil {
		monitorExpiry(ctx, "peer", p.identity.Expires)
	} else {
		monitorCertificate(ctx, "peer", p.peerTLS)
	}
}

// monitorCertificate is for one that was read from files, if any was.
func monitorCertificate(ctx context.Context, use string, config *tls.Config) {
	if config != nil {
		monitorExpiry(ctx, use, func() time.Time { return config.Certificates[0].Leaf.NotAfter })
	}
}

func monitorExpiry(ctx context.Context, use string, expires func() time.Time) {
	telemetry.Collect(ctx, func(_ context.Context, s telemetry.Scrape) error {
		s.Gauge("certificate_expiry_timestamp_seconds", "When a certificate of this process ends.", float64(expires().Unix()), "certificate", use)
		return nil
	})
}
