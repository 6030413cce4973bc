package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

// density times a command among ten live sandboxes and among a thousand. It goes up and down
// on one instance, since a second one would be slowed by the thousand too, and so hide their cost.
func density(ctx context.Context) error {
	const few, many = 10, 1000
	return withInstance(func(g *instance) error {
		var live []*glovebox.Sandbox
		timings := map[int]series{}
		fmt.Printf("%-24s %9s %9s %9s   (ms, %d samples each)\n", "live sandboxes", "median", "p90", "p99", pacedSamples)
		for _, count := range append(slices.Repeat([]int{few, many}, scaled(2, 1)), few) {
			var err error
			if live, err = g.resize(ctx, live, count); err != nil {
				return err
			}
			stage, err := g.timeCommands(ctx, live, pacedSamples)
			if err != nil {
				return err
			}
			if guests := len(g.sandboxProcesses()); guests != count {
				return fmt.Errorf("found %d guests, not %d", guests, count)
			}
			stage.print(fmt.Sprint(count))
			timings[count] = append(timings[count], stage...)
		}
		atMost("a command among 1,000 sandboxes over one among 10", timings[many].median()/timings[few].median(), 1.5)
		fmt.Printf("%-60s %6.2f\n", "  the same at p90", timings[many].quantile(0.9)/timings[few].quantile(0.9))
		return nil
	}, "--pool-min=-1", "--overcommit=1000")
}

// pacedSamples span several turns of the work that is done for every sandbox, such as metering.
const pacedSamples = 300

// resize starts or kills sandboxes until so many live. Each new one runs a command.
func (g *instance) resize(ctx context.Context, live []*glovebox.Sandbox, count int) ([]*glovebox.Sandbox, error) {
	var group errgroup.Group
	group.SetLimit(4)
	resized := make([]*glovebox.Sandbox, count)
	kept := copy(resized, live)
	for _, sandbox := range live[kept:] {
		group.Go(func() error {
			_, err := sandbox.Kill(ctx)
			return err
		})
	}
	for i := kept; i < count; i++ {
		group.Go(func() (err error) {
			resized[i], err = isolated{g, "process"}.create(ctx)
			return err
		})
	}
	err := group.Wait()
	time.Sleep(3 * time.Second) // The kernel frees namespaces in the background, and the ledger catches up.
	return resized, err
}

// timeCommands runs `true` at random moments in random sandboxes. It does not
// wait for a quiet machine, since what disturbs a command is what it looks for.
func (g *instance) timeCommands(ctx context.Context, among []*glovebox.Sandbox, count int) (timings series, _ error) {
	for range count {
		time.Sleep(rand.N(30 * time.Millisecond))
		took, err := isolated{g, "process"}.again("", runTrue, among[rand.N(len(among))]).timed().run(ctx)
		if err != nil {
			return nil, err
		}
		timings = append(timings, took)
	}
	return timings, nil
}
