package placement

import "github.com/glovebox-dev/glovebox/internal/prefetch"

const fanOut = 4

// tree has a leaf for each host of a shelf, and above every few nodes their common bounds.
// Level 0 is the leaves, and the last level is the root alone.
type tree [][]bounds

func (t tree) root() *bounds { return &t[len(t)-1][0] }

func (t tree) children(level, i int) []bounds {
	below := t[level-1]
	return below[i*fanOut : min((i+1)*fanOut, len(below))]
}

// fetchPath is for a leaf that is about to be set. The levels near the root are always in the cache.
func (t tree) fetchPath(i int) {
	for level := 1; level < len(t)-3; level++ {
		i /= fanOut
		prefetch.Slice(t.children(level, i))
	}
}

// merge brings a node up to date with its children, and reports whether that changed it.
func (t tree) merge(level, i int) bool {
	children := t.children(level, i)
	merged := children[0]
	for c := 1; c < len(children); c++ {
		for m, value := range &children[c] {
			merged[m] = max(merged[m], value)
		}
	}
	changed := t[level][i] != merged
	t[level][i] = merged
	return changed
}

// set reports whether the leaf was different.
func (t tree) set(i int, leaf *bounds) bool {
	if t[0][i] == *leaf {
		return false
	}
	t[0][i] = *leaf
	for level := 1; level < len(t); level++ {
		if i /= fanOut; !t.merge(level, i) {
			break
		}
	}
	return true
}

// resize adds an empty leaf or drops the last. At least one must be left.
func (t *tree) resize(leaves int) {
	for level, size := 0, leaves; ; level, size = level+1, (size+fanOut-1)/fanOut {
		if level == len(*t) {
			*t = append(*t, nil)
		}
		(*t)[level] = (*t)[level][:min(size, len((*t)[level]))]
		if len((*t)[level]) < size {
			(*t)[level] = append((*t)[level], bounds{})
		}
		if level > 0 {
			t.merge(level, size-1)
		}
		if size == 1 {
			*t = (*t)[:level+1]
			return
		}
	}
}

// find returns a leaf that the search admits, or -1 if there is none. It goes where the most is first, and
// takes what it finds there. So the leaf has the most of all, unless the one that does is not admitted.
func (t tree) find(s *search) int {
	if !s.admits(t.root()) {
		return -1
	}
	return t.findBelow(len(t)-1, 0, s)
}

func (t tree) findBelow(level, i int, s *search) int {
	if level == 0 {
		return i
	}
	children := t.children(level, i)
	prefetch.Slice(children)
	for tried := 0; ; {
		best := -1
		for c := range children {
			if tried&(1<<c) == 0 && (best < 0 || children[c][s.most] > children[best][s.most]) && s.admits(&children[c]) {
				best = c
			}
		}
		if best < 0 {
			return -1
		}
		if leaf := t.findBelow(level-1, i*fanOut+best, s); leaf >= 0 {
			return leaf
		}
		tried |= 1 << best
	}
}

// mostDisk is the largest disk among the hosts below a node that have so much memory, if it is more than known.
func (t tree) mostDisk(level, i int, memory, known uint32) uint32 {
	switch b := &t[level][i]; {
	case b[byMostMemory] < memory || b[byMostDisk] <= known:
		return known
	case ^b[byLeastMemory] >= memory:
		return b[byMostDisk]
	}
	for c := range t.children(level, i) {
		known = t.mostDisk(level-1, i*fanOut+c, memory, known)
	}
	return known
}
