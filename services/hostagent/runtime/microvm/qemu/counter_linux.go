package qemu

import "time"

// measureCounter returns the rate in kHz of the host's time stamp counter, which an emulated processor shows as its own.
func measureCounter() int {
	// read keeps the reading that was least disturbed.
	read := func() (ticks uint64, at time.Time) {
		closest := time.Hour
		for range 100 {
			before, now, after := time.Now(), readCounter(), time.Now()
			if gap := after.Sub(before); gap < closest {
				closest, ticks, at = gap, now, before
			}
		}
		return ticks, at
	}
	first, began := read()
	time.Sleep(100 * time.Millisecond)
	last, ended := read()
	return int(float64(last-first) / ended.Sub(began).Seconds() / 1000)
}
