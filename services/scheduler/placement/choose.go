package placement

import "github.com/glovebox-dev/glovebox/internal/prefetch"

// fewHosts is a fleet so small that looking at every host costs no more than searching it.
const fewHosts = 8

// candidate is a shelf that may have a host for a request.
type candidate struct {
	shelf    *shelf
	standing standing
}

// Place finds a host exactly when [Place] does, and one of the same standing. It may miss a
// warm one, or one that is less busy. The decision's losses last until the next call.
// Where the request can wait for room they may be too few to explain it: see [Index.Explain].
func (x *Index) Place(r *Request) Decision {
	if len(x.hosts) <= fewHosts {
		return Place(x.hosts, r)
	}
	return x.search(r)
}

// Explain is [Decision.Explain] for a request that has found no host.
func (x *Index) Explain(r *Request) string {
	if len(x.hosts) <= fewHosts {
		return Place(x.hosts, r).Explain(r)
	}
	return Decision{Losses: x.explain(x.seenBy(r), r, false)}.Explain(r)
}

func (x *Index) search(r *Request) (d Decision) {
	seen, wanted := x.seenBy(r), searchToStart(r)
	candidates := x.gather(seen, r, &wanted, func(s *shelf) bool {
		_, ruledOut := s.filter(r)
		return !ruledOut
	})
	if len(candidates) > 0 {
		d.Host = x.choose(candidates, r, &wanted)
	}
	if d.Host == nil || d.Host.refusing || d.Host.needsDraining(r) {
		d.Losses = x.explain(seen, r, d.Host == nil)
	}
	return d.conclude(r)
}

func (x *Index) choose(candidates []candidate, r *Request, wanted *search) *Host {
	warm := x.warm[hashPool(r.GetPoolKey())]
	warm.fetchSample()
	host, standing := best(candidates, wanted)
	if host == nil {
		return nil
	}
	prefetch.Value(host)
	host = warm.improve(host, standing, r)
	prefetch.Value(host)
	host.seats[0].shelf.tree.fetchPath(host.seats[0].at)
	return host
}

// HostToHold returns the host that is closest to fitting a request, of those that [Host.CanHold] it, or nil.
func (x *Index) HostToHold(r *Request) *Host {
	suits := func(s *shelf) bool {
		s.filter(r)
		return s.standIn.CanHold(r)
	}
	seen, wanted := x.seenBy(r), searchToHold(r, r.GetDiskMib())
	if h, _ := best(x.gather(seen, r, &wanted, suits), &wanted); h != nil || r.GetDiskMib() == 0 {
		return h
	}
	wanted = searchToHold(r, 0)
	h, _ := best(x.gather(seen, r, &wanted, suits), &wanted)
	return h
}

// seenBy returns the shelves that every tenant sees, and those of the request's own.
func (x *Index) seenBy(r *Request) (seen [2][]*shelf) {
	seen[0] = x.shelves[scope{digest: r.GetTemplateDigest()}]
	if r.GetTenant() != "" {
		seen[1] = x.shelves[scope{r.GetTemplateDigest(), r.GetTenant()}]
	}
	return seen
}

// gather returns the shelves that suit. They last until the next call.
func (x *Index) gather(seen [2][]*shelf, r *Request, wanted *search, suits func(*shelf) bool) []candidate {
	x.candidates = x.candidates[:0]
	for _, shelves := range seen {
		for _, s := range shelves {
			if s.open() && wanted.admits(s.tree.root()) && suits(s) {
				x.candidates = append(x.candidates, candidate{s, s.standIn.standing(r)})
			}
		}
	}
	return x.candidates
}

// best searches shelves, those of the best standing first.
func best(left []candidate, wanted *search) (*Host, standing) {
	for ; len(left) > 0; left = left[1:] {
		for i, c := range left {
			if order, _ := c.standing.compare(left[0].standing); order < 0 || order == 0 && c.shelf.tree.root()[wanted.most] > left[0].shelf.tree.root()[wanted.most] {
				left[0], left[i] = c, left[0]
			}
		}
		if h := left[0].shelf.find(wanted); h != nil {
			return h, left[0].standing
		}
	}
	return nil, standing{}
}

// explain gives a loss for each shelf. With brief, it stops at one that is worth waiting for.
func (x *Index) explain(seen [2][]*shelf, r *Request, brief bool) []Loss {
	x.losses = x.losses[:0]
	add := func(shelves []*shelf) {
		for _, s := range shelves {
			reason, ruledOut := s.filter(r)
			if !ruledOut { // Each of its hosts lacks something else.
				reason = MemoryCommitted
			}
			if x.losses = append(x.losses, Loss{&s.standIn, reason}); brief && reason > Cordoned {
				return
			}
		}
	}
	add(seen[0])
	add(seen[1])
	if r.GetTemplateDigest() != "" && (Decision{Losses: x.losses}).closest() < NoTemplateDigest {
		add(x.shelves[scope{}])
	}
	return x.losses
}
