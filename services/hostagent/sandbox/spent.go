package sandbox

import "time"

// spentFor is the least time that a spent id is remembered. It outlasts any retry of a start.
const spentFor = 2 * time.Minute

// spentIDs are sandboxes and runs that must not start, again or at all. The caller locks.
type spentIDs struct {
	current, previous map[string]struct{}
	since             time.Time
}

func (s *spentIDs) add(ids ...string) {
	if time.Since(s.since) > spentFor {
		s.current, s.previous, s.since = map[string]struct{}{}, s.current, time.Now()
	}
	for _, id := range ids {
		if id != "" {
			s.current[id] = struct{}{}
		}
	}
}

func (s *spentIDs) has(id string) bool {
	_, now := s.current[id]
	_, before := s.previous[id]
	return now || before
}

func (t *Table) spend(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spent.add(id)
}

func (t *Table) isSpent(id string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.spent.has(id)
}
