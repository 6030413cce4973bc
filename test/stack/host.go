package stack

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// Host is a host agent and its egress.
type Host struct {
	// ID is as in ListHosts. Data is the host agent's --data.
	ID, Data      string
	Agent, Egress *Service
}

// HostFlags go to `glovebox serve hostagent` and `glovebox serve egress`.
type HostFlags struct{ Agent, Egress []string }

// AddHost starts another host, and returns once the API lists it. It stops with the test, and must leave nothing behind.
// The broker of `glovebox up` admits only its own host, which is why this needs a [Lone].
func (l *Lone) AddHost(t testing.TB, flags HostFlags) *Host {
	t.Helper()
	home, err := instance.At(PublicDir(t))
	Check(t, err)
	t.Cleanup(func() { Check(t, NoLeftovers(home.HostID, home.Data)) })
	host := l.startHost(t, home, flags)
	Eventually(t, func() error {
		_, err := l.FindHost(t, host.ID)
		return err
	})
	return host
}

func (l *Lone) startHost(t testing.TB, home instance.Instance, flags HostFlags) *Host {
	t.Helper()
	h := &Host{ID: home.HostID, Data: home.DataPath("host")}
	t.Cleanup(func() { Check(t, os.Remove(home.RunDir())) })
	env, egress := append(slices.Clip(l.Env), "GLOVEBOX_NATS_URL="+l.NATSURL), l.socket("egress-"+h.ID)
	h.Egress = l.Serve(t, env, append([]string{
		"egress", "--listen", egress, "--api", l.socket("api"), "--host-id", h.ID, "--data", l.dir + "/egress-" + h.ID,
	}, flags.Egress...)...)
	h.Agent = l.Serve(t, env, append([]string{
		"hostagent", "--listen", l.socket("host-" + h.ID), "--egress", egress, "--api", l.socket("api"), "--host-id", h.ID, "--data", h.Data,
	}, flags.Agent...)...)
	return h
}

// FindHost returns a host as ListHosts has it.
func (s *Stack) FindHost(t testing.TB, id string) (*gloveboxv1.Host, error) {
	hosts, err := s.Client.Fleet.ListHosts(t.Context(), &gloveboxv1.ListHostsRequest{})
	for _, host := range hosts.GetItems() {
		if host.Id == id {
			return host, nil
		}
	}
	return nil, errors.Join(errors.New("the API does not list host "+id), err)
}

// Stop sends SIGTERM, and returns once the service has ended well. [Service.Start] starts it again.
func (s *Service) Stop(t testing.TB) {
	t.Helper()
	process := s.process
	s.process = nil
	Check(t, process.Stop())
}
