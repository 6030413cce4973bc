package placement

import (
	"cmp"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/prefetch"
)

// warmSample is how many hosts with a warm sandbox one placement compares.
const warmSample = 4

// warmHosts lists, for each pool's key, the hosts that have a sandbox ready and room for it.
type warmHosts map[poolKey]*warmList

type warmList struct {
	hosts []*Host
	// next is where the next sample begins, so that all get their turn.
	next int
}

// list brings one pool's entry up to date.
func (w warmHosts) list(h *Host, p *pool) {
	switch wanted := p.ready > p.promised && !h.cordoned && !h.refusing && h.Room() >= int64(p.memory); {
	case wanted && p.listed == 0:
		list := w[p.key]
		if list == nil {
			list = new(warmList)
			w[p.key] = list
		}
		list.hosts = append(list.hosts, h)
		p.listed = int32(len(list.hosts))
	case !wanted:
		w.unlist(p)
	}
}

func (w warmHosts) unlist(p *pool) {
	if p.listed == 0 {
		return
	}
	list := w[p.key]
	last := len(list.hosts) - 1
	moved := list.hosts[last]
	list.hosts[p.listed-1], moved.pool(p.key).listed = moved, p.listed
	list.hosts[last], list.hosts, p.listed = nil, list.hosts[:last], 0
	if last == 0 {
		delete(w, p.key)
	}
}

func (w warmHosts) listAll(h *Host) {
	for i := range h.pools {
		w.list(h, &h.pools[i])
	}
	h.pools = slices.DeleteFunc(h.pools, func(p pool) bool { return p.ready == 0 && p.promised == 0 })
}

// fetchSample is for the hosts that [warmList.improve] will look at.
func (list *warmList) fetchSample() {
	if list == nil {
		return
	}
	for i := range min(warmSample, len(list.hosts)) {
		prefetch.Value(&list.hosts[(list.next+1+i)%len(list.hosts)].outlook)
	}
}

// improve returns the least busy of a sample of the warm hosts that stand as well as another, or else that other.
func (list *warmList) improve(other *Host, standing standing, r *Request) *Host {
	if list == nil {
		return other
	}
	var best *Host
	for range min(warmSample, len(list.hosts)) {
		list.next = (list.next + 1) % len(list.hosts)
		if h := list.hosts[list.next]; (best == nil || h.share(r.GetMemoryMib()) < best.share(r.GetMemoryMib())) && h.Fits(r) && h.standing(r) == standing {
			best = h
		}
	}
	return cmp.Or(best, other)
}
