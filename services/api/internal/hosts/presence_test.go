package hosts

import (
	"testing"
	"time"
)

func TestGone(t *testing.T) {
	// Times are seconds since the replica started. It checks its hearing each second.
	const never = -1
	lease, stalled := int(Lease/time.Second), int(stall/time.Second)
	for name, c := range map[string]struct {
		heard, given, now int
		leaving           bool
		// At these times the replica is disconnected, reconnects, or starts to stand still for `still`.
		deaf, reconnects, stops, still int
		want                           bool
	}{
		"within the lease":          {heard: 10, now: 9 + lease},
		"at its end":                {heard: 10, now: 10 + lease, want: true},
		"never heard, within":       {heard: never, given: -100, now: lease - 1},
		"never heard, at its end":   {heard: never, given: -100, now: lease, want: true},
		"given something since":     {heard: 10, given: 30, now: 29 + lease},
		"and silent after that":     {heard: 10, given: 30, now: 30 + lease, want: true},
		"the replica was deaf":      {heard: 10, deaf: 30, now: 29 + lease},
		"and has heard again since": {heard: 10, deaf: 30, now: 30 + lease, want: true},
		"the replica reconnected":   {heard: 10, reconnects: 30, now: 29 + lease},
		"the replica stood still":   {heard: 10, stops: 20, still: stalled, now: 10 + lease},
		"it only paused":            {heard: 10, stops: 20, still: stalled - 1, now: 10 + lease, want: true},
		"the host left":             {heard: 10, leaving: true, given: 9, now: 10, want: true},
		"it came back unheard":      {heard: 10, leaving: true, given: 11, now: 12},
	} {
		start := time.Now()
		at := func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
		p, reconnects := newPresence(start), uint64(0)
		for second := 1; second <= c.now; second++ {
			if second == c.heard {
				p.hear("host", c.leaving, at(second))
			}
			if second == c.reconnects {
				reconnects++
			}
			if second < c.stops || second >= c.stops+c.still {
				p.hear("another host", false, at(second))
				p.check(second != c.deaf, reconnects, at(second))
			}
		}
		if got := p.gone("host", at(c.given)); got != c.want {
			t.Errorf("%s: gone is %v", name, got)
		}
	}
}
