package pool

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

// A refill waits half as long as it takes, within these bounds, so that a short command ends before its replacement competes for the CPU.
const leastRest, mostRest = 10 * time.Millisecond, time.Second

// scheduleRefill follows a claim. It needs the lock.
func (p *Pools) scheduleRefill(pl *pool) {
	now := time.Now()
	if p.runsLow(pl, now) {
		p.nudge()
	} else if now.After(pl.restUntil) {
		rest := min(max(pl.took/2, leastRest), mostRest)
		pl.restUntil = now.Add(rest)
		time.AfterFunc(rest, p.nudge)
	}
}

func (p *Pools) runsLow(pl *pool, now time.Time) bool { return len(pl.ready) < p.target(pl, now)/2 }

// Run keeps the pools at their sizes until ctx ends, then destroys what they hold.
func (p *Pools) Run(ctx context.Context) {
	var work sync.WaitGroup
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for ctx.Err() == nil {
		for pl := p.neediest(); pl != nil; pl = p.neediest() {
			work.Go(func() { p.refill(ctx, pl) })
		}
		select {
		case <-p.wake:
		case <-ticker.C:
			p.trim(false)
			p.measureIdle()
			work.Go(p.destroyDiscarded)
		case <-ctx.Done():
		}
	}
	work.Wait()
	p.trim(true)
	p.destroyDiscarded()
}

// neediest picks a pool to start a machine for. No isolation waits for another, and nobody for a tenant's start command.
func (p *Pools) neediest() *pool {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, total, starting := time.Now(), 0, map[string]int{}
	stock := func(pl *pool) int { return len(pl.ready) + pl.starting }
	for _, pl := range p.pools {
		if total += stock(pl); !pl.slow {
			starting[pl.shape.Isolation] += pl.starting
		}
	}
	var chosen *pool
	for _, pl := range p.pools {
		switch {
		case stock(pl) >= p.target(pl, now), now.Before(pl.retryAt), now.Before(pl.restUntil) && !p.runsLow(pl, now):
		case total >= 4*p.Max && stock(pl) >= pl.floor:
		case pl.slow && pl.starting > 0, !pl.slow && starting[pl.shape.Isolation] >= max(1, p.Starts/4):
		case chosen == nil || stock(pl) < stock(chosen):
			chosen = pl
		}
	}
	if chosen == nil || !p.Room() {
		return nil
	}
	chosen.starting++
	return chosen
}

func (p *Pools) refill(ctx context.Context, pl *pool) {
	defer p.nudge()
	p.destroyDiscarded()
	began := time.Now()
	p.mu.Lock()
	hurried := p.runsLow(pl, began)
	p.mu.Unlock()
	m, err := p.warm(ctx, pl.shape, hurried)
	p.mu.Lock()
	defer p.mu.Unlock()
	pl.starting--
	if err != nil {
		if ctx.Err() == nil {
			slog.Warn("cannot warm a sandbox", "isolation", pl.shape.Isolation, "template", pl.shape.Template, "error", err)
		}
		pl.demand, pl.retryAt = demand{}, later(pl.retryAt, time.Now().Add(10*time.Second))
		return
	}
	pl.ready, pl.took = append(pl.ready, m), time.Since(began)
	p.Changed()
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (p *Pools) warm(ctx context.Context, shape *hostv1.Shape, hurried bool) (*Machine, error) {
	root, err := p.Peek(shape.Template)
	if err != nil {
		return nil, err
	}
	ctx = While(context.WithoutCancel(ctx), ctx)
	m, err := p.boot(ctx, shape, root)
	if err != nil || hurried {
		return m, err
	}
	if err := m.rehearse(ctx, shape); err != nil {
		return nil, errors.Join(err, m.Destroy())
	}
	return m, nil
}

// rehearse has a kernel of its own meet what most commands need, which it is slow at the first time.
// No program of a tenant's template runs, since nobody would pay for it.
func (m *Machine) rehearse(ctx context.Context, shape *hostv1.Shape) error {
	if _, cold := m.Runtime.(runtime.OwnKernel); !cold {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, runtime.Patience(m.Runtime, runtime.StartTimeout))
	defer cancel()
	commands := [][]string{{"python3", "-c", ""}, {"sh", "-c", ""}, {"true"}}
	if m.Template.Stored {
		commands = [][]string{{channel.KitPath + "/none"}}
	}
	for _, argv := range commands {
		start := m.command(chorePrefix+"rehearsal", argv, shape)
		start.Keep, start.Last = guestv1.Keep_KEEP_HEAD, !m.Template.Stored // A start command must outlive it.
		if err := m.launch(ctx, start); err != nil {
			return err
		}
		if _, err := m.finish(ctx, start.RunId); err != nil {
			return err
		}
	}
	m.IdleCPU = m.CPU()
	return nil
}
