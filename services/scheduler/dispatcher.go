package scheduler

import (
	"container/list"
	"errors"
	"fmt"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1"
	"github.com/glovebox-dev/glovebox/services/scheduler/placement"
)

// ticket is one request. Its outcome may be read once answered is closed.
type ticket struct {
	request  *placement.Request
	queued   *list.Element
	answered chan struct{}
	response *schedulerv1.PlaceResponse
	err      error
}

func (t *ticket) refuse(code connect.Code, message string) {
	t.err = connect.NewError(code, errors.New(message))
	close(t.answered)
}

// dispatcher matches tickets with hosts. Its methods do no I/O and never wait.
// Between calls no tenant's first ticket fits, so a newcomer that does fit takes nobody's place.
type dispatcher struct {
	maxQueue int
	maxWait  time.Duration
	now      func() time.Time

	mu     sync.Mutex
	table  hostTable
	queues queues
	// settled is false while the first roll call is being answered. Until
	// then, the host that a request needs may just not have been heard yet.
	settled bool
}

func newDispatcher(maxQueue int, maxWait time.Duration, now func() time.Time) *dispatcher {
	return &dispatcher{
		maxQueue: maxQueue,
		maxWait:  maxWait,
		now:      now,
		table:    hostTable{hosts: map[string]*host{}, bySandbox: map[string]*list.Element{}},
		queues:   queues{byTenant: map[string]*list.Element{}},
	}
}

// change applies an event, then serves whatever it lets through.
func (d *dispatcher) change(apply func(now time.Time)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := d.now()
	apply(now)
	d.table.advance(now)
	d.serve(now)
}

func (d *dispatcher) serve(now time.Time) {
	d.queues.serve(func(t *ticket) bool { return d.answer(t, placement.Place(d.table.live, t.request), now) })
}

// answer gives t its outcome, unless the decision is to wait.
func (d *dispatcher) answer(t *ticket, decision placement.Decision, now time.Time) bool {
	switch {
	case decision.Host != nil:
		d.table.reserve(t.request, decision, now)
		t.response = &schedulerv1.PlaceResponse{HostId: decision.Host.Beat.GetHost().GetId(), Address: decision.Host.Beat.GetAddress(), Emulated: decision.Emulated}
		close(t.answered)
	case decision.Impossible() && d.settled:
		t.refuse(connect.CodeFailedPrecondition, decision.Explain(t.request))
	default:
		return false
	}
	return true
}

func (d *dispatcher) hear(beat *hostv1.Heartbeat) {
	d.change(func(now time.Time) { d.table.hear(beat, now) })
}

func (d *dispatcher) settle() { d.change(func(time.Time) { d.settled = true }) }

// submit returns a ticket that is either answered or queued.
func (d *dispatcher) submit(request *placement.Request) *ticket {
	t := &ticket{request: request, answered: make(chan struct{})}
	d.mu.Lock()
	defer d.mu.Unlock()
	now := d.now()
	// A sandbox is placed again when its host refused it, so that room is not needed.
	retried := d.table.release(request.GetSandboxId())
	if expired := d.table.advance(now); expired || retried {
		d.serve(now)
	}

	ahead := d.queues.length(request.GetTenant())
	decision := placement.Place(d.table.live, request)
	switch {
	case (ahead == 0 || decision.Impossible()) && d.answer(t, decision, now):
	case ahead < d.maxQueue:
		d.queues.push(t)
	default:
		d.turnAway(t, fmt.Sprintf("the tenant's queue is at its limit of %d waiting requests", d.maxQueue))
	}
	return t
}

// expire answers a ticket that has waited for maxWait, unless it was answered meanwhile.
func (d *dispatcher) expire(t *ticket) {
	d.change(func(now time.Time) {
		if t.queued != nil {
			d.queues.remove(t)
			d.table.advance(now)
			d.turnAway(t, fmt.Sprintf("the request waited for the limit of %v", d.maxWait))
		}
	})
}

// withdraw forgets a ticket whose caller is gone, and frees any room that it was just given.
func (d *dispatcher) withdraw(t *ticket) {
	d.change(func(time.Time) {
		if t.queued != nil {
			d.queues.remove(t)
		} else if held := d.table.bySandbox[t.request.GetSandboxId()]; held != nil && held.Value.(*reservation).request == t.request {
			d.table.release(t.request.GetSandboxId())
		}
	})
}

// turnAway refuses a ticket that has met a limit.
func (d *dispatcher) turnAway(t *ticket, limit string) {
	const advice = ". Try again later, or end sandboxes that are no longer needed"
	switch decision := placement.Place(d.table.live, t.request); {
	case len(d.table.live) == 0:
		t.refuse(connect.CodeUnavailable, "no host is running, and "+limit+". Start a host agent, or read its log")
	case decision.Impossible():
		t.refuse(connect.CodeFailedPrecondition, decision.Explain(t.request))
	case decision.Host != nil:
		t.refuse(connect.CodeResourceExhausted, "the tenant's earlier requests are still waiting for room, and "+limit+advice)
	default:
		t.refuse(connect.CodeResourceExhausted, decision.Explain(t.request)+", and "+limit+advice)
	}
}
