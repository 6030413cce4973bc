package placement

import (
	"math/rand/v2"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
)

// Index holds the live hosts, on shelves by kind and stance. The zero value is
// empty. It is not safe for concurrent use, and its hosts change only through it.
type Index struct {
	// Random, if set, orders hosts that are equally busy, so that two schedulers do not claim the same empty one.
	Random *rand.Rand

	hosts   []*Host
	shelves map[scope][]*shelf
	warm    warmHosts

	// These are reused by each call.
	candidates []candidate
	losses     []Loss
}

// Change is what a heartbeat means for requests that wait.
type Change struct {
	// Gained is set if the host may fit a request that it did not fit before.
	Gained bool
	// Lost is set if a request that had reason to wait for it may have none now.
	Lost bool
}

// Hosts returns them in no order. The slice must not be changed.
func (x *Index) Hosts() []*Host { return x.hosts }

// Hear adds a host or brings it up to date. The reservations in claimed end at the same moment.
func (x *Index) Hear(h *Host, beat *hostv1.Heartbeat, claimed ...Reservation) Change {
	if x.shelves == nil {
		x.shelves, x.warm = map[scope][]*shelf{}, warmHosts{}
	}
	known := h.Live()
	for _, s := range h.seats {
		s.shelf.tree.fetchPath(s.at)
	}
	if !known {
		h.seats, h.pools = h.usual.seats[:0], append(h.usual.pools[:0], h.pools...)
		h.placeAmongOthers, x.hosts = len(x.hosts), append(x.hosts, h)
		if x.Random != nil {
			h.tiebreak = uint16(x.Random.Uint32())
		}
	}
	before, was, earlier, mostMemory := h.bounds(), h.filedAs, h.kind, h.mostMemory
	sameDigests := h.hasDigestsOf(beat.GetHost())
	for _, r := range claimed {
		r.count(-1)
	}
	h.read(beat)
	refitted := h.kind != earlier || !sameDigests
	if refitted {
		x.unseat(h)
	}
	after := x.file(h)
	return Change{
		Gained: !known || refitted || h.filedAs != was || after.exceeds(&before) || h.held.sandboxes > 0,
		Lost:   known && (refitted || h.mostMemory < mostMemory || h.cordoned && !was.cordoned || h.refusing && !was.refusing),
	}
}

// Remove takes a host out. Its reservations may still be released, and it may be heard again.
func (x *Index) Remove(h *Host) {
	x.unseat(h)
	for i := range h.pools {
		x.warm.unlist(&h.pools[i])
	}
	last := len(x.hosts) - 1
	moved := x.hosts[last]
	x.hosts[h.placeAmongOthers], moved.placeAmongOthers = moved, h.placeAmongOthers
	x.hosts[last], x.hosts = nil, x.hosts[:last]
}

// Live reports whether the host is in an index.
func (h *Host) Live() bool { return len(h.seats) > 0 }

// Reservation is room that a request was given, and that its host has yet to report.
type Reservation struct {
	Host *Host
	load load
	// pool is that of the warm sandbox, if it was given one.
	pool         poolKey
	strict, warm bool
}

func (r Reservation) count(sign int32) {
	h := r.Host
	h.reserved.add(r.load, int64(sign))
	if r.strict {
		h.strict += sign
	}
	if r.warm {
		h.pool(r.pool).promised += sign
	}
}

// Reserve counts a request against the host that won it.
func (x *Index) Reserve(request *Request, d Decision) Reservation {
	h, r := d.Host, Reservation{d.Host, loadOf(request), hashPool(request.GetPoolKey()), request.GetDedicated(), d.Warm}
	if r.count(+1); r.strict {
		h.claimant = request.GetTenant()
	}
	x.seat(h)
	if d.Warm {
		x.warm.list(h, h.pool(r.pool))
	}
	return r
}

// Release undoes [Index.Reserve].
func (x *Index) Release(r Reservation) {
	if r.count(-1); r.Host.Live() {
		x.file(r.Host)
	}
}

// Hold keeps room for a request on a host, as that becomes free. With nil it ends that.
func (x *Index) Hold(h *Host, request *Request) {
	if h.held = (load{}); request != nil {
		h.held = loadOf(request)
	}
	if h.Live() {
		x.file(h)
	}
}

// file brings all that the index has of a host up to date, and returns its bounds.
func (x *Index) file(h *Host) bounds {
	x.warm.listAll(h)
	return x.seat(h)
}

// seat puts a host on the shelves that it now belongs on, and returns its bounds.
func (x *Index) seat(h *Host) bounds {
	leaf, now := h.bounds(), h.stance()
	if h.Live() && now == h.filedAs {
		// Where it has only lost room, the shelves for digests are left too hopeful. That costs only the few requests that search them.
		seats := h.seats
		if earlier := &seats[0].shelf.tree[0][seats[0].at]; !leaf.exceeds(earlier) && leaf[byMostMemory] == earlier[byMostMemory] {
			seats = seats[:1+oneIf(now.owned())]
		}
		for _, s := range seats {
			s.shelf.tree.set(s.at, &leaf)
		}
		return leaf
	}
	x.unseat(h)
	h.filedAs = now
	digests := append([]string{""}, h.digests...)
	for i, digest := range digests {
		if slices.Contains(digests[:i], digest) {
			continue
		}
		s := x.shelfFor(scope{digest: digest}, h, now.public(h.kind.tenancy))
		if s.add(h, &leaf); i > 0 {
			h.digests[i-1] = s.scope.digest // One copy of its bytes stays in the cache.
		}
		if now.owned() {
			x.shelfFor(scope{digest, now.tenant}, h, stance{state: now.state, tenant: now.tenant, refusing: now.refusing}).add(h, &leaf)
		}
	}
	return leaf
}

func (x *Index) shelfFor(in scope, h *Host, as stance) *shelf {
	for _, s := range x.shelves[in] {
		if s.standIn.kind.key == h.kind.key {
			if in == (scope{}) {
				h.kind = s.standIn.kind
			}
			if s.standIn.filedAs == as {
				return s
			}
		}
	}
	s := newShelf(in, h.kind, as)
	x.shelves[in] = append(x.shelves[in], s)
	return s
}

func (x *Index) unseat(h *Host) {
	for _, seat := range h.seats {
		s := seat.shelf
		if s.remove(seat.at); len(s.hosts) > 0 {
			continue
		}
		if x.shelves[s.scope] = slices.DeleteFunc(x.shelves[s.scope], func(other *shelf) bool { return other == s }); len(x.shelves[s.scope]) == 0 {
			delete(x.shelves, s.scope)
		}
	}
	clear(h.seats)
	h.seats = h.seats[:0]
}
