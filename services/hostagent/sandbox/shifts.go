package sandbox

import (
	"slices"
	"time"
)

// Shifts is how many groups the meters are read in, so that a full host makes no burst that commands wait behind.
const Shifts = 10

// shiftSize is how far a shift fills before the next is begun, since each costs the ledger a commit.
const shiftSize = 100

// shifts counts the sandboxes in each. A sandbox keeps its own, so its readings stay evenly spaced.
type shifts [Shifts]int

func (s *shifts) join() int {
	shift := slices.IndexFunc(s[:], func(size int) bool { return size < shiftSize })
	if shift < 0 {
		shift = slices.Index(s[:], slices.Min(s[:]))
	}
	s[shift]++
	return shift
}

// ShiftReadings is [Table.Readings] for the sandboxes of one shift.
func (t *Table) ShiftReadings(shift int, atLeast time.Duration) [][]byte {
	return t.readMeters(slices.DeleteFunc(t.list(), func(s *Sandbox) bool { return s.shift != shift }), atLeast)
}
