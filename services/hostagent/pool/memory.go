package pool

import (
	"context"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/guestconn"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

const (
	// growth is about the fastest that a sandbox takes memory, in bytes for each millisecond.
	growth                    = 1 << 20
	shortestLook, longestLook = 5 * time.Millisecond, time.Second
)

// guardMemory keeps a sandbox at its memory limit until its channel closes, looking more often the closer it
// is. A guest that does not make room, or a command that is too quick, meets the cgroup's higher limit, which ends the sandbox.
func guardMemory(instance runtime.Overdrawn, guest *guestconn.Conn) {
	for {
		excess := instance.Excess()
		if excess > 0 {
			_, _ = guest.Do(context.Background(), &guestv1.Request{Shed: &guestv1.Shed{ExcessBytes: uint64(excess)}})
			excess = awaitRelief(instance)
		}
		select {
		case <-guest.Closed():
			return
		case <-time.After(min(max(time.Duration(-excess/growth)*time.Millisecond, shortestLook), longestLook)):
		}
	}
}

// awaitRelief gives a dead process's memory time to come free, unless another is taking more. It returns the excess then.
func awaitRelief(instance runtime.Overdrawn) int64 {
	const noise = 16 << 20
	excess := instance.Excess()
	least := excess
	for deadline := time.Now().Add(longestLook); excess > 0 && excess < least+noise && time.Now().Before(deadline); {
		time.Sleep(shortestLook)
		excess = instance.Excess()
		least = min(least, excess)
	}
	return excess
}
