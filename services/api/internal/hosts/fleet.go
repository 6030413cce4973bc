// Package hosts is the API's side of the fleet: asking the scheduler for a
// host, reaching that host, and knowing when it is gone.
package hosts

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1/hostv1connect"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1/schedulerv1connect"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
)

// rollCallTime is how long hosts get to answer before a new replica says that there are none.
const rollCallTime = 500 * time.Millisecond

// Fleet reaches the scheduler and the hosts.
type Fleet struct {
	nc        *nats.Conn
	view      *fleet.View
	peerTLS   *tls.Config
	scheduler schedulerv1connect.SchedulerServiceClient
	changed   chan struct{}
	// heard ends with the first heartbeat, or when the roll call has had its time.
	heard    context.Context
	endHeard context.CancelFunc

	mu       sync.Mutex
	clients  map[string]*Client // by address
	pools    []*http.Client
	presence presence
}

// Client calls one host.
type Client struct {
	hostv1connect.HostServiceClient
	Files   gloveboxv1connect.FileServiceClient
	BuiltIn hostv1connect.BuiltInServiceClient
	Ports   hostv1connect.PortServiceClient
	Metrics gloveboxv1connect.MetricServiceClient

	pool *http.Client
}

// Connect starts listening to heartbeats. It dials nothing yet.
func Connect(nc *nats.Conn, schedulerAddress string, peerTLS *tls.Config) (*Fleet, error) {
	pool := rpc.Client(schedulerAddress, peerTLS)
	f := &Fleet{
		nc: nc, peerTLS: peerTLS,
		scheduler: schedulerv1connect.NewSchedulerServiceClient(pool, rpc.BaseURL, rpc.Options()),
		changed:   make(chan struct{}, 1),
		clients:   map[string]*Client{},
		pools:     []*http.Client{pool},
		presence:  newPresence(time.Now()),
	}
	f.heard, f.endHeard = context.WithTimeout(context.Background(), rollCallTime)
	var err error
	if f.view, err = fleet.Watch(nc, f.hear); err != nil {
		return nil, fmt.Errorf("listen for heartbeats: %w", err)
	}
	return f, nil
}

// Close stops listening and closes idle connections.
func (f *Fleet) Close() {
	f.view.Close()
	f.endHeard()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, pool := range f.pools {
		pool.CloseIdleConnections()
	}
}

// Live returns the last heartbeat of each live host. In a replica's first instant it waits for one.
func (f *Fleet) Live() []*hostv1.Heartbeat {
	<-f.heard.Done()
	return f.view.Hosts()
}

// Isolations returns what the live hosts offer, with repeats.
func (f *Fleet) Isolations() (offered []string) {
	for _, heartbeat := range f.Live() {
		offered = append(offered, heartbeat.GetHost().GetIsolations()...)
	}
	return offered
}

// RealIsolations returns, sorted, what some live host offers without emulation.
func (f *Fleet) RealIsolations() (offered []string) {
	for _, heartbeat := range f.Live() {
		host := heartbeat.GetHost()
		for _, isolation := range host.GetIsolations() {
			if !slices.ContainsFunc(host.GetRuntimes(), func(r *v1.Runtime) bool { return r.Isolation == isolation && r.Emulated }) {
				offered = append(offered, isolation)
			}
		}
	}
	slices.Sort(offered)
	return slices.Compact(offered)
}

// Heartbeat returns the last heartbeat of a live host.
func (f *Fleet) Heartbeat(hostID string) (*hostv1.Heartbeat, bool) { return f.view.Host(hostID) }

// Changed delivers when a host says that its inventory is worth a look.
func (f *Fleet) Changed() <-chan struct{} { return f.changed }

// Client returns the client of a host. Without a current heartbeat it uses lastAddress.
func (f *Fleet) Client(hostID, lastAddress string) *Client {
	address := lastAddress
	if heartbeat, ok := f.view.Host(hostID); ok {
		address = heartbeat.Address
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	client := f.clients[address]
	if client == nil {
		pool := rpc.Client(address, f.peerTLS)
		options := connect.WithOptions(rpc.Options(), connect.WithInterceptors(untilSilent(func() bool {
			return slices.ContainsFunc(f.Live(), func(beat *hostv1.Heartbeat) bool { return beat.Address == address })
		})))
		client = &Client{
			HostServiceClient: hostv1connect.NewHostServiceClient(pool, rpc.BaseURL, options),
			BuiltIn:           hostv1connect.NewBuiltInServiceClient(pool, rpc.BaseURL, options),
			Ports:             hostv1connect.NewPortServiceClient(pool, rpc.BaseURL, options),
			Metrics:           gloveboxv1connect.NewMetricServiceClient(pool, rpc.BaseURL, options),
			pool:              pool,
			Files:             gloveboxv1connect.NewFileServiceClient(pool, rpc.BaseURL, options),
		}
		f.clients[address], f.pools = client, append(f.pools, pool)
	}
	return client
}

func (f *Fleet) hear(heartbeat *hostv1.Heartbeat) {
	f.endHeard()
	f.mu.Lock()
	f.presence.hear(heartbeat.GetHost().GetId(), heartbeat.Leaving, time.Now())
	f.mu.Unlock()
	if heartbeat.Changed || heartbeat.Leaving {
		select {
		case f.changed <- struct{}{}:
		default:
		}
	}
}

// CheckHearing notes whether this replica can hear heartbeats. Silence counts
// against a host only while this is called every few seconds and finds that it can.
func (f *Fleet) CheckHearing() {
	connected, reconnects := f.nc.IsConnected(), f.nc.Stats().Reconnects
	f.mu.Lock()
	defer f.mu.Unlock()
	f.presence.check(connected, reconnects, time.Now())
}

// Gone reports whether what a host was given at some time has gone with the host.
func (f *Fleet) Gone(hostID string, given time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.presence.gone(hostID, given)
}
