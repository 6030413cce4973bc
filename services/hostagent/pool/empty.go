package pool

import (
	"context"
	"errors"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
)

// Empty destroys every machine that is warm or being warmed, and forgets the
// shapes and the demand that tenants brought. Nothing may be taken meanwhile.
// The default shapes fill again afterwards.
func (p *Pools) Empty(ctx context.Context) error {
	defer p.reset()
	for p.discardAll() {
		if err := pace.Pause(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
	p.destroyDiscarded()
	p.destroying.Lock() // Waits for the workers that are doing the same.
	defer p.destroying.Unlock()
	if p.stuck.Load() {
		return errors.New("a warm sandbox could not be destroyed, as the log says; restart the host agent")
	}
	return nil
}

// discardAll holds back refills, and reports whether some are still under way.
func (p *Pools) discardAll() (starting bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pl := range p.pools {
		p.discarded, pl.ready, pl.retryAt = append(p.discarded, pl.ready...), nil, time.Now().Add(time.Hour)
		starting = starting || pl.starting > 0
	}
	return starting
}

func (p *Pools) reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, pl := range p.pools {
		pl.demand, pl.retryAt, pl.hits, pl.misses = demand{}, time.Time{}, 0, 0
		if pl.floor == 0 && pl.starting == 0 && len(pl.ready) == 0 {
			delete(p.pools, key)
		}
	}
	p.nudge()
}
