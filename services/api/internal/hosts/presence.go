package hosts

import (
	"maps"
	"slices"
	"time"
)

// askedFor is how long a host's lease is followed after the last question about it.
const askedFor = time.Minute

// presence tells a host that is gone from a replica that cannot hear. A host with a lease is gone when
// the database says so. One without, which was started with no API to call, is judged by its heartbeats.
type presence struct {
	lease time.Duration
	last  map[string]lastWord
	// hearingSince and checkedAt bound the latest unbroken stretch in which NATS and the database answered.
	hearingSince, checkedAt time.Time
	reconnects              uint64
	asked                   map[string]time.Time
	// standings were read after checkedAt.
	standings map[string]standing
	renewals  map[string]renewal
}

// renewal is a lease's end by the database's clock, and when this replica first read that.
type renewal struct{ expires, seen time.Time }

type lastWord struct {
	at      time.Time
	leaving bool
}

type standing int

const (
	unread standing = iota
	unleased
	leased
	lost
)

func newPresence(lease time.Duration, now time.Time) presence {
	return presence{lease: lease, last: map[string]lastWord{}, asked: map[string]time.Time{}, hearingSince: now, checkedAt: now}
}

func (p *presence) hear(hostID string, leaving bool, now time.Time) {
	if p.last[hostID] = (lastWord{now, leaving}); leaving {
		delete(p.asked, hostID)
	}
}

// followed returns the hosts that have something to lose.
func (p *presence) followed(now time.Time) []string {
	maps.DeleteFunc(p.asked, func(_ string, at time.Time) bool { return now.Sub(at) > askedFor })
	return slices.Collect(maps.Keys(p.asked))
}

// check takes what the database has just said. A long gap since it last did means that it was away, or that this process stood still.
func (p *presence) check(connected bool, reconnects uint64, standings map[string]standing, now time.Time) {
	if !connected || reconnects != p.reconnects || now.Sub(p.checkedAt) > p.lease/2 {
		p.hearingSince = now
	}
	p.checkedAt, p.reconnects, p.standings = now, reconnects, standings
}

// mayJudge reports whether hosts have had a whole lease in which this replica could have heard them.
func (p *presence) mayJudge() bool { return p.checkedAt.Sub(p.hearingSince) >= p.lease }

// overdue takes the ends of the leases that were just read, and returns the hosts that have not renewed for a whole
// lease by this replica's monotonic clock. The database's clock is not enough: it can be stepped, and runs on while the machine sleeps.
func (p *presence) overdue(expiries map[string]time.Time, now time.Time) (hostIDs []string) {
	known := p.renewals
	p.renewals = make(map[string]renewal, len(expiries))
	for id, expires := range expiries {
		last := known[id]
		if !last.expires.Equal(expires) {
			last = renewal{expires, now}
		}
		if p.renewals[id] = last; p.mayJudge() && p.checkedAt.Sub(last.seen) >= p.lease {
			hostIDs = append(hostIDs, id)
		}
	}
	return hostIDs
}

func (p *presence) gone(hostID string, given, now time.Time) bool {
	if last := p.last[hostID]; last.leaving && given.Before(last.at) {
		return true
	}
	p.asked[hostID] = now
	return p.lost(hostID, given)
}

// lost spares what a host was given later, since that may have come back unheard.
func (p *presence) lost(hostID string, given time.Time) bool {
	switch p.standings[hostID] {
	case lost:
		return given.Before(p.checkedAt)
	case unleased:
		return p.mayJudge() && min(p.checkedAt.Sub(p.last[hostID].at), p.checkedAt.Sub(given)) >= p.lease
	default:
		return false
	}
}
