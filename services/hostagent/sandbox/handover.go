package sandbox

import (
	"slices"
	"time"
)

// HandOver refuses new sandboxes, and leaves the others for the next host agent to adopt. It gives a
// while to what that could not carry on with: a start, a call, a snapshot, or an end that the API has yet to record.
func (t *Table) HandOver(patience time.Duration) {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	for deadline := time.Now().Add(patience); slices.ContainsFunc(t.list(), (*Sandbox).unsettled) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
}

func (s *Sandbox) unsettled() bool {
	if !isClosed(s.started) {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ending != "" || s.calls > 0 || s.Hold.Brief && !s.table.Lease.Lapsed()
}
