// Package pool keeps machines started ahead of need, one pool for each shape.
//
// A pool's size is the busiest second of its last minute, so it follows demand
// up at once and down a minute later. A machine is handed out once, and only
// while the name of its template still stands for the digest it was started from.
package pool

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/seed"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

const (
	// maxPools bounds how many shapes are kept warm, since tenants choose them.
	maxPools = 32
)

// Config is what pools are made from.
type Config struct {
	// Runtimes are by isolation.
	Runtimes map[string]runtime.Runtime
	// Resolve takes a name or a digest, and may fetch. Peek, if set, is the same without fetching.
	Resolve, Peek func(name string) (template.Template, error)
	// Min is the least size of each isolation's default shape. Max bounds every
	// pool, and all together hold at most four times that. Zero turns pools off.
	Min, Max int
	// Starts bounds the cold starts of each isolation under way; others wait their turn. A quarter as many refill.
	Starts int
	// Seeds, if set, keeps started machines of the templates that take long to start.
	Seeds *seed.Cache
	// Room reports whether the host has memory to spare.
	Room func() bool
	// Changed is called when a pool has grown. It must not block.
	Changed func()
}

type pool struct {
	shape    *hostv1.Shape
	floor    int
	demand   demand
	ready    []*Machine
	starting int
	retryAt  time.Time
	// took is how long the last refill did, and restUntil when the next may begin unless the pool runs low.
	took      time.Duration
	restUntil time.Time
	// slow is set if its template runs a tenant's commands at each start.
	slow         bool
	hits, misses uint32
}

// Pools are a host's warm machines.
type Pools struct {
	Config
	turns map[string]chan struct{}
	wake  chan struct{}
	// destroying is held for reading while discarded machines are destroyed. stuck is set if one could not be.
	destroying sync.RWMutex
	stuck      atomic.Bool

	mu    sync.Mutex
	pools map[string]*pool
	// discarded machines wait for a worker, so that a claim never waits for a teardown.
	discarded []*Machine
	// suspended makes every target zero.
	suspended bool
}

// New returns empty pools, which [Pools.Run] fills.
func New(config Config) *Pools {
	p := &Pools{Config: config, turns: map[string]chan struct{}{}, wake: make(chan struct{}, 1), pools: map[string]*pool{}}
	if p.Peek == nil {
		p.Peek = p.Resolve
	}
	for isolation, rt := range config.Runtimes {
		pl := &pool{shape: fleet.DefaultShape(isolation), floor: config.Min}
		if rt.Describe().GetEmulated() {
			pl.floor = min(pl.floor, 1)
		}
		p.pools[fleet.PoolKey(pl.shape)], p.turns[isolation] = pl, make(chan struct{}, config.Starts)
	}
	return p
}

func (p *Pools) nudge() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *Pools) target(pl *pool, now time.Time) int {
	if p.suspended {
		return 0
	}
	return min(max(pl.demand.peak(now), pl.floor), p.Max)
}

// Take returns a machine of the shape, warm if there is one.
func (p *Pools) Take(ctx context.Context, shape *hostv1.Shape) (m *Machine, warm bool, err error) {
	root, err := p.Find(ctx, shape.Template)
	if err != nil {
		return nil, false, err
	}
	if m := p.claim(shape, root); m != nil {
		return m, true, nil
	}
	turns := p.turns[shape.Isolation]
	select {
	case turns <- struct{}{}:
		endTurn := sync.OnceFunc(func() { <-turns })
		defer endTurn()
		ctx = withStepAside(ctx, endTurn)
	case <-ctx.Done():
		return nil, false, ctx.Err()
	}
	m, err = p.boot(ctx, shape, root)
	return m, false, err
}

func (p *Pools) claim(shape *hostv1.Shape, root template.Template) *Machine {
	key := fleet.PoolKey(shape)
	p.mu.Lock()
	defer p.mu.Unlock()
	pl := p.pools[key]
	if pl == nil {
		// A scratch disk takes its whole size at start, which is too much to hold on a guess. A volume is filled then.
		if shape.DiskMib > 0 || len(shape.Volumes) > 0 || len(p.pools) >= maxPools {
			return nil
		}
		pl = &pool{shape: shape}
		p.pools[key] = pl
	}
	pl.demand.record(time.Now())
	pl.slow = startsSlowly(root)
	defer p.scheduleRefill(pl)
	p.dropUnfit(pl, root.Digest)
	if len(pl.ready) == 0 {
		pl.misses++
		return nil
	}
	m := pl.ready[0]
	pl.ready, pl.hits = slices.Delete(pl.ready, 0, 1), pl.hits+1
	return m
}

func (p *Pools) dropUnfit(pl *pool, digest string) {
	pl.ready = slices.DeleteFunc(pl.ready, func(m *Machine) bool {
		unfit := m.Template.Digest != digest || !m.alive()
		if unfit {
			p.discarded = append(p.discarded, m)
		}
		return unfit
	})
}

// trim discards machines that are stale or beyond demand, or all of them.
func (p *Pools) trim(all bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, pl := range p.pools {
		root, _ := p.Peek(pl.shape.Template) // A template that is gone matches no digest.
		p.dropUnfit(pl, root.Digest)
		target := p.target(pl, time.Now())
		if all {
			target = 0
		}
		if len(pl.ready) > target {
			p.discarded, pl.ready = append(p.discarded, pl.ready[target:]...), pl.ready[:target:target]
		}
		if target == 0 && pl.starting == 0 && pl.floor == 0 {
			delete(p.pools, key)
		}
	}
}

// measureIdle keeps the time in a pool off a tenant's bill. It reads without the lock, which a claim needs.
func (p *Pools) measureIdle() {
	used := map[*Machine]time.Duration{}
	p.eachReady(func(m *Machine) { used[m] = 0 })
	for m := range used {
		used[m] = m.CPU()
	}
	p.eachReady(func(m *Machine) { m.IdleCPU = max(m.IdleCPU, used[m]) })
}

func (p *Pools) eachReady(visit func(*Machine)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pl := range p.pools {
		for _, m := range pl.ready {
			visit(m)
		}
	}
}

func (p *Pools) destroyDiscarded() {
	p.destroying.RLock()
	defer p.destroying.RUnlock()
	p.mu.Lock()
	discarded := p.discarded
	p.discarded = nil
	p.mu.Unlock()
	for _, m := range discarded {
		if err := m.Destroy(); err != nil {
			p.stuck.Store(true)
			slog.Error("cannot destroy a pooled sandbox", "error", err)
		}
	}
}

// Report describes the pools.
func (p *Pools) Report() []*gloveboxv1.Pool {
	p.mu.Lock()
	defer p.mu.Unlock()
	var report []*gloveboxv1.Pool
	for key, pl := range p.pools {
		report = append(report, &gloveboxv1.Pool{
			Key: key, Isolation: pl.shape.Isolation, MemoryMib: pl.shape.MemoryMib,
			Ready: uint32(len(pl.ready)), Target: uint32(p.target(pl, time.Now())), Hits: pl.hits, Misses: pl.misses,
		})
	}
	slices.SortFunc(report, func(a, b *gloveboxv1.Pool) int { return cmp.Compare(a.Key, b.Key) })
	return report
}
