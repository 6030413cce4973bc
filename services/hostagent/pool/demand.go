package pool

import (
	"slices"
	"time"
)

// memory is how many seconds of demand a pool remembers.
const memory = 60

// demand counts claims in each of the last seconds.
type demand struct {
	claims [memory]int
	latest int64
}

func (d *demand) advance(now time.Time) {
	for second := max(d.latest, now.Unix()-memory) + 1; second <= now.Unix(); second++ {
		d.claims[second%memory] = 0
	}
	d.latest = max(d.latest, now.Unix())
}

func (d *demand) record(now time.Time) {
	d.advance(now)
	d.claims[d.latest%memory]++
}

// peak is the most claims that any remembered second had.
func (d *demand) peak(now time.Time) int {
	d.advance(now)
	return slices.Max(d.claims[:])
}
