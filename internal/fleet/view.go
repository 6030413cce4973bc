package fleet

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
)

// Silence is how long a host counts as alive after a heartbeat.
const Silence = 5 * time.Second

// View knows each host's last heartbeat. It is safe for concurrent use. The
// heartbeats that it hands out are shared, and must not be changed.
type View struct {
	onBeat func(*hostv1.Heartbeat)
	stop   func()

	mu    sync.RWMutex
	hosts map[string]heard

	// delivering is held while a heartbeat is handled, so that Close can wait for it.
	delivering sync.Mutex
	closed     bool
}

type heard struct {
	beat *hostv1.Heartbeat
	// at is on the monotonic clock, which seen_at is not.
	at time.Time
}

// Watch follows the hosts' heartbeats on nc, and asks for a fresh one from each
// now and after every reconnect. onBeat, if not nil, is called for each
// heartbeat once the view holds it, one at a time and in order. It may be
// called before Watch returns. Later heartbeats wait for it, and it must not call Close.
func Watch(nc *nats.Conn, onBeat func(*hostv1.Heartbeat)) (*View, error) {
	v := &View{onBeat: onBeat, hosts: map[string]heard{}}
	subscription, err := nc.Subscribe(bus.Heartbeats, v.receive)
	if err != nil {
		return nil, fmt.Errorf("subscribe to heartbeats: %w", err)
	}
	// A status listener leaves the connection's own handlers to its owner.
	reconnected := nc.StatusChanged(nats.CONNECTED)
	var rollCalls sync.WaitGroup
	rollCalls.Go(func() {
		for range reconnected {
			if err := nc.Publish(bus.RollCall, nil); err != nil {
				slog.Warn("could not ask the hosts for heartbeats", "error", err)
			}
		}
	})
	v.stop = sync.OnceFunc(func() {
		// This fails only on a closed connection, which has no subscriptions.
		_ = subscription.Unsubscribe()
		nc.RemoveStatusListener(reconnected)
		rollCalls.Wait()
	})
	err = nc.Publish(bus.RollCall, nil)
	if err == nil {
		// After this round trip, no heartbeat that is published is missed.
		err = nc.Flush()
	}
	if err != nil {
		v.Close()
		return nil, fmt.Errorf("ask the hosts for heartbeats: %w", err)
	}
	return v, nil
}

func (v *View) receive(message *nats.Msg) {
	beat := new(hostv1.Heartbeat)
	if err := proto.Unmarshal(message.Data, beat); err != nil {
		slog.Warn("dropped a malformed heartbeat", "subject", message.Subject, "error", err)
		return
	}
	// NATS permissions vouch for the subject, not for the body.
	if message.Subject != bus.Heartbeat(beat.GetHost().GetId()) {
		slog.Warn("dropped a heartbeat that names another host", "subject", message.Subject)
		return
	}
	now := time.Now()
	beat.Host.SeenAt = timestamppb.New(now)

	v.delivering.Lock()
	defer v.delivering.Unlock()
	if v.closed {
		return
	}
	v.mu.Lock()
	v.hosts[beat.Host.Id] = heard{beat: beat, at: now}
	v.mu.Unlock()
	if v.onBeat != nil {
		v.onBeat(beat)
	}
}

// Hosts returns the hosts that were heard within [Silence] and are not leaving, by id.
func (v *View) Hosts() []*hostv1.Heartbeat {
	v.mu.RLock()
	defer v.mu.RUnlock()
	var live []*hostv1.Heartbeat
	for _, host := range v.hosts {
		if !host.beat.Leaving && time.Since(host.at) < Silence {
			live = append(live, host.beat)
		}
	}
	slices.SortFunc(live, func(a, b *hostv1.Heartbeat) int { return strings.Compare(a.Host.Id, b.Host.Id) })
	return live
}

// Host returns a host's last heartbeat, however old.
func (v *View) Host(id string) (*hostv1.Heartbeat, bool) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	host, ok := v.hosts[id]
	return host.beat, ok
}

// Close stops watching, and leaves the connection open. Once it returns, onBeat is not called again.
func (v *View) Close() {
	v.stop()
	v.delivering.Lock()
	defer v.delivering.Unlock()
	v.closed = true
}
