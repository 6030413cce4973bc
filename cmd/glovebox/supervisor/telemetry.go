package supervisor

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	"github.com/glovebox-dev/glovebox/internal/telemetry/export"
)

var serviceNames = []string{"api", "scheduler", "gate", "ledger", "tools", "hostagent", "egress"}

// metricsAddress is a service's own metrics port. The service opens it, so that a dead one refuses at once.
func (s *supervisor) metricsAddress(service string) string {
	return "unix:" + s.home.RunPath(metricsFolder+"/"+service+".sock")
}

func (s *supervisor) telemetryArgs(service string) []string {
	args := changedFlags(s.telemetryFlags, serve.MetricsListenFlag)
	if s.telemetry.Listen != "" {
		args = append(args, "--"+serve.MetricsListenFlag+"="+s.metricsAddress(service))
	}
	return args
}

// serveMetrics answers for all services at one address. Call started once they have.
func (s *supervisor) serveMetrics(ctx context.Context) (started func(), err error) {
	if s.telemetry.Listen == "" {
		return func() {}, nil
	}
	ctx, monitor := telemetry.Watch(ctx, "up")
	monitor.Patience = export.RemotePatience
	sources, remotes := []prometheus.Gatherer{monitor.Gatherer()}, map[string]export.Remote{}
	for _, name := range serviceNames {
		remotes[name] = export.Remote{Client: rpc.Client(s.metricsAddress(name), nil)}
		sources = append(sources, remotes[name])
		telemetry.Need(ctx, name, remotes[name].Ready)
	}
	routes := export.Routes(ctx, s.version, export.Merge(sources...))
	if s.telemetry.Profiles {
		for name, remote := range remotes {
			routes.Handle("GET /"+name+"/debug/pprof/", http.StripPrefix("/"+name, remote.Proxy()))
		}
	}
	stop, err := s.telemetry.Serve(routes)
	if err != nil {
		return nil, err
	}
	s.onStop(func() error {
		stop()
		return nil
	})
	return monitor.Started, nil
}
