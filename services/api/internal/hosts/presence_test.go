package hosts

import (
	"testing"
	"time"
)

func TestGone(t *testing.T) {
	// Times are seconds since the replica started. It reads the leases each second.
	const never, lease, stalled = -1, 60, 30
	for name, c := range map[string]struct {
		standing          standing
		heard, given, now int
		leaving           bool
		// At these times the replica is disconnected, reconnects, or starts to stand still for `still`.
		deaf, reconnects, stops, still int
		want, judges                   bool
	}{
		"within the lease":          {standing: unleased, heard: 10, now: 9 + lease, judges: true},
		"at its end":                {standing: unleased, heard: 10, now: 10 + lease, want: true, judges: true},
		"never heard, within":       {standing: unleased, heard: never, given: -100, now: lease - 1},
		"never heard, at its end":   {standing: unleased, heard: never, given: -100, now: lease, want: true, judges: true},
		"given something since":     {standing: unleased, heard: 10, given: 30, now: 29 + lease, judges: true},
		"and silent after that":     {standing: unleased, heard: 10, given: 30, now: 30 + lease, want: true, judges: true},
		"the replica was deaf":      {standing: unleased, heard: 10, deaf: 30, now: 29 + lease},
		"and has heard again since": {standing: unleased, heard: 10, deaf: 30, now: 30 + lease, want: true, judges: true},
		"the replica reconnected":   {standing: unleased, heard: 10, reconnects: 30, now: 29 + lease},
		"the replica stood still":   {standing: unleased, heard: 10, stops: 20, still: stalled, now: 10 + lease},
		"it only paused":            {standing: unleased, heard: 10, stops: 20, still: stalled - 1, now: 10 + lease, want: true, judges: true},
		"the host left":             {standing: leased, heard: 10, leaving: true, given: 9, now: 10, want: true},
		"it came back unheard":      {standing: leased, heard: 10, leaving: true, given: 11, now: 12},
		"unheard, but renewing":     {standing: leased, heard: never, now: 9 * lease, judges: true},
		"its lease is not read yet": {standing: unread, heard: never, now: 9 * lease, judges: true},
		"another replica lost it":   {standing: lost, heard: 5, now: 5, want: true},
		"given something after":     {standing: lost, heard: 5, given: 6, now: 5},
	} {
		start := time.Now()
		at := func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
		p, reconnects := newPresence(lease*time.Second, start), uint64(0)
		for second := 1; second <= c.now; second++ {
			if second == c.heard {
				p.hear("host", c.leaving, at(second))
			}
			if second == c.reconnects {
				reconnects++
			}
			if second < c.stops || second >= c.stops+c.still {
				p.hear("another host", false, at(second))
				p.check(second != c.deaf, reconnects, map[string]standing{"host": c.standing}, at(second))
			}
		}
		if got := p.gone("host", at(c.given), at(c.now)); got != c.want || p.mayJudge() != c.judges {
			t.Errorf("%s: gone is %v, and mayJudge %v", name, got, p.mayJudge())
		}
	}
}

func TestAHostIsOverdueByTheReplicasOwnClock(t *testing.T) {
	const lease, lastRenewal = 60, 200
	start := time.Now()
	p := newPresence(lease*time.Second, start)
	for second := 1; second <= lastRenewal+lease; second++ {
		now := start.Add(time.Duration(second) * time.Second)
		// The host renews every ten seconds, and to the database each lease ended an hour ago.
		expires := start.Add(time.Duration(min(second, lastRenewal)/10*10)*time.Second - time.Hour)
		p.check(true, 0, map[string]standing{"host": leased}, now)
		if overdue := p.overdue(map[string]time.Time{"host": expires}, now); len(overdue) > 0 != (second == lastRenewal+lease) {
			t.Errorf("after %d seconds, the overdue hosts are %v", second, overdue)
		}
	}
}
