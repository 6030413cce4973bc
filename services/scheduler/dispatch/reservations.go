package dispatch

import (
	"hash/maphash"
	"maps"
	"time"

	"github.com/glovebox-dev/glovebox/services/scheduler/placement"
)

// reservationLife is how long room is held for a sandbox that its host does not report.
const reservationLife = 5 * time.Second

// sandboxKey is a hash of a sandbox's id. A collision would end a reservation early, and hosts have the last word.
type sandboxKey uint64

var sandboxSeed = maphash.MakeSeed()

func keyOf(sandbox string) sandboxKey { return sandboxKey(maphash.String(sandboxSeed, sandbox)) }

type reservation struct {
	placement.Reservation
	ticket *Ticket
	key    sandboxKey
	made   time.Time
	byAge  link[reservation]
}

// reservations holds the room that was given and is not yet reported.
type reservations struct {
	bySandbox map[sandboxKey]*reservation
	byAge     chain[reservation]
	// most is how many bySandbox has held.
	most int
}

func (rs *reservations) add(r *reservation) {
	rs.bySandbox[r.key] = r
	rs.byAge.pushBack(&r.byAge, r)
	rs.most = max(rs.most, len(rs.bySandbox))
}

func (rs *reservations) remove(r *reservation) {
	rs.byAge.remove(&r.byAge)
	delete(rs.bySandbox, r.key)
	// A map never shrinks, and one that a burst has grown would miss the cache for ever after.
	if rs.most > 1024 && len(rs.bySandbox) < rs.most/4 {
		smaller := make(map[sandboxKey]*reservation, len(rs.bySandbox))
		maps.Copy(smaller, rs.bySandbox)
		rs.bySandbox, rs.most = smaller, len(smaller)
	}
}
