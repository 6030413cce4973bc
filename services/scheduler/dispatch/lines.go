package dispatch

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/prefetch"
	"github.com/glovebox-dev/glovebox/services/scheduler/placement"
)

// line holds the queues whose first requests ask the same of a shared host. What
// does not fit the first fits none, so a host that gains room is tried on that alone.
type line struct {
	// firstTurn is the turn of the first queue, and request the need as a request. Both save a look at that queue.
	firstTurn uint64
	request   placement.Request
	need      need
	places    []place // a heap, by turn
}

// place is a queue's in a line. It repeats what leads to the queue's first request, so that all can be fetched at once.
type place struct {
	turn    uint64
	queue   *queue
	ticket  *Ticket
	request *placement.Request
}

type need struct {
	group                       group
	isolation, template, format string
	cpus, memory, disk          uint32
	// tenant is set for a strict request, since hosts judge those by whose they are.
	tenant string
}

// group sets apart the lines that most hosts need not look at.
type group struct {
	digest string
	strict bool
	// draining is set for strict requests of a tenant that a host is being emptied for. They wait for that, or for an empty one.
	draining bool
}

func needOf(r *placement.Request, draining bool) need {
	n := need{
		group: group{r.GetTemplateDigest(), r.GetDedicated(), draining}, isolation: r.GetIsolation(), template: r.GetTemplate(), format: r.GetSnapshotFormat(),
		cpus: r.GetMilliCpus(), memory: r.GetMemoryMib(), disk: r.GetDiskMib(),
	}
	if r.GetDedicated() {
		n.tenant = r.GetTenant()
	}
	return n
}

func (l *line) Len() int           { return len(l.places) }
func (l *line) Less(i, j int) bool { return l.places[i].turn < l.places[j].turn }

func (l *line) Swap(i, j int) {
	l.places[i], l.places[j] = l.places[j], l.places[i]
	l.places[i].queue.inLine, l.places[j].queue.inLine = i, j
}

func (l *line) Push(item any) {
	q := item.(*queue)
	q.line, q.inLine, l.places = l, len(l.places), append(l.places, place{q.turn, q, q.first(), q.first().Request})
}

func (l *line) Pop() any {
	last := len(l.places) - 1
	q := l.places[last].queue
	q.line, l.places[last], l.places = nil, place{}, l.places[:last]
	return q
}

type lines struct {
	byNeed map[need]*line
	// byGroup has the lines that need the least memory first.
	byGroup map[group][]*line
}

func (ls *lines) join(q *queue, why placement.Decision) {
	n := needOf(q.first().Request, why.AwaitsDrain())
	l := ls.byNeed[n]
	if l == nil {
		l = &line{need: n, request: placement.Request{
			Tenant: n.tenant, Dedicated: n.group.strict, Isolation: n.isolation, Template: n.template, TemplateDigest: n.group.digest,
			SnapshotFormat: n.format, MilliCpus: n.cpus, MemoryMib: n.memory, DiskMib: n.disk,
		}}
		others := ls.byGroup[n.group]
		at, _ := slices.BinarySearchFunc(others, n.memory, func(other *line, memory uint32) int { return cmp.Compare(other.need.memory, memory) })
		ls.byNeed[n], ls.byGroup[n.group] = l, slices.Insert(others, at, l)
	}
	heap.Push(l, q)
	l.firstTurn = l.places[0].turn
}

func (ls *lines) leave(q *queue) {
	l := q.line
	if heap.Remove(l, q.inLine); l.Len() > 0 {
		l.firstTurn = l.places[0].turn
		return
	}
	delete(ls.byNeed, l.need)
	others := ls.byGroup[l.need.group]
	if at := slices.Index(others, l); len(others) > 1 {
		ls.byGroup[l.need.group] = slices.Delete(others, at, at+1)
	} else {
		delete(ls.byGroup, l.need.group)
	}
}

// next returns the first in turn, after some turn, of the queues that lead a line and fit a host.
func (ls *lines) next(h *placement.Host, after uint64) *queue {
	var next *line
	room := h.Room()
	empty, drainable := h.Claimable()
	look := func(in group) {
		for _, l := range ls.byGroup[in] {
			if int64(l.request.GetMemoryMib()) > room {
				return
			}
			if l.firstTurn > after && (next == nil || l.firstTurn < next.firstTurn) && h.Fits(&l.request) {
				next = l
			}
		}
	}
	lookFor := func(digest string) {
		if look(group{digest: digest}); empty || drainable {
			look(group{digest, true, false})
		}
		if empty {
			look(group{digest, true, true})
		}
	}
	lookFor("")
	for _, digest := range h.Digests() {
		lookFor(digest)
	}
	if next == nil {
		return nil
	}
	first := &next.places[0]
	prefetch.Value(first.queue)
	prefetch.Value(first.ticket)
	prefetch.Value(first.request)
	return first.queue
}
