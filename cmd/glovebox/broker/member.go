package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/rpc"
)

// Member is one of a cell's servers.
type Member struct {
	// Name is unique in the cell, and the same after a restart.
	Name string
	Dir  string
	// Listen is for clients, and ClusterListen for the other members. Each is HOST:PORT.
	Listen, ClusterListen string
	// Routes are the members' ClusterListen. With none, this one is alone.
	Routes []string
	// TLS is that of the identity [identity.NATS].
	TLS *tls.Config
}

// Check names a flag whose value is no address.
func (m Member) Check() error {
	_, err := m.options()
	return err
}

// Run serves until ctx ends. ready gets the address for clients once they are accepted, which does not wait for the other members.
func (m Member) Run(ctx context.Context, ready func(address string)) error {
	options, err := m.options()
	if err != nil {
		return err
	}
	door := newDoor()
	options.CustomClientAuthentication = door
	s, err := start(options, func(s *server.Server) { door.server = s })
	if err != nil {
		return err
	}
	defer stop(s)
	own, err := door.followRemovals()
	if err != nil {
		return err
	}
	defer own.Close()
	monitor(ctx, s)
	ready(s.Addr().String())
	<-ctx.Done()
	return nil
}

func (m Member) options() (*server.Options, error) {
	options := &server.Options{
		ServerName: m.Name, StoreDir: m.Dir, TLSConfig: m.TLS, TLS: true, TLSVerify: true, TLSTimeout: loginSeconds,
		// A client that stands still must soon stop getting its share of a queue's messages.
		PingInterval: 2 * time.Second, MaxPingsOut: 2,
	}
	var err error
	if options.Host, options.Port, err = split("--listen", m.Listen); err != nil || len(m.Routes) == 0 {
		return options, err
	}
	options.Cluster = server.ClusterOpts{
		Name: "glovebox", TLSConfig: amongMembers(m.TLS), TLSTimeout: loginSeconds, AuthTimeout: loginSeconds,
		PingInterval: time.Second, MaxPingsOut: 3,
		// Clients keep to the addresses that they were given.
		NoAdvertise: true,
	}
	if options.Cluster.Host, options.Cluster.Port, err = split("--cluster-listen", m.ClusterListen); err != nil {
		return nil, err
	}
	for _, route := range m.Routes {
		if host, port, err := split("--routes", route); err != nil {
			return nil, err
		} else if host == "" || port == server.RANDOM_PORT {
			return nil, fmt.Errorf("--routes: %q cannot be dialed", route)
		}
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats-route", Host: route})
	}
	return options, nil
}

func split(flag, address string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(digits, 10, 16)
	if err != nil || portErr != nil {
		return "", 0, fmt.Errorf("%s: %q is not HOST:PORT", flag, address)
	}
	if number == 0 {
		return host, server.RANDOM_PORT, nil
	}
	return host, int(number), nil
}

// amongMembers admits only another member at either end of a route, since a route carries every subject.
func amongMembers(own *tls.Config) *tls.Config {
	if own == nil {
		return nil
	}
	config := rpc.Toward(own, identity.NATS)
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if holder, _ := identity.HolderOf(state.VerifiedChains[0]); holder.Name != identity.NATS {
			return errors.New("only a NATS server may make a route")
		}
		return nil
	}
	return config
}
