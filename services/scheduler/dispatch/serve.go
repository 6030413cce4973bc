package dispatch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/internal/prefetch"
	"github.com/glovebox-dev/glovebox/services/scheduler/placement"
)

// serve answers whatever has become answerable. A queue in a line fitted no host when
// it joined, so only the hosts that have gained since are tried on the lines. The queues
// that are served go to the back, and are tried on the whole fleet once the others have had their turn.
func (d *Dispatcher) serve(now time.Time) {
	d.advance(now)
	grew, news := d.hearing.advance(now), &d.table.news
	if at, ok := d.hearing.next(); ok && d.Wake != nil {
		d.Wake(at.Sub(now))
	}
	if len(d.queues.byTenant) > 0 && d.hearing.knowledge >= informed {
		if grew {
			d.askAgain(slices.Collect(maps.Values(d.queues.byTenant)))
		} else if len(news.lost) > 0 {
			d.askAgain(d.stranded())
		}
		d.endHolds(now)
		d.serveNews(now)
	}
	news.gained, news.owners, news.lost = news.gained[:0], news.owners[:0], nil
}

func (d *Dispatcher) advance(now time.Time) {
	if d.table.advance(now) {
		d.hearing.loseHost(len(d.table.hosts), now)
	}
}

func (d *Dispatcher) serveNews(now time.Time) {
	news := &d.table.news
	for _, tenant := range news.owners {
		if q := d.queues.byTenant[tenant]; q != nil {
			d.queues.askAgain(q)
		}
	}
	for offered := 0; ; {
		if offered < len(news.gained) {
			d.offer(news.gained[offered], now)
			offered++
		} else if q := d.queues.unasked.front; q != nil {
			d.ask(q, now)
		} else {
			break
		}
	}
	if now.Before(d.holds.restUntil) {
		return
	}
	// Holds begin last, so that between two of them all that fits gets through.
	for _, h := range news.gained {
		if h.Live() {
			d.offerHold(h, now)
		}
	}
	d.beginHolds(now)
}

func (d *Dispatcher) askAgain(some []*queue) {
	slices.SortFunc(some, func(a, b *queue) int { return cmp.Compare(a.turn, b.turn) })
	for _, q := range some {
		d.queues.unfile(q)
		d.queues.askAgain(q)
	}
}

// stranded returns the queues that had reason to wait until some host was lost.
func (d *Dispatcher) stranded() (found []*queue) {
	for _, l := range d.queues.lines.byNeed {
		if decision := d.table.index.Place(l.places[0].ticket.Request); decision.Host != nil || decision.Impossible() {
			for _, p := range l.places {
				found = append(found, p.queue)
			}
		}
	}
	for _, h := range d.table.news.lost {
		if q := d.holds.byHost[h]; q != nil {
			found = append(found, q)
		}
		if q := d.queues.byTenant[h.Owner()]; q != nil {
			found = append(found, q)
		}
	}
	return found
}

// offer serves the queues that a host now fits: the one that it holds room for, and then the others in turn.
func (d *Dispatcher) offer(h *placement.Host, now time.Time) {
	if !h.Live() {
		return
	}
	if q := d.holds.byHost[h]; q != nil && h.FitsWithHeld(q.first().Request) {
		d.ask(q, now)
	}
	// To its owner a host is not what it is to the first of the line.
	if q := d.queues.byTenant[h.Owner()]; q != nil {
		d.queues.askAgain(q)
	}
	for q := d.queues.lines.next(h, 0); q != nil; {
		turn := q.turn
		d.ask(q, now)
		q = d.queues.lines.next(h, turn)
	}
}

// ask tries a queue's first request on the whole fleet, and on the room that is held for it.
func (d *Dispatcher) ask(q *queue, now time.Time) {
	t, held := q.first(), q.hold
	t.fetchWords()
	prefetch.Value(t.inQueue.after)
	d.queues.unfile(q)
	if held != nil {
		d.table.index.Hold(held, nil)
	}
	decision := d.table.index.Place(t.Request)
	if next := t.inQueue.after; next != nil && decision.Host != nil {
		prefetch.Value(next.Request)
	}
	if d.answer(t, decision, now) {
		if t.Err == nil {
			d.queues.sendToBack(q)
		}
		d.setClaim(q, patient, now)
		d.dequeue(t, now)
		return
	}
	d.queues.lines.join(q, decision)
	switch {
	case held == nil:
	case held.Live() && held.CanHold(t.Request):
		if d.table.index.Hold(held, t.Request); q.heldFor != t {
			q.heldFor = t
			d.table.noteGain(held, "")
		}
	default:
		d.setClaim(q, patient, now)
	}
}

func (d *Dispatcher) dequeue(t *Ticket, now time.Time) {
	q := t.queue
	if q.heldFor == t { // Or a tenant could withdraw just before each hold ends, and so get the next at once.
		d.rest(now)
	}
	if d.queues.remove(t); q.length() == 0 {
		d.dropClaim(q)
	}
}
