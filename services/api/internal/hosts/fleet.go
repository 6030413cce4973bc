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
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1/hostv1connect"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1/schedulerv1connect"
	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/replicas"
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
	// schedulerPool carries the calls of scheduler.
	schedulerPool *http.Client
	changed       chan struct{}
	// heard ends with the first heartbeat, or when the roll call has had its time.
	heard    context.Context
	endHeard context.CancelFunc
	// cutOff is nil while some host answers.
	cutOff atomic.Pointer[error]

	mu       sync.Mutex
	clients  map[string]*Client // by host id
	removed  Removed
	lines    map[string]*replicas.Lines // by host id
	presence presence
}

// Client calls one host.
type Client struct {
	hostv1connect.HostServiceClient
	Files   gloveboxv1connect.FileServiceClient
	BuiltIn hostv1connect.BuiltInServiceClient
	Ports   hostv1connect.PortServiceClient
	Metrics gloveboxv1connect.MetricServiceClient

	address string
	pool    *http.Client
}

// Connect starts listening to heartbeats. It dials nothing yet.
func Connect(nc *nats.Conn, schedulerAddress string, peerTLS *tls.Config, lease time.Duration) (*Fleet, error) {
	pool := rpc.Replicas(schedulerAddress, rpc.Toward(peerTLS, identity.Scheduler))
	f := &Fleet{
		nc: nc, peerTLS: peerTLS, schedulerPool: pool,
		scheduler: schedulerv1connect.NewSchedulerServiceClient(pool, rpc.BaseURL, rpc.Options()),
		changed:   make(chan struct{}, 1),
		clients:   map[string]*Client{},
		presence:  newPresence(lease, time.Now()),
		lines:     map[string]*replicas.Lines{},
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
	f.schedulerPool.CloseIdleConnections()
	for _, client := range f.clients {
		client.pool.CloseIdleConnections()
	}
}

// Live returns the last heartbeat of each live host. In a replica's first instant it waits for one.
func (f *Fleet) Live() []*hostv1.Heartbeat {
	<-f.heard.Done()
	return f.view.Hosts()
}

// Offers is [Fleet.Live] with only the first of the hosts that have the same isolations,
// runtimes and presets. Like [Fleet.LiveHost], it costs the same however many hosts there are.
func (f *Fleet) Offers() []*hostv1.Heartbeat {
	<-f.heard.Done()
	return f.view.Offers()
}

// LiveHost returns the last heartbeat of a host that is among [Fleet.Live], or nil.
func (f *Fleet) LiveHost(hostID string) *hostv1.Heartbeat {
	<-f.heard.Done()
	return f.view.Live(hostID)
}

// Isolations returns what the live hosts offer, with repeats.
func (f *Fleet) Isolations() (offered []string) {
	for _, heartbeat := range f.Offers() {
		offered = append(offered, heartbeat.GetHost().GetIsolations()...)
	}
	return offered
}

// RealIsolations returns, sorted, what some live host offers without emulation.
func (f *Fleet) RealIsolations() (offered []string) {
	for _, heartbeat := range f.Offers() {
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
	if client := f.clients[hostID]; client == nil || client.address != address {
		f.dropClient(hostID) // A host can give a new address with each heartbeat.
		f.clients[hostID] = f.newClient(hostID, address)
	}
	return f.clients[hostID]
}

// dropClient needs the lock. Calls under way go on.
func (f *Fleet) dropClient(hostID string) {
	if client := f.clients[hostID]; client != nil {
		delete(f.clients, hostID)
		client.pool.CloseIdleConnections()
	}
}

// newClient needs the lock.
func (f *Fleet) newClient(hostID, address string) *Client {
	if f.lines[hostID] == nil {
		f.lines[hostID] = new(replicas.Lines)
	}
	pool := rpc.ClientOn(f.lines[hostID], f.provable(hostID, address), f.toward(hostID))
	options := connect.WithOptions(rpc.Options(), connect.WithInterceptors(untilSilent(func() bool {
		beat := f.LiveHost(hostID)
		return beat != nil && beat.Address == address
	})))
	return &Client{
		HostServiceClient: hostv1connect.NewHostServiceClient(pool, rpc.BaseURL, options),
		BuiltIn:           hostv1connect.NewBuiltInServiceClient(pool, rpc.BaseURL, options),
		Ports:             hostv1connect.NewPortServiceClient(pool, rpc.BaseURL, options),
		Metrics:           gloveboxv1connect.NewMetricServiceClient(pool, rpc.BaseURL, options),
		Files:             gloveboxv1connect.NewFileServiceClient(pool, rpc.BaseURL, options),
		address:           address,
		pool:              pool,
	}
}

func (f *Fleet) hear(heartbeat *hostv1.Heartbeat) {
	f.endHeard()
	f.mu.Lock()
	f.presence.hear(heartbeat.GetHost().GetId(), heartbeat.Leaving, time.Now())
	f.mu.Unlock()
	if heartbeat.Changed || heartbeat.Leaving {
		f.sweepSoon()
	}
}

func (f *Fleet) sweepSoon() {
	select {
	case f.changed <- struct{}{}:
	default:
	}
}
