package placement

import (
	"hash/maphash"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// Host is a live host: its last heartbeat, and what was promised on it since. It copies what it needs of the
// heartbeat, because in a large fleet each pointer that a placement follows is a miss of the processor's cache.
// The zero value is ready for [Index.Hear].
type Host struct {
	outlook
	ID, Address      string
	pools            []pool
	digests          []string
	seats            []seat
	filedAs          stance
	placeAmongOthers int
	// The three slices begin in here, so that one fetch brings all of a usual host.
	usual struct {
		seats   [4]seat
		digests [3]string
		pools   [16]pool
	}
}

// outlook is the part of a host that tells whether a request fits it, and how well.
type outlook struct {
	kind *kind
	figures
	// reserved was placed here, and is not yet in the figures. held is kept free for a request that waits.
	reserved, held load
	// strict counts the reserved sandboxes that need a dedicated host, and claimant is the tenant of the latest.
	strict int32
	// tiebreak orders hosts that are equally busy.
	tiebreak      uint16
	claimant      string
	state, tenant string
}

type figures struct {
	capacity, committed, mostMemory uint32
	sandboxes, freeSlots            uint32
	// mostDisk is the most free disk that it ever reported. A heartbeat has
	// no total, so this tells a disk that is busy from one that is too small.
	freeDisk, mostDisk                uint32
	hasFreeMemory, cordoned, refusing bool
}

// load is what some sandboxes take of a host.
type load struct{ sandboxes, memory, disk int64 }

func loadOf(r *Request) load { return load{1, int64(r.GetMemoryMib()), int64(r.GetDiskMib())} }

func (l *load) add(other load, sign int64) {
	l.sandboxes += sign * other.sandboxes
	l.memory += sign * other.memory
	l.disk += sign * other.disk
}

type pool struct {
	key             poolKey
	memory          uint32
	ready, promised int32
	// listed is its host's place in the index's list for the key, counted from 1.
	listed int32
}

// poolKey is a hash. A collision would cost a cold start.
type poolKey uint64

var poolSeed = maphash.MakeSeed()

func hashPool(key string) poolKey { return poolKey(maphash.String(poolSeed, key)) }

// read takes in a heartbeat. A pool that is gone stays, empty, for the index to drop.
func (h *Host) read(beat *hostv1.Heartbeat) {
	host := beat.GetHost()
	if !h.kind.describes(host) {
		h.kind = kindOf(host)
	}
	if !h.hasDigestsOf(host) {
		h.digests = h.usual.digests[:0]
		for _, template := range host.GetTemplates() {
			h.digests = append(h.digests, template.GetDigest())
		}
	}
	h.ID, h.Address = host.GetId(), beat.GetAddress()
	h.state, h.tenant = stateOf(host.GetDedication()), host.GetDedication().GetTenant()
	h.figures = figures{
		capacity: host.GetCapacityMib(), committed: host.GetCommittedMib(), mostMemory: min(beat.GetMemoryMib(), host.GetCapacityMib()),
		sandboxes: host.GetSandboxes(), freeSlots: beat.GetFreeSlots(),
		freeDisk: beat.GetFreeDiskMib(), mostDisk: max(h.mostDisk, beat.GetFreeDiskMib()),
		hasFreeMemory: host.GetFreeMib() > 0, cordoned: beat.GetCordon().GetOn(), refusing: beat.GetRefusing(),
	}
	for i := range h.pools {
		h.pools[i].ready = 0
	}
	for _, reported := range host.GetPools() {
		key := hashPool(reported.GetKey())
		p := h.pool(key)
		if p == nil {
			h.pools = append(h.pools, pool{key: key})
			p = &h.pools[len(h.pools)-1]
		}
		p.ready, p.memory = int32(min(reported.GetReady(), 1<<30)), reported.GetMemoryMib()
	}
}

func (h *Host) hasDigestsOf(host *gloveboxv1.Host) bool {
	return slices.EqualFunc(h.digests, host.GetTemplates(), func(digest string, t *gloveboxv1.Template) bool { return digest == t.GetDigest() })
}

var states = []string{fleet.Shared, fleet.Dedicated, fleet.Vacant, fleet.Wiping, fleet.Draining}

// stateOf is empty for a state of a later release.
func stateOf(dedication *gloveboxv1.Dedication) string {
	if dedication == nil {
		return fleet.Shared
	} else if i := slices.Index(states, dedication.GetState()); i >= 0 {
		return states[i]
	}
	return ""
}

func (h *Host) pool(key poolKey) *pool {
	for i := range h.pools {
		if h.pools[i].key == key {
			return &h.pools[i]
		}
	}
	return nil
}

func (h *Host) isWarm(r *Request) bool {
	p := h.pool(hashPool(r.GetPoolKey()))
	return p != nil && p.ready > p.promised
}

func (h *Host) emulates(r *Request) bool { return h.kind.runtime(r).emulated }

// Room is the memory that the host can still commit. It may be negative.
func (h *Host) Room() int64 {
	return int64(h.capacity) - int64(h.committed) - h.reserved.memory - h.held.memory
}

// Committed is the memory of its sandboxes, by its last heartbeat.
func (h *Host) Committed() int64 { return int64(h.committed) }

func (h *Host) diskRoom() int64 { return int64(h.freeDisk) - h.reserved.disk - h.held.disk }

func (h *Host) hasSlot() bool { return h.reserved.sandboxes+h.held.sandboxes < int64(h.freeSlots) }

// share is how much of its capacity is committed once it has taken so much more.
func (h *Host) share(memory uint32) float64 {
	return float64(int64(h.committed)+h.reserved.memory+int64(memory)) / float64(max(h.capacity, 1))
}

// Digests are those of its templates. The slice must not be changed.
func (h *Host) Digests() []string { return h.digests }
