package hostagent

import (
	"context"
	"slices"
	"sync"

	"github.com/glovebox-dev/glovebox/services/hostagent/sandbox"
)

// unsentReadings has the latest of each shift. A slow ledger gets all that wait together,
// and misses earlier ones, which these make up for.
type unsentReadings struct {
	news chan struct{}

	mu     sync.Mutex
	shifts [sandbox.Shifts][][]byte
}

func newUnsentReadings() *unsentReadings { return &unsentReadings{news: make(chan struct{}, 1)} }

func (u *unsentReadings) put(shift int, readings [][]byte) {
	u.mu.Lock()
	u.shifts[shift] = readings
	u.mu.Unlock()
	select {
	case u.news <- struct{}{}:
	default:
	}
}

// send makes one call at a time, until ctx ends.
func (u *unsentReadings) send(ctx context.Context, toLedger func(context.Context, [][]byte) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-u.news:
		}
		u.mu.Lock()
		readings := slices.Concat(u.shifts[:]...)
		clear(u.shifts[:])
		u.mu.Unlock()
		_ = toLedger(ctx, readings)
	}
}
