package scheduler

import (
	"container/list"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/scheduler/placement"
)

// reservationLife is how long room is held for a sandbox that its host does not report.
const reservationLife = 5 * time.Second

// hostTable is the hosts as last heard, with what was placed on them since.
// It keeps its own heartbeats, because new figures and the end of the
// reservations that they include must take effect together.
type hostTable struct {
	hosts map[string]*host
	// live is the hosts that were alive at the last call of advance.
	live []*placement.Host

	bySandbox map[string]*list.Element
	byAge     list.List // of *reservation, oldest first
}

type host struct {
	placement.Host
	heard time.Time
}

type reservation struct {
	request *placement.Request
	host    *placement.Host
	warm    bool
	made    time.Time
}

func (t *hostTable) hear(beat *hostv1.Heartbeat, now time.Time) {
	h := t.hosts[beat.GetHost().GetId()]
	if h == nil {
		h = &host{Host: placement.Host{Reserved: placement.Load{Warm: map[string]int64{}}}}
		t.hosts[beat.GetHost().GetId()] = h
	}
	h.Beat, h.heard, h.PeakDiskMiB = beat, now, max(h.PeakDiskMiB, beat.GetFreeDiskMib())
	for _, id := range beat.GetClaimed() {
		if held := t.bySandbox[id]; held != nil && held.Value.(*reservation).host == &h.Host {
			t.release(id)
		}
	}
}

// advance drops old reservations and silent hosts, and reports whether that made room.
func (t *hostTable) advance(now time.Time) (freed bool) {
	for t.byAge.Len() > 0 {
		oldest := t.byAge.Front().Value.(*reservation)
		if now.Sub(oldest.made) < reservationLife {
			break
		}
		freed = t.release(oldest.request.GetSandboxId())
	}
	t.live = t.live[:0]
	for id, h := range t.hosts {
		if !h.Beat.GetLeaving() && now.Sub(h.heard) < fleet.Silence {
			t.live = append(t.live, &h.Host)
		} else if h.Reserved.Sandboxes == 0 {
			delete(t.hosts, id)
		}
	}
	return freed
}

func (t *hostTable) reserve(request *placement.Request, d placement.Decision, now time.Time) {
	t.release(request.GetSandboxId())
	r := &reservation{request: request, host: d.Host, warm: d.Warm, made: now}
	r.count(+1)
	t.bySandbox[request.GetSandboxId()] = t.byAge.PushBack(r)
}

// release ends a sandbox's reservation, and reports whether it had one.
func (t *hostTable) release(sandboxID string) bool {
	held, ok := t.bySandbox[sandboxID]
	if ok {
		delete(t.bySandbox, sandboxID)
		t.byAge.Remove(held).(*reservation).count(-1)
	}
	return ok
}

func (r *reservation) count(sign int64) {
	load := &r.host.Reserved
	load.Sandboxes += sign
	load.MemoryMiB += sign * int64(r.request.GetMemoryMib())
	load.DiskMiB += sign * int64(r.request.GetDiskMib())
	if r.request.GetDedicated() {
		if load.Strict += sign; sign > 0 {
			load.Claimant = r.request.GetTenant()
		}
	}
	if key := r.request.GetPoolKey(); r.warm {
		if load.Warm[key] += sign; load.Warm[key] == 0 {
			delete(load.Warm, key)
		}
	}
}
