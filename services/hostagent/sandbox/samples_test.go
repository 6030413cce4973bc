package sandbox

import (
	"slices"
	"testing"
	"time"
)

func TestOnlyABusySandboxIsSampled(t *testing.T) {
	now := mark{at: time.Now()}
	h := history{older: now, newer: now}
	live := func(span time.Duration, cpus float64) (due int) {
		const tick = 2 * time.Second
		for range span / tick {
			if now = (mark{now.at.Add(tick), now.cpu + time.Duration(cpus*float64(tick))}); h.advance(now) {
				h.with(sample{at: now.at, cpus: h.cpus(now)})
				due++
			}
		}
		return due
	}
	if due := live(time.Hour, 0.002); due != 0 || h.kept != nil {
		t.Errorf("an idle hour took %d samples", due)
	}
	if due := live(time.Minute, 0.5); due != 10 || h.kept[0].cpus != 0.5 {
		t.Errorf("a busy minute took %d samples: %v", due, h.kept)
	}
	if due := live(time.Hour, 0); due != 1 || h.kept[len(h.kept)-1].cpus != 0 {
		t.Errorf("the hour after it took %d samples: %v", due, h.kept)
	}
	live(time.Hour, 1)
	fresh := sample{at: now.at.Add(time.Second)}
	all := h.with(fresh)
	if len(h.kept) != maxSamples || len(all) != maxSamples+1 || all[maxSamples] != fresh || !slices.IsSortedFunc(all, func(a, b sample) int { return a.at.Compare(b.at) }) {
		t.Errorf("%d are kept, and %d listed", len(h.kept), len(all))
	}
}
