package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// latency times one `true` at a time. Each round takes the contenders in a new order.
func latency(ctx context.Context) error {
	return withInstance(func(warm *instance) error {
		return withInstance(func(cold *instance) error {
			return withEarlier(func(old *instance) error {
				return withPeers(func(p *peers) error {
					return onPeerThread(func() error { return compareLatency(ctx, warm, cold, old, p) })
				})
			})
		}, "--pool-min=-1")
	})
}

func compareLatency(ctx context.Context, warm, cold, old *instance, p *peers) error {
	glovebox := contender{"Glovebox, warm", warm.runTrue}
	contenders := []contender{glovebox, {"Glovebox, cold start", cold.runTrue}, p.crun, p.bareCrun, p.runc, p.bubblewrap}
	const earlier = "the earlier build, warm"
	if old != nil {
		contenders = append(contenders, contender{earlier, old.runTrue})
	}
	timings, err := timeInTurn(ctx, *samples, settle, contenders...)
	if err != nil {
		return err
	}
	fmt.Printf("pool misses: %d of %d\n", warm.misses.Load(), warm.runs.Load())
	ours := timings[glovebox.name].median()
	atMost("warm run over crun run", ours/timings[p.crun.name].median(), 1)
	atMost("warm run over crun run with no cgroup", ours/timings[p.bareCrun.name].median(), 1)
	atMost("warm run over bubblewrap", ours/timings[p.bubblewrap.name].median(), 2)
	if old != nil {
		atMost("warm run over the earlier build's", ours/timings[earlier].median(), 1.05)
	}
	return nil
}

// timeInTurn calls rest before each timing, and prints the table.
func timeInTurn(ctx context.Context, samples int, rest func(), contenders ...contender) (map[string]series, error) {
	var timed []selfTimed
	for _, c := range contenders {
		timed = append(timed, c.timed())
	}
	return takeTurns(ctx, samples, rest, timed...)
}

// selfTimed is a contender that says how many milliseconds it took.
type selfTimed struct {
	name string
	run  func(context.Context) (float64, error)
}

func (c contender) timed() selfTimed {
	return selfTimed{c.name, func(ctx context.Context) (float64, error) {
		began := time.Now()
		err := c.run(ctx)
		return milliseconds(time.Since(began)), err
	}}
}

func takeTurns(ctx context.Context, samples int, rest func(), contenders ...selfTimed) (map[string]series, error) {
	warmUp := max(samples/30, 1)
	timings, order := map[string]series{}, rand.New(rand.NewPCG(1, 2))
	for round := range warmUp + samples {
		for _, index := range order.Perm(len(contenders)) {
			c := contenders[index]
			rest()
			took, err := c.run(ctx)
			if err != nil {
				return nil, err
			}
			if round >= warmUp {
				timings[c.name] = append(timings[c.name], took)
			}
		}
	}
	fmt.Printf("%-24s %9s %9s %9s   (ms, %d samples each)\n", "", "median", "p90", "p99", samples)
	for _, c := range contenders {
		timings[c.name].print(c.name)
	}
	return timings, nil
}

// sustained counts runs per second. Glovebox's clock goes on until every used
// sandbox is destroyed and its pool is as full as it was.
func sustained(ctx context.Context) error {
	return withInstance(func(g *instance) error {
		return withPeers(func(p *peers) error { return compareRates(ctx, g, p) })
	})
}

func compareRates(ctx context.Context, g *instance, p *peers) error {
	turns := scaled(5, 3)
	workers := 2 * runtime.NumCPU()
	glovebox := contender{"Glovebox", g.runTrue}
	if _, err := loop(ctx, glovebox, workers); err != nil { // The pool grows to the demand.
		return err
	}
	rates := map[string]series{}
	contenders := []contender{glovebox, p.crun, p.bareCrun}
	for range turns {
		for _, c := range contenders {
			before, err := g.awaitFullPool(ctx)
			if err != nil {
				return err
			}
			time.Sleep(time.Second) // The kernel frees namespaces in the background.
			began := time.Now()
			count, err := loop(ctx, c, workers)
			if err != nil {
				return err
			}
			if c.name == glovebox.name {
				if after, err := g.awaitFullPool(ctx); err != nil {
					return err
				} else if after < before {
					return fmt.Errorf("the pool held %d at the start and %d at the end", before, after)
				}
			}
			rates[c.name] = append(rates[c.name], float64(count)/time.Since(began).Seconds())
		}
	}
	fmt.Printf("%-24s %9s   (%d at a time, median of %d turns of %v)\n", "", "runs/s", workers, turns, *span)
	for _, c := range contenders {
		fmt.Printf("%-24s %9.1f\n", c.name, rates[c.name].median())
	}
	fmt.Printf("pool misses: %d of %d\n", g.misses.Load(), g.runs.Load())
	ours := rates[glovebox.name].median()
	atLeast("rate over crun run's", ours/rates[p.crun.name].median(), 0.5)
	fmt.Printf("%-60s %6.2f\n", "rate over that of crun run with no cgroup", ours/rates[p.bareCrun.name].median())
	return nil
}

func loop(ctx context.Context, c contender, workers int) (int64, error) {
	var count atomic.Int64
	var group errgroup.Group
	deadline := time.Now().Add(*span)
	for range workers {
		group.Go(func() error {
			return onPeerThread(func() error {
				for ; time.Now().Before(deadline); count.Add(1) {
					if err := c.run(ctx); err != nil {
						return err
					}
				}
				return nil
			})
		})
	}
	err := group.Wait()
	return count.Load(), err
}
