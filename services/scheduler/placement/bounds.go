package placement

import (
	"math"
	"math/bits"
)

// bounds holds, for each measure, the most that any of some hosts has. It fills one line of the processor's cache.
type bounds [measures]uint32

type measure uint8

const (
	// byIdleness grows as the committed share of memory shrinks.
	byIdleness measure = iota
	byMostMemory
	// byLeastMemory is the complement of byMostMemory, so its bound gives the smallest host.
	byLeastMemory
	byMostDisk
	byFreeDisk
	byFreeMemory
	bySlot
	// The rest are amounts of memory, by [amount]. byRoom is what can be committed, whatever else is lacking.
	byRoom
	// bySpare is the same for a host that holds none for a waiting request, and then at least 1.
	bySpare
	// byOffer+step is the largest sandbox that can start now with a disk of that step. The steps
	// keep a search out of a part of the fleet in which some hosts have memory and others disk.
	byOffer

	diskSteps = 7
	measures  = byOffer + diskSteps
)

// amount tells no room at all from room for 0 MiB.
func amount(mib int64) uint32 { return uint32(min(max(mib+1, 0), math.MaxUint32)) }

// diskStep rises at 256 MiB, and then at each fourfold.
func diskStep(mib uint32) measure { return measure(min((bits.Len32(mib>>8)+1)/2, diskSteps-1)) }

func (h *Host) bounds() (b bounds) {
	room, disk := amount(h.Room()), uint32(max(h.diskRoom(), 0))
	b[byMostMemory], b[byLeastMemory], b[byMostDisk], b[byFreeDisk], b[byRoom] = h.mostMemory, ^h.mostMemory, h.mostDisk, disk, room
	b[byFreeMemory], b[bySlot] = uint32(oneIf(h.hasFreeMemory)), uint32(oneIf(h.hasSlot()))
	if h.held.sandboxes == 0 {
		b[bySpare] = max(room, 1)
	}
	if h.hasFreeMemory && h.hasSlot() && room > 0 {
		b[byIdleness] = uint32((1-h.share(0))*math.MaxUint16)<<16 | uint32(h.tiebreak)
		for step := range diskStep(disk) + 1 {
			b[byOffer+step] = min(room, amount(int64(h.mostMemory)))
		}
	}
	return b
}

// exceeds reports whether b offers anything that earlier did not.
func (b *bounds) exceeds(earlier *bounds) bool {
	for m := range measures {
		if b[m] > earlier[m] && m != byIdleness && m != byLeastMemory {
			return true
		}
	}
	return false
}

// search asks for the host that has the most of one measure, among those with enough of some others.
type search struct {
	most  measure
	needs [4]need
}

type need struct {
	measure measure
	least   uint32
}

func (s *search) admits(b *bounds) bool {
	for _, n := range &s.needs {
		if b[n.measure] < n.least {
			return false
		}
	}
	return true
}

func searchToStart(r *Request) search {
	return search{byIdleness, [4]need{{byOffer + diskStep(r.GetDiskMib()), amount(int64(r.GetMemoryMib()))}, {byFreeDisk, r.GetDiskMib()}}}
}

func searchToHold(r *Request, freeDisk uint32) search {
	return search{bySpare, [4]need{{bySpare, 1}, {byMostMemory, r.GetMemoryMib()}, {byMostDisk, r.GetDiskMib()}, {byFreeDisk, freeDisk}}}
}
