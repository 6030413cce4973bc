// Package bus names the NATS subjects that Glovebox's services share.
package bus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/pace"
)

const (
	// Heartbeats matches every host's [Heartbeat] subject.
	Heartbeats = "glovebox.heartbeat.*"
	// RollCall asks every host for a heartbeat now.
	RollCall = "glovebox.rollcall"
	// Events matches every tenant's [TenantEvents] subject.
	Events = "glovebox.events.*"
	// EventStream is the JetStream stream that holds Events.
	EventStream = "GLOVEBOX_EVENTS"
	// GateInbox starts the subjects of the replies to the gate, which may read no other's.
	GateInbox = "_GATE_INBOX"
	// Invalidate tells API replicas to drop what they cache of a tenant and its keys.
	Invalidate = "glovebox.invalidate"
)

// Heartbeat is where one host publishes its glovebox.host.v1.Heartbeat.
func Heartbeat(hostID string) string { return "glovebox.heartbeat." + hostID }

// TenantEvents is where one tenant's glovebox.v1.Event messages go.
func TenantEvents(tenant string) string { return "glovebox.events." + tenant }

// The sources of events that are not hosts.
const (
	SourceAPI  = "api"
	SourceGate = "gate"
)

// SourceHost is the source of one host's events.
func SourceHost(hostID string) string { return "host." + hostID }

// ToLedger is where one source sends its glovebox.ledger.v1.Batch messages. The ledger
// knows the source by nothing else, so only that service may publish there.
func ToLedger(source string) string { return "glovebox.ledger." + source }

// FromLedger starts the subjects of the confirmations to one source. Only the ledger may publish there.
func FromLedger(source string) string { return "glovebox.confirmed." + source }

// Connect dials one of the comma-separated NATS servers in url. The first attempt must succeed; after
// that the connection reconnects for as long as it takes.
func Connect(url, service string, options ...nats.Option) (*nats.Conn, error) {
	conn, err := nats.Connect(url, append([]nats.Option{
		nats.Name("glovebox-" + service),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond),
		// A server that is paused or cut off keeps its sockets open, and is left within four seconds.
		nats.PingInterval(time.Second),
		nats.MaxPingsOutstanding(3),
		nats.FlusherTimeout(4 * time.Second),
		nats.IgnoreAuthErrorAbort(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			slog.Warn("NATS reported an error", "error", err)
		}),
	}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	return conn, nil
}

// Await is [Connect] for a service that starts, and waits for a server that is away.
func Await(ctx context.Context, url, service string, options ...nats.Option) (conn *nats.Conn, err error) {
	err = pace.Await(ctx, "NATS", Away, func() (err error) {
		conn, err = Connect(url, service, options...)
		return err
	})
	return conn, err
}

// Away reports whether [Connect] failed for a reason that time may cure, unlike a wrong URL, password or certificate.
func Away(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op != "remote error" || errors.Is(err, nats.ErrNoServers) || errors.Is(err, nats.ErrTimeout) || errors.Is(err, io.EOF)
}

// Check returns an error while conn has no server.
func Check(conn *nats.Conn) error {
	if !conn.IsConnected() {
		return errors.New("NATS is not connected")
	}
	return nil
}
