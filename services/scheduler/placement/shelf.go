package placement

import "slices"

// shelf holds hosts of one kind and one stance, which differ only in their figures.
type shelf struct {
	// standIn has the best figures of them all. What rules it out rules out each of them.
	standIn Host
	scope   scope
	hosts   []*Host
	tree    tree
}

// scope names the shelves that some requests see: those for a template's digest, those of a host's owner, or both.
// Every host is on one shelf of the zero scope.
type scope struct{ digest, tenant string }

// seat is a host's place on a shelf.
type seat struct {
	shelf *shelf
	at    int
}

func newShelf(in scope, k *kind, s stance) *shelf {
	return &shelf{scope: in, standIn: Host{
		digests: []string{in.digest}, filedAs: s,
		outlook: outlook{
			kind: k, state: s.state, tenant: s.tenant,
			figures: figures{sandboxes: uint32(oneIf(!s.empty)), cordoned: s.cordoned, refusing: s.refusing},
		},
	}}
}

func (s *shelf) add(h *Host, leaf *bounds) {
	h.seats, s.hosts = append(h.seats, seat{s, len(s.hosts)}), append(s.hosts, h)
	s.tree.resize(len(s.hosts))
	s.tree.set(len(s.hosts)-1, leaf)
}

// remove leaves the seats of the host that goes to its caller.
func (s *shelf) remove(at int) {
	last := len(s.hosts) - 1
	if moved := s.hosts[last]; at != last {
		moved.seats[slices.Index(moved.seats, seat{s, last})].at = at
		s.hosts[at] = moved
		s.tree.set(at, &s.tree[0][last])
	}
	s.hosts[last], s.hosts = nil, s.hosts[:last]
	if last > 0 {
		s.tree.resize(last)
	}
}

// open reports whether its hosts take anybody's sandboxes.
func (s *shelf) open() bool { return s.standIn.state != "" }

// filter is [filter] for the stand-in. A reason up to BeingDrained is exactly that of the host that comes closest.
func (s *shelf) filter(r *Request) (Reason, bool) {
	root, h := s.tree.root(), &s.standIn
	h.mostMemory, h.mostDisk, h.freeDisk = root[byMostMemory], root[byMostDisk], root[byFreeDisk]
	h.capacity, h.committed = root[byRoom], 1
	h.hasFreeMemory, h.freeSlots = root[byFreeMemory] > 0, root[bySlot]
	if r.GetDiskMib() > 0 {
		h.mostDisk = s.tree.mostDisk(len(s.tree)-1, 0, r.GetMemoryMib(), 0)
	}
	return filter(h, r)
}

// find returns a host that the search admits, if there is one. It mends the leaves that it finds too hopeful.
func (s *shelf) find(wanted *search) *Host {
	for {
		at := s.tree.find(wanted)
		if at < 0 {
			return nil
		}
		if s.scope.digest == "" {
			return s.hosts[at]
		} else if leaf := s.hosts[at].bounds(); !s.tree.set(at, &leaf) {
			return s.hosts[at]
		}
	}
}
