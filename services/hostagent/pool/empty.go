package pool

import (
	"context"
	"errors"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
)

// Empty destroys every machine that is warm or being warmed, and forgets the
// shapes and the demand that tenants brought. Nothing may be taken until [Pools.Refill].
func (p *Pools) Empty(ctx context.Context) error {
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
	for key, pl := range p.pools {
		p.discarded = append(p.discarded, pl.ready...)
		pl.ready, pl.demand, pl.hits, pl.misses, pl.retryAt = nil, demand{}, 0, 0, time.Now().AddDate(100, 0, 0)
		if pl.starting > 0 {
			starting = true
		} else if pl.floor == 0 {
			delete(p.pools, key)
		}
	}
	return starting
}

// Refill lets the default shapes fill again after [Pools.Empty].
func (p *Pools) Refill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pl := range p.pools {
		pl.retryAt = time.Time{}
	}
	p.nudge()
}

// Suspend has the pools shrink to nothing within a second and stay so, or lets them grow again. [Pools.Refill] does not undo it.
func (p *Pools) Suspend(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.suspended = on
	p.nudge()
}
