package serve

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// garbageRoom is how much garbage a small heap may gather. A service's heap is a few MiB,
// and by default would be collected many times a second.
const garbageRoom = 24 << 20

// gcPercent allows a live heap garbageRoom, but no more than three times its size, nor less than Go's default.
// It moves in steps, since each change stops the program for a moment.
func gcPercent(live uint64) int {
	const step = 50
	return int(min(max(100*garbageRoom/max(live, 1)/step*step, 100), 300))
}

// paceCollector applies [gcPercent] now and after each collection. A fixed percentage would multiply
// what a fast stream allocates during a collection, all of which counts as live.
func paceCollector(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := gcPercent(live[0].Value.Uint64())
	if percent != current {
		debug.SetGCPercent(percent)
	}
	// An object with a pointer is never batched with others, and so is freed by the next collection.
	runtime.AddCleanup(new(*byte), paceCollector, percent)
}
