package simulator

import (
	"strconv"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/services/scheduler/dispatch"
	"github.com/glovebox-dev/glovebox/services/scheduler/placement"
)

// meanLife is that of a sandbox. Each is as likely to end at one moment as at another.
const meanLife = 2 * time.Minute

// These follow the API.
const (
	maxAttempts = 4
	newsTime    = 125 * time.Millisecond
)

// demand is how much the tenants want.
type demand struct {
	// load moves towards goal by step at each tick. Both are shares of the capacity.
	load, goal, step float64
	// pending is the memory of the requests that have neither started nor failed.
	pending int64
	// ending is the part of a sandbox that is due to end.
	ending float64
	serial int
}

// order is a request, through all of its attempts.
type order struct {
	request    *placement.Request
	attempts   int
	impossible bool
}

type answer struct {
	*order
	ticket *dispatch.Ticket
}

// Aim has tenants' demand move steadily, over some time, to a share of the capacity. What is over 1 can only wait.
func (s *Simulation) Aim(load float64, over time.Duration) {
	s.demand.goal, s.demand.step = load, (load-s.demand.load)/float64(over/tick)
}

func (s *Simulation) endSandboxes() {
	for s.demand.ending += float64(len(s.sandboxes)) * float64(tick) / float64(meanLife); s.demand.ending >= 1; s.demand.ending-- {
		s.end(s.random.IntN(len(s.sandboxes)))
	}
}

func (s *Simulation) makeRequests() {
	d := &s.demand
	if d.load += d.step; d.step > 0 == (d.load > d.goal) {
		d.load, d.step = d.goal, 0
	}
	// Tenants that are refused do not come back at once. So a tick has no more requests than the rise and the churn call for, with some to spare.
	most := len(s.hosts)/50 + int(max(d.step, 0)*float64(s.capacity)/1500)
	for ; most > 0 && float64(s.committed+d.pending) < d.load*float64(s.capacity); most-- {
		o := s.newOrder()
		if d.pending += int64(o.request.MemoryMib); o.impossible {
			s.Impossible++
		} else {
			s.Requests++
		}
		s.submit(o)
	}
}

func (s *Simulation) newOrder() *order {
	random, hundreds := s.random, len(s.hosts)/100
	r := &placement.Request{
		// Of each twenty tenants, the first asks for about a fifth.
		Tenant:    "tenant-" + strconv.Itoa(random.IntN(hundreds)*tenants+random.IntN(1+random.IntN(tenants))),
		Isolation: draw(random, isolations), Template: draw(random, templates), MemoryMib: draw(random, memories), DiskMib: draw(random, disks),
	}
	o, shape := &order{request: r}, r.Template
	switch luck := random.IntN(1000); {
	case luck < strictPerMille:
		r.Tenant, r.Dedicated, r.Isolation = "strict-"+strconv.Itoa(random.IntN(hundreds*strictTenants)), true, "microvm"
		r.MemoryMib, r.DiskMib = min(r.MemoryMib, strictMemory), min(r.DiskMib, strictMemory)
	case luck < strictPerMille+10*resumePercent:
		// Hosts 1 to 3 have the three images. A host with its own build is a fleet of one, which is full long before this one.
		r.Template, r.SnapshotFormat, r.TemplateDigest = "", formatOf(r.Isolation), s.hosts[1+random.IntN(3)].setup.Templates[0].Digest
	case luck >= 1000-impossiblePerMille:
		if o.impossible = true; luck%2 == 0 {
			r.Template = "unheard-of"
		} else {
			r.DiskMib = 1 << 30
		}
	}
	if r.MilliCpus = max(r.MemoryMib/2048, 1) * 1000; r.DiskMib == 0 && r.SnapshotFormat == "" {
		if r.Template == "" {
			shape = r.Tenant
		}
		r.PoolKey = (shape + r.Isolation + strconv.Itoa(int(r.MemoryMib)) + "--------------------------------")[:32] // As long as a hash.
	}
	return o
}

func (s *Simulation) submit(o *order) {
	s.demand.serial++
	o.attempts++
	o.request.SandboxId = "sbx_0000000000000000" + strconv.Itoa(1e9+s.demand.serial)
	to, answered := s.schedulers[s.random.IntN(len(s.schedulers))], func(t *dispatch.Ticket) { s.answered = append(s.answered, answer{o, t}) }
	var t *dispatch.Ticket
	s.call(func() (Call, int) {
		switch t = to.Submit(o.request, answered); {
		case t.Response != nil:
			return Placing, 1
		case t.Err == nil:
			return Queueing, 1
		case o.impossible:
			return Explaining, 1
		}
		return Refusing, 1
	})
	if t.Response != nil || t.Err != nil {
		return
	}
	s.Waited++
	s.noteUse(&s.FirstWait)
	s.after(s.maxWait, func() {
		if t.Response == nil && t.Err == nil {
			s.call(func() (Call, int) {
				to.Expire(t)
				return Refusing, 1
			})
		}
	})
}

// call times one call of a scheduler, and then acts on what that answered.
func (s *Simulation) call(do func() (Call, int)) {
	s.Meter.time(do)
	for _, a := range s.answered {
		if a.ticket.Err != nil {
			s.fail(a.order, connect.CodeOf(a.ticket.Err) == connect.CodeFailedPrecondition)
			continue
		}
		if s.Meter != nil {
			s.Meter.Placed++
		}
		s.after(10*time.Millisecond+s.upTo(20*time.Millisecond), func() { s.deliver(a.order, s.byID[a.ticket.Response.HostId]) })
	}
	s.answered = s.answered[:0]
}

func (s *Simulation) deliver(o *order, h *host) {
	if o.impossible || !h.suits(o.request) {
		s.Mistakes++
	}
	if s.start(h, o.request) {
		s.demand.pending -= int64(o.request.MemoryMib)
	} else if s.TurnedBack++; o.attempts == maxAttempts {
		s.fail(o, false)
	} else {
		o.request = proto.CloneOf(o.request) // The scheduler still holds the first.
		s.after(time.Duration(o.attempts)*newsTime, func() { s.submit(o) })
	}
}

func (s *Simulation) fail(o *order, asImpossible bool) {
	if s.demand.pending -= int64(o.request.MemoryMib); asImpossible != o.impossible {
		s.Mistakes++
	} else if !o.impossible {
		s.Refused++
		s.noteUse(&s.FirstRefusal)
	}
}
