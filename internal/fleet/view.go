package fleet

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
)

const (
	// Silence is how long a host counts as alive after a heartbeat.
	Silence = 5 * time.Second
	// forgetAfter keeps a view from growing with each host that there ever was.
	forgetAfter = 24 * time.Hour
)

// View knows each host's last heartbeat. It is safe for concurrent use. The
// heartbeats that it hands out are shared, and must not be changed.
type View struct {
	onBeat func(*hostv1.Heartbeat)
	stop   func()

	mu    sync.RWMutex
	hosts map[string]*heard
	// byID and offering are kept from one call to the next. Each is nil when it must be made again.
	byID, offering []*heard
	tidied         time.Time

	// delivering is held while a heartbeat is handled, so that Close can wait for it.
	delivering sync.Mutex
	decoder    decoder
	closed     bool
}

type heard struct {
	beat  *hostv1.Heartbeat
	offer uint64
	// at is on the monotonic clock, which seen_at is not.
	at      time.Time
	leaving bool
}

func (h *heard) live(now time.Time) bool { return !h.leaving && now.Sub(h.at) < Silence }

// NewView returns a view that knows only what is passed to [View.Hear]. onBeat is as for [Watch].
func NewView(onBeat func(*hostv1.Heartbeat)) *View {
	return &View{onBeat: onBeat, stop: func() {}, hosts: map[string]*heard{}}
}

// Watch follows the hosts' heartbeats on nc, and asks for a fresh one from each
// now and after every reconnect. onBeat, if not nil, is called for each
// heartbeat once the view holds it, one at a time and in order. It may be
// called before Watch returns. Later heartbeats wait for it, and it must not call Close.
func Watch(nc *nats.Conn, onBeat func(*hostv1.Heartbeat)) (*View, error) {
	v := NewView(onBeat)
	subscription, err := nc.Subscribe(bus.Heartbeats, func(message *nats.Msg) { v.Hear(message.Subject, message.Data, time.Now()) })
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

// Hear takes in one message of a heartbeat's subject. It costs the same however many hosts there are.
func (v *View) Hear(subject string, data []byte, now time.Time) {
	v.delivering.Lock()
	defer v.delivering.Unlock()
	if v.closed {
		return
	}
	beat, offer, err := v.decoder.decode(data)
	if err != nil {
		slog.Warn("dropped a malformed heartbeat", "subject", subject, "error", err)
		return
	}
	// NATS permissions vouch for the subject, not for the body.
	if subject != bus.Heartbeat(beat.Host.Id) {
		slog.Warn("dropped a heartbeat that names another host", "subject", subject)
		return
	}
	beat.Host.SeenAt = timestamppb.New(now)
	v.keep(heard{beat, offer, now, beat.Leaving})
	if v.onBeat != nil {
		v.onBeat(beat)
	}
}

func (v *View) keep(latest heard) {
	v.mu.Lock()
	defer v.mu.Unlock()
	host := v.hosts[latest.beat.Host.Id]
	if host == nil {
		if latest.at.Sub(v.tidied) > time.Hour {
			maps.DeleteFunc(v.hosts, func(_ string, h *heard) bool { return latest.at.Sub(h.at) > forgetAfter })
			v.tidied = latest.at
		}
		host = new(heard)
		v.hosts[latest.beat.Host.Id], v.byID = host, nil
	}
	if host.offer != latest.offer || !host.live(latest.at) {
		v.offering = nil
	}
	*host = latest
}

// sorted needs the lock for writing.
func (v *View) sorted() []*heard {
	if v.byID == nil {
		for _, id := range slices.Sorted(maps.Keys(v.hosts)) {
			v.byID = append(v.byID, v.hosts[id])
		}
	}
	return v.byID
}

// Hosts returns the hosts that were heard within [Silence] and are not leaving, by id. It
// looks at every host, so what serves a request uses [View.Live] or [View.Offers].
func (v *View) Hosts() []*hostv1.Heartbeat {
	v.mu.Lock()
	defer v.mu.Unlock()
	live, now := make([]*hostv1.Heartbeat, 0, len(v.hosts)), time.Now()
	for _, host := range v.sorted() {
		if host.live(now) {
			live = append(live, host.beat)
		}
	}
	return live
}

// Offers is [View.Hosts] with only the first of those that have the same isolations, runtimes and presets.
func (v *View) Offers() (first []*hostv1.Heartbeat) {
	v.mu.Lock()
	defer v.mu.Unlock()
	now := time.Now()
	if v.offering == nil || slices.ContainsFunc(v.offering, func(h *heard) bool { return !h.live(now) }) {
		v.offering = nil
		seen := map[uint64]bool{}
		for _, host := range v.sorted() {
			if host.live(now) && !seen[host.offer] {
				v.offering, seen[host.offer] = append(v.offering, host), true
			}
		}
	}
	for _, host := range v.offering {
		first = append(first, host.beat)
	}
	return first
}

// Live returns the last heartbeat of a host that is among [View.Hosts], or nil.
func (v *View) Live(id string) *hostv1.Heartbeat {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if host := v.hosts[id]; host != nil && host.live(time.Now()) {
		return host.beat
	}
	return nil
}

// Host returns a host's last heartbeat, however old. One that is older than a day may be forgotten.
func (v *View) Host(id string) (*hostv1.Heartbeat, bool) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if host := v.hosts[id]; host != nil {
		return host.beat, true
	}
	return nil, false
}

// Close stops watching, and leaves the connection open. Once it returns, onBeat is not called again.
func (v *View) Close() {
	v.stop()
	v.delivering.Lock()
	defer v.delivering.Unlock()
	v.closed = true
}
