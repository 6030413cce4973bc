package broker

import (
	"crypto/rand"
	"crypto/subtle"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/joinv1"
	"github.com/glovebox-dev/glovebox/internal/identity"
)

// hostConnections is how many one host may hold at a member. It needs one, beside those that it has just lost.
const hostConnections = 16

// door gives each client the subjects of its certificate, and shuts out the hosts that were removed.
// It stores nothing: after a restart it knows of those once it has heard the API again.
type door struct {
	server *server.Server
	// token is the login of this process's own client.
	token string

	mu      sync.Mutex
	removed map[string]time.Time // until when, by the id of a join
	hosts   map[string][]uint64  // connections, by the id of a join
}

func newDoor() *door {
	return &door{token: rand.Text(), removed: map[string]time.Time{}, hosts: map[string][]uint64{}}
}

// Check is [server.Authentication].
func (d *door) Check(client server.ClientAuthentication) bool {
	state := client.GetTLSConnectionState()
	if state == nil || len(state.VerifiedChains) == 0 {
		return subtle.ConstantTimeCompare([]byte(client.GetOpts().Token), []byte(d.token)) == 1
	}
	holder, _ := identity.HolderOf(state.VerifiedChains[0])
	hostID, isHost := holder.Name.HostID()
	role := "hostagent"
	if !isHost {
		if role = holder.Name.Short(); !slices.Contains(identity.Services, holder.Name) {
			return false
		}
	}
	permissions := Permissions(hostID)[role]
	if permissions == nil || isHost && !d.enter(client.GetID(), holder.JoinID) {
		return false
	}
	client.RegisterUser(&server.User{Username: string(holder.Name), Permissions: permissions, ConnectionDeadline: state.VerifiedChains[0][0].NotAfter})
	return true
}

func (d *door) enter(connection uint64, join string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, removed := d.removed[join]; removed {
		return false
	}
	d.hosts[join] = slices.DeleteFunc(d.hosts[join], func(earlier uint64) bool { return d.server.GetClient(earlier) == nil })
	if len(d.hosts[join]) >= hostConnections {
		return false
	}
	d.hosts[join] = append(d.hosts[join], connection)
	return true
}

func (d *door) followRemovals() (*nats.Conn, error) {
	own, err := bus.Connect("", "nats", nats.InProcessServer(d.server), nats.Token(d.token))
	if err != nil {
		return nil, err
	}
	_, err = own.Subscribe(bus.Removals, func(message *nats.Msg) {
		var removals joinv1.Removals
		if err := proto.Unmarshal(message.Data, &removals); err != nil {
			slog.Warn("dropped a malformed list of removed hosts", "error", err)
			return
		}
		for connection, join := range d.remove(removals.Items) {
			if d.server.DisconnectClientByID(connection) == nil {
				slog.Info("shut out a host that was removed", "join", join)
			}
		}
	})
	if err == nil {
		err = own.Flush()
	}
	if err != nil {
		own.Close()
	}
	return own, err
}

// remove returns the connections to close, each with its join.
func (d *door) remove(removals []*joinv1.Removal) map[uint64]string {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.removed, func(_ string, until time.Time) bool { return time.Since(until) > time.Hour })
	closing := map[uint64]string{}
	for _, removal := range removals {
		d.removed[removal.JoinId] = removal.Until.AsTime()
		for _, connection := range d.hosts[removal.JoinId] {
			closing[connection] = removal.JoinId
		}
		delete(d.hosts, removal.JoinId)
	}
	return closing
}
