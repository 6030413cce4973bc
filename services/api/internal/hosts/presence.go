package hosts

import "time"

const (
	// Lease is how long a host may be silent before its sandboxes are lost.
	Lease = 60 * time.Second
	// stall is a gap between checks that means this process itself stood still.
	stall = 20 * time.Second
)

// presence tells a host that is gone from a replica that cannot hear.
type presence struct {
	last map[string]lastWord
	// hearingSince and checkedAt bound the latest unbroken stretch of hearing.
	hearingSince, checkedAt time.Time
	reconnects              uint64
}

type lastWord struct {
	at      time.Time
	leaving bool
}

func newPresence(now time.Time) presence {
	return presence{last: map[string]lastWord{}, hearingSince: now, checkedAt: now}
}

func (p *presence) hear(hostID string, leaving bool, now time.Time) {
	p.last[hostID] = lastWord{now, leaving}
}

func (p *presence) check(connected bool, reconnects uint64, now time.Time) {
	if !connected || reconnects != p.reconnects || now.Sub(p.checkedAt) > stall {
		p.hearingSince = now
	}
	p.checkedAt, p.reconnects = now, reconnects
}

func (p *presence) gone(hostID string, given time.Time) bool {
	last := p.last[hostID]
	if last.leaving && given.Before(last.at) {
		return true
	}
	// A host that was given something later may have come back unheard.
	silence := min(p.checkedAt.Sub(last.at), p.checkedAt.Sub(p.hearingSince), p.checkedAt.Sub(given))
	return silence >= Lease
}
