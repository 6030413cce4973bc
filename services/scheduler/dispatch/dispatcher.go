package dispatch

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1"
	"github.com/glovebox-dev/glovebox/internal/prefetch"
	"github.com/glovebox-dev/glovebox/services/scheduler/placement"
)

// Ticket is one request. Its outcome is a Response or an Err, and may be read once it is answered.
type Ticket struct {
	Request  *placement.Request
	Response *schedulerv1.PlaceResponse
	Err      error

	answered func(*Ticket)
	key      sandboxKey
	// queue is nil unless it waits.
	queue   *queue
	inQueue link[Ticket]
}

// fetchWords is for a ticket that has waited, and so has left the cache.
func (t *Ticket) fetchWords() {
	prefetch.String(t.Request.GetTenant())
	prefetch.String(t.Request.GetPoolKey())
	prefetch.String(t.Request.GetIsolation())
	prefetch.String(t.Request.GetTemplate())
}

func (t *Ticket) refuse(code connect.Code, message string) {
	t.Err = connect.NewError(code, errors.New(message))
	t.answered(t)
}

// Dispatcher matches tickets with hosts. It is safe for concurrent use, and its methods never wait.
// Between calls no tenant's first ticket fits, so a newcomer that does fit takes nobody's place.
type Dispatcher struct {
	// Wake, if set before the first call, asks for [Dispatcher.Tick] after some time, in place of any that it
	// asked for before. That happens only while the hosts are first heard. It must not call the dispatcher.
	Wake func(after time.Duration)

	maxQueue int
	maxWait  time.Duration
	now      func() time.Time

	mu      sync.Mutex
	hearing hearing
	table   hostTable
	queues  queues
	holds   holds
}

// New returns a dispatcher that knows no host. Its caller must expire each ticket that has waited for maxWait.
// Replicas should have different seeds.
func New(maxQueue int, maxWait time.Duration, now func() time.Time, seed uint64) *Dispatcher {
	return &Dispatcher{
		maxQueue: maxQueue,
		maxWait:  maxWait,
		now:      now,
		table:    hostTable{index: placement.Index{Random: rand.New(rand.NewPCG(seed, 0))}, hosts: map[string]*host{}, reservations: reservations{bySandbox: map[sandboxKey]*reservation{}}},
		queues:   queues{byTenant: map[string]*queue{}, lines: lines{byNeed: map[need]*line{}, byGroup: map[group][]*line{}}},
		holds:    holds{patience: maxWait / 10, life: maxWait / 3 * 2, byHost: map[*placement.Host]*queue{}},
	}
}

// change applies an event, then serves whatever it lets through.
func (d *Dispatcher) change(apply func(now time.Time)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := d.now()
	apply(now)
	d.serve(now)
}

// answer gives t its outcome, unless the decision is to wait.
func (d *Dispatcher) answer(t *Ticket, decision placement.Decision, now time.Time) bool {
	switch known := d.hearing.knowledge; {
	case decision.Host != nil && (known == sure || known == informed && !decision.Compromise(t.Request)):
		d.table.reserve(t, decision, now)
		t.Response = &schedulerv1.PlaceResponse{HostId: decision.Host.ID, Address: decision.Host.Address, Emulated: decision.Emulated}
		t.answered(t)
	case known == sure && decision.Impossible():
		t.refuse(connect.CodeFailedPrecondition, decision.Explain(t.Request))
	default:
		return false
	}
	return true
}

// Hear takes in a heartbeat.
func (d *Dispatcher) Hear(beat *hostv1.Heartbeat) {
	d.change(func(now time.Time) {
		d.advance(now) // A process that was paused may wake to a heartbeat.
		if isNew := d.table.hear(beat, now); !beat.GetLeaving() {
			d.hearing.hear(isNew, now)
		} else if len(d.table.hosts) == 0 {
			d.hearing.knowledge = deaf
		}
	})
}

// Tick lets time pass.
func (d *Dispatcher) Tick() { d.change(func(time.Time) {}) }

// Submit returns a ticket that is either answered or queued. answered is called
// once, maybe before Submit returns, unless the ticket is withdrawn. It must not call the dispatcher.
func (d *Dispatcher) Submit(request *placement.Request, answered func(*Ticket)) *Ticket {
	t := &Ticket{Request: request, answered: answered, key: keyOf(request.GetSandboxId())}
	d.mu.Lock()
	defer d.mu.Unlock()
	now := d.now()
	// A sandbox is placed again when its host refused it, so that room is not needed.
	d.table.release(d.table.bySandbox[t.key])
	d.serve(now)

	q := d.queues.byTenant[request.GetTenant()]
	prefetch.Value(q)
	decision := d.table.index.Place(request)
	ahead := q.length()
	switch {
	case (ahead == 0 || decision.Impossible()) && d.answer(t, decision, now):
	case ahead >= d.maxQueue:
		d.turnAway(t, decision, fmt.Sprintf("the tenant's queue is at its limit of %d waiting requests", d.maxQueue))
	default:
		if q, isNew := d.queues.push(t); isNew {
			d.queues.lines.join(q, decision)
			d.setClaim(q, patient, now)
		}
	}
	return t
}

// Expire answers a ticket that has waited for maxWait, unless it was answered meanwhile.
func (d *Dispatcher) Expire(t *Ticket) {
	d.change(func(now time.Time) {
		if d.serve(now); t.queue != nil {
			d.turnAway(t, d.table.index.Place(t.Request), fmt.Sprintf("the request waited for the limit of %v", d.maxWait))
			d.dequeue(t, now)
		}
	})
}

// Withdraw forgets a ticket whose caller is gone, and frees any room that it was just given.
func (d *Dispatcher) Withdraw(t *Ticket) {
	d.change(func(now time.Time) {
		if t.queue != nil {
			d.dequeue(t, now)
		} else if held := d.table.bySandbox[t.key]; held != nil && held.ticket == t {
			d.table.release(held)
		}
	})
}

// turnAway refuses a ticket that has met a limit.
func (d *Dispatcher) turnAway(t *Ticket, decision placement.Decision, limit string) {
	const advice = ". Try again later, or end sandboxes that are no longer needed"
	switch known := d.hearing.knowledge; {
	case len(d.table.hosts) == 0:
		t.refuse(connect.CodeUnavailable, "no host is running, and "+limit+". Start a host agent, or read its log")
	case known < informed, known < sure && (decision.Impossible() || decision.Host != nil && decision.Compromise(t.Request)):
		t.refuse(connect.CodeUnavailable, "the scheduler has yet to hear from all hosts, and "+limit+". Try again shortly")
	case decision.Impossible():
		t.refuse(connect.CodeFailedPrecondition, decision.Explain(t.Request))
	case decision.Host != nil:
		t.refuse(connect.CodeResourceExhausted, "the tenant's earlier requests are still waiting for room, and "+limit+advice)
	default:
		t.refuse(connect.CodeResourceExhausted, d.table.index.Explain(t.Request)+", and "+limit+advice)
	}
}
