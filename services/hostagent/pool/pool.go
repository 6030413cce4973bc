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
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

const (
	// maxPools bounds how many shapes are kept warm, since tenants choose them.
	maxPools = 32
	// refillDelay lets a short command finish before its replacement competes for the CPU.
	refillDelay = 10 * time.Millisecond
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
	// Starts bounds the cold starts under way; others wait their turn. A quarter as many refill.
	Starts int
	// Room reports whether the host has memory to spare.
	Room func() bool
	// Changed is called when a pool has grown. It must not block.
	Changed func()
}

type pool struct {
	shape        *hostv1.Shape
	floor        int
	demand       demand
	ready        []*Machine
	starting     int
	retryAt      time.Time
	hits, misses uint32
}

// Pools are a host's warm machines.
type Pools struct {
	Config
	turns chan struct{}
	wake  chan struct{}
	later *time.Timer
	// warming outlasts a worker's attention while a start command is waited for.
	warming sync.WaitGroup
	// destroying is held for reading while discarded machines are destroyed. stuck is set if one could not be.
	destroying sync.RWMutex
	stuck      atomic.Bool

	mu    sync.Mutex
	pools map[string]*pool
	// discarded machines wait for a worker, so that a claim never waits for a teardown.
	discarded []*Machine
}

// New returns empty pools, which [Pools.Run] fills.
func New(config Config) *Pools {
	p := &Pools{Config: config, turns: make(chan struct{}, config.Starts), wake: make(chan struct{}, 1), pools: map[string]*pool{}}
	if p.Peek == nil {
		p.Peek = p.Resolve
	}
	p.later = time.AfterFunc(refillDelay, p.nudge)
	for isolation := range config.Runtimes {
		shape := fleet.DefaultShape(isolation)
		p.pools[fleet.PoolKey(shape)] = &pool{shape: shape, floor: config.Min}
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
	select {
	case p.turns <- struct{}{}:
		endTurn := sync.OnceFunc(func() { <-p.turns })
		defer endTurn()
		ctx = withStepAside(ctx, endTurn)
	case <-ctx.Done():
		return nil, false, ctx.Err()
	}
	m, err = Boot(ctx, p.Runtimes[shape.Isolation], shape, root)
	return m, false, err
}

func (p *Pools) claim(shape *hostv1.Shape, root template.Template) *Machine {
	key := fleet.PoolKey(shape)
	p.mu.Lock()
	defer p.mu.Unlock()
	pl := p.pools[key]
	if pl == nil {
		// A scratch disk takes its whole size at start, which is too much to hold on a guess.
		if shape.DiskMib > 0 || len(p.pools) >= maxPools {
			return nil
		}
		pl = &pool{shape: shape}
		p.pools[key] = pl
	}
	pl.demand.record(time.Now())
	p.dropUnfit(pl, root.Digest)
	if len(pl.ready) == 0 {
		pl.misses++
		p.later.Reset(refillDelay)
		return nil
	}
	m := pl.ready[0]
	pl.ready, pl.hits = slices.Delete(pl.ready, 0, 1), pl.hits+1
	p.later.Reset(refillDelay)
	if len(pl.ready) < p.target(pl, time.Now())/2 {
		p.nudge()
	}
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

// Run keeps the pools at their sizes until ctx ends, then destroys what they hold.
func (p *Pools) Run(ctx context.Context) {
	var workers sync.WaitGroup
	for range max(1, p.Starts/4) {
		workers.Go(func() {
			for ctx.Err() == nil {
				if !p.work(ctx) {
					select {
					case <-p.wake:
					case <-ctx.Done():
					}
				}
			}
		})
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
			p.trim(false)
			p.measureIdle()
			p.nudge()
		case <-ctx.Done():
		}
	}
	workers.Wait()
	p.warming.Wait()
	p.trim(true)
	p.destroyDiscarded()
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

// work starts one machine for the neediest pool, and reports whether one needed it.
func (p *Pools) work(ctx context.Context) bool {
	p.destroyDiscarded()
	pl := p.neediest()
	if pl == nil {
		return false
	}
	p.nudge() // Another worker may find more to do.
	free := make(chan struct{})
	goOn := sync.OnceFunc(func() { close(free) })
	p.warming.Go(func() {
		defer goOn()
		p.warm(withStepAside(While(ctx, ctx), goOn), pl)
	})
	<-free
	return true
}

// warm starts the machine that a pool counts as starting.
func (p *Pools) warm(ctx context.Context, pl *pool) {
	root, err := p.Peek(pl.shape.Template)
	var m *Machine
	if err == nil {
		// A start is short, and one that is cut off is slower to clean up than one that ends.
		m, err = Boot(context.WithoutCancel(ctx), p.Runtimes[pl.shape.Isolation], pl.shape, root)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	pl.starting--
	if err != nil {
		slog.Warn("cannot warm a sandbox", "isolation", pl.shape.Isolation, "template", pl.shape.Template, "error", err)
		pl.demand, pl.retryAt = demand{}, time.Now().Add(10*time.Second)
		return
	}
	pl.ready = append(pl.ready, m)
	p.Changed()
}

func (p *Pools) neediest() *pool {
	p.mu.Lock()
	defer p.mu.Unlock()
	var chosen *pool
	now, total := time.Now(), 0
	stock := func(pl *pool) int { return len(pl.ready) + pl.starting }
	for _, pl := range p.pools {
		total += stock(pl)
		if stock(pl) < p.target(pl, now) && now.After(pl.retryAt) && (chosen == nil || stock(pl) < stock(chosen)) {
			chosen = pl
		}
	}
	if chosen == nil || !p.Room() || total >= 4*p.Max && stock(chosen) >= chosen.floor {
		return nil
	}
	chosen.starting++
	return chosen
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
