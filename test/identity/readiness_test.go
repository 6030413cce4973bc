package identity

import (
	"fmt"
	"io"
	"regexp"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func (c *cell) metricsFlag(t *testing.T, service string) string {
	address := "unix:" + stack.PublicDir(t) + "/metrics.sock"
	c.metrics[service] = append(c.metrics[service], address)
	return "--metrics-listen=" + address
}

// await waits until each replica of a service answers path with a line that matches pattern.
func (c *cell) await(t *testing.T, service, path, pattern string) {
	t.Helper()
	line := regexp.MustCompile("(?m)^" + pattern + "$")
	for _, address := range c.metrics[service] {
		client := rpc.Client(address, nil)
		stack.Eventually(t, func() error {
			reply, err := client.Get(rpc.BaseURL + path)
			if err != nil {
				return err
			}
			defer reply.Body.Close()
			body, err := io.ReadAll(reply.Body)
			if err == nil && !line.Match(body) {
				return fmt.Errorf("%s of %s has no line %s:\n%s", path, service, pattern, body)
			}
			return err
		})
		client.CloseIdleConnections()
	}
}

func (c *cell) testReadiness(t *testing.T) {
	for service := range c.metrics {
		c.await(t, service, "/readyz", "ready")
		if service != "tools" {
			c.await(t, service, "/metrics", `glovebox_certificate_expiry_timestamp_seconds{certificate="peer",service="`+service+`"} \d\.\d+e\+09`)
		}
	}
	c.await(t, "nats", "/metrics", `glovebox_nats_peers{service="nats"} 2`)
}

// testWithoutScheduler leaves the cell without one.
func (c *cell) testWithoutScheduler(t *testing.T) {
	c.services["scheduler"].Kill(t)
	c.await(t, "api", "/readyz", "ready, without scheduler")
	c.await(t, "api", "/metrics", `glovebox_dependency_up{dependency="scheduler",service="api"} 0`)
}
