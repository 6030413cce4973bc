package dispatch

import (
	"time"

	"github.com/glovebox-dev/glovebox/services/scheduler/placement"
)

// queue holds one tenant's waiting requests. Its turn, its age and its hold belong to it and not to
// its first request, since a tenant whose requests keep timing out would otherwise never be served.
type queue struct {
	tenant  string
	tickets chain[Ticket]
	// turn is lower for the tenant that was served longer ago.
	turn uint64

	// line is where its first request waits for a host to gain room. Without one it is among those to ask.
	line    *line
	inLine  int
	unasked link[queue]

	claim    claim
	since    time.Time
	inClaims link[queue]
	// hold is the host that keeps room for it, as much as heldFor needs.
	hold     *placement.Host
	heldFor  *Ticket
	progress progress
}

func (q *queue) first() *Ticket { return q.tickets.front }

func (q *queue) length() int {
	if q == nil {
		return 0
	}
	return q.tickets.length
}

// queues holds a queue for each tenant that has a request waiting.
type queues struct {
	byTenant map[string]*queue
	turns    uint64
	lines    lines
	// unasked holds the queues whose first request has yet to be tried on the whole fleet.
	unasked chain[queue]
	// waiting sums the requests that are not strict, and those that are.
	waiting [2]Demand
}

// push returns the ticket's queue, and whether that is new. A new one is neither in a line nor to be asked.
func (qs *queues) push(t *Ticket) (q *queue, isNew bool) {
	if q = qs.byTenant[t.Request.GetTenant()]; q == nil {
		q, isNew = &queue{tenant: t.Request.GetTenant()}, true
		qs.byTenant[q.tenant] = q
		qs.sendToBack(q)
	}
	t.queue = q
	q.tickets.pushBack(&t.inQueue, t)
	qs.count(t.Request, +1)
	return q, isNew
}

func (qs *queues) remove(t *Ticket) {
	q := t.queue
	wasFirst := q.first() == t
	q.tickets.remove(&t.inQueue)
	t.queue = nil
	qs.count(t.Request, -1)
	if q.length() == 0 {
		qs.unfile(q)
		delete(qs.byTenant, q.tenant)
	} else if wasFirst {
		qs.askAgain(q)
	}
}

func (qs *queues) count(r *placement.Request, sign int64) {
	sum := &qs.waiting[0]
	if r.GetDedicated() {
		sum = &qs.waiting[1]
	}
	sum.Requests, sum.MemoryMiB = sum.Requests+sign, sum.MemoryMiB+sign*int64(r.GetMemoryMib())
}

// sendToBack is for a queue that is in no line.
func (qs *queues) sendToBack(q *queue) {
	qs.turns++
	q.turn = qs.turns
}

func (qs *queues) askAgain(q *queue) {
	if !q.unasked.linked() {
		qs.unfile(q)
		qs.unasked.pushBack(&q.unasked, q)
	}
}

func (qs *queues) unfile(q *queue) {
	if q.line != nil {
		qs.lines.leave(q)
	}
	if q.unasked.linked() {
		qs.unasked.remove(&q.unasked)
	}
}
