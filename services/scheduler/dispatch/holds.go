package dispatch

import (
	"time"

	"github.com/glovebox-dev/glovebox/services/scheduler/placement"
)

const (
	// mostOffers bounds how many tenants are asked whether they want a host that has become free to hold.
	mostOffers = 16
	// smallFleet has so few hosts that a hold on one may leave other tenants nowhere to go.
	smallFleet = 8
	// spareMiB is room for a sandbox of the default size.
	spareMiB = 512
)

// claim is how far a queue has come towards having room held for it.
type claim int

const (
	// patient has not waited long yet.
	patient claim = iota
	// owed has, and every host that would do holds room for another.
	owed
	holding
)

// holds keeps room for tenants that have waited long: on one host for each, and for one on each host.
type holds struct {
	// patience is how long a tenant waits before it gets a hold, and life how long that lasts.
	patience, life time.Duration
	byHost         map[*placement.Host]*queue
	// claims holds the queues of each claim, in the order they came to it.
	claims [holding + 1]chain[queue]
	// restUntil is when a small fleet may hold room again, after a hold that came to nothing.
	restUntil time.Time
}

// progress is how a hold has fared.
type progress struct {
	// spare is set if others could still use the host when the hold began.
	spare bool
	// committed is what the host had committed when last seen, and freed when that last fell.
	committed int64
	freed     time.Time
}

func (hs *holds) first(c claim) *queue { return hs.claims[c].front }

// dropClaim frees whatever is held for a queue.
func (d *Dispatcher) dropClaim(q *queue) {
	if q.inClaims.linked() {
		d.holds.claims[q.claim].remove(&q.inClaims)
	}
	if h := q.hold; h != nil {
		q.hold, q.heldFor = nil, nil
		delete(d.holds.byHost, h)
		d.table.index.Hold(h, nil)
		d.table.noteGain(h, "")
	}
}

func (d *Dispatcher) setClaim(q *queue, c claim, now time.Time) {
	d.dropClaim(q)
	q.claim, q.since = c, now
	d.holds.claims[c].pushBack(&q.inClaims, q)
}

func (d *Dispatcher) hold(q *queue, h *placement.Host, now time.Time) {
	d.setClaim(q, holding, now)
	q.hold, q.heldFor, d.holds.byHost[h] = h, q.first(), q
	q.progress = progress{h.Room() >= spareMiB, h.Committed(), now}
	d.table.index.Hold(h, q.first().Request)
}

// endHolds has the tenants whose holds are up wait again, as if they had just come. They keep their turns.
func (d *Dispatcher) endHolds(now time.Time) {
	for q := d.holds.first(holding); q != nil && now.Sub(q.since) >= d.holds.life; q = d.holds.first(holding) {
		d.giveUp(q, now)
	}
	if len(d.table.hosts) > smallFleet {
		return
	}
	// Room that others could use is not kept idle behind sandboxes that show no sign of ending.
	for next := d.holds.first(holding); next != nil; {
		q := next
		next = q.inClaims.after
		p, committed := &q.progress, q.hold.Committed()
		if committed < p.committed {
			p.freed = now
		}
		if p.committed = committed; p.spare && now.Sub(p.freed) >= d.holds.patience {
			d.giveUp(q, now)
		}
	}
}

func (d *Dispatcher) giveUp(q *queue, now time.Time) {
	d.rest(now)
	d.setClaim(q, patient, now)
	d.queues.askAgain(q)
}

// rest has a small fleet begin no hold for a while. The tenants that are owed one come first afterwards.
func (d *Dispatcher) rest(now time.Time) {
	if len(d.table.hosts) > smallFleet {
		return
	}
	d.holds.restUntil = now.Add(d.holds.life)
	for q := d.holds.first(owed); q != nil; q = d.holds.first(owed) {
		d.setClaim(q, patient, now)
	}
}

// offerHold gives a host to the first tenant that is owed a hold and can use it.
func (d *Dispatcher) offerHold(h *placement.Host, now time.Time) {
	for q, offers := d.holds.first(owed), 0; q != nil && offers < mostOffers && d.holds.byHost[h] == nil; q, offers = q.inClaims.after, offers+1 {
		if h.CanHold(q.first().Request) {
			d.hold(q, h, now)
			return
		}
	}
}

// beginHolds finds hosts for the tenants whose patience has run out.
func (d *Dispatcher) beginHolds(now time.Time) {
	for q := d.holds.first(patient); q != nil && now.Sub(q.since) > d.holds.patience; q = d.holds.first(patient) {
		if request := q.first().Request; request.GetDedicated() {
			d.setClaim(q, patient, now) // It competes for no room: it needs an empty host, or is on its tenant's own.
		} else if h := d.table.index.HostToHold(request); h != nil {
			d.hold(q, h, now)
		} else {
			d.setClaim(q, owed, now)
		}
	}
}
