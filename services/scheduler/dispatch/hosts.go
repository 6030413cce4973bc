package dispatch

import (
	"time"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/prefetch"
	"github.com/glovebox-dev/glovebox/services/scheduler/placement"
)

// hostTable is the live hosts as last heard, with what was placed on them since.
type hostTable struct {
	index     placement.Index
	hosts     map[string]*host
	bySilence chain[host] // the longest silent first
	reservations
	// calmUntil is a time before which no host falls silent and no reservation grows old.
	calmUntil time.Time

	// news is what has happened since the queues were last served.
	news news
}

type news struct {
	// gained holds the hosts that may fit something new.
	gained []*placement.Host
	// owners holds the tenants that a host may have ceased to be set apart for.
	owners []string
	// lost holds the hosts that a request may no longer have reason to wait for.
	lost []*placement.Host
}

type host struct {
	placement.Host
	heard     time.Time
	bySilence link[host]
}

// hear reports whether the host is new.
func (t *hostTable) hear(beat *hostv1.Heartbeat, now time.Time) bool {
	h, known := t.hosts[beat.GetHost().GetId()]
	prefetch.Value(h)
	var claimed []placement.Reservation
	for _, id := range beat.GetClaimed() {
		if r := t.bySandbox[keyOf(id)]; r != nil && known && r.Host == &h.Host {
			t.remove(r)
			claimed = append(claimed, r.Reservation)
		}
	}
	switch {
	case beat.GetLeaving():
		if known {
			t.drop(h)
		}
		return false
	case known:
		t.bySilence.remove(&h.bySilence)
	default:
		h = new(host)
		t.hosts[beat.GetHost().GetId()] = h
	}
	t.bySilence.pushBack(&h.bySilence, h)
	owner := h.Owner()
	change := t.index.Hear(&h.Host, beat, claimed...)
	if h.heard = now; change.Lost {
		t.news.lost = append(t.news.lost, &h.Host)
	}
	if change.Gained {
		t.noteGain(&h.Host, owner)
	}
	return !known
}

func (t *hostTable) noteGain(h *placement.Host, earlierOwner string) {
	if t.news.gained = append(t.news.gained, h); earlierOwner != "" {
		t.news.owners = append(t.news.owners, earlierOwner)
	}
}

func (t *hostTable) drop(h *host) {
	t.index.Remove(&h.Host)
	t.bySilence.remove(&h.bySilence)
	delete(t.hosts, h.ID)
	t.news.lost = append(t.news.lost, &h.Host)
}

// advance drops old reservations and silent hosts, and reports whether there was such a host.
func (t *hostTable) advance(now time.Time) (silent bool) {
	if now.Before(t.calmUntil) {
		return false
	}
	calm := min(reservationLife, fleet.Silence)
	for r := t.byAge.front; r != nil; r = t.byAge.front {
		if left := reservationLife - now.Sub(r.made); left > 0 {
			calm = min(calm, left)
			break
		}
		t.release(r)
	}
	for h := t.bySilence.front; h != nil; h = t.bySilence.front {
		if left := fleet.Silence - now.Sub(h.heard); left > 0 {
			calm = min(calm, left)
			break
		}
		t.drop(h)
		silent = true
	}
	t.calmUntil = now.Add(calm)
	return silent
}

func (t *hostTable) reserve(ticket *Ticket, d placement.Decision, now time.Time) {
	earlier := t.bySandbox[ticket.key]
	made := &reservation{Reservation: t.index.Reserve(ticket.Request, d), ticket: ticket, key: ticket.key, made: now}
	t.release(earlier)
	t.add(made)
}

// release ends a reservation, if there is one.
func (t *hostTable) release(r *reservation) {
	if r != nil {
		t.remove(r)
		t.noteGain(r.Host, r.Host.Owner())
		t.index.Release(r.Reservation)
	}
}
