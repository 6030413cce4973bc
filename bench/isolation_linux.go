package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// isolated is an instance that offers one isolation with a kernel of its own.
type isolated struct {
	*instance
	isolation string
}

func withIsolation(isolation string, use func(isolated) error, flags ...string) error {
	return withInstance(func(g *instance) error { return use(isolated{g, isolation}) }, append(flags, "--isolations="+isolation, "--allow-emulation")...)
}

// fresh runs a command, given as JSON, in a new sandbox.
func (g isolated) fresh(name, command string) contender {
	return contender{name, func(ctx context.Context) error {
		return g.run(ctx, fmt.Sprintf(`{"command": %s, "isolation": %q}`, command, g.isolation))
	}}
}

// again runs it in one that is running. The host's pool has no part in that.
func (g isolated) again(name, command string, sandbox *glovebox.Sandbox) contender {
	return contender{name, func(ctx context.Context) error {
		uncounted := &instance{Stack: g.Stack, http: g.http}
		return uncounted.run(ctx, fmt.Sprintf(`{"command": %s, "sandboxId": %q}`, command, sandbox.ID))
	}}
}

func (g isolated) create(ctx context.Context) (*glovebox.Sandbox, error) {
	sandbox, err := g.Client.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: g.isolation, TTL: time.Hour})
	if err == nil {
		_, err = sandbox.Exec(ctx, glovebox.Command{Args: []string{"true"}})
	}
	return sandbox, err
}

// rest waits until the pool has been refilled, which takes longer than [settle] allows.
func (g isolated) rest(ctx context.Context, live uint32) func() {
	return func() {
		_, _ = g.awaitPool(ctx, live) // If it is not, the run counts as a miss.
		settle()
	}
}

func (g isolated) describe(ctx context.Context) error {
	hosts, err := g.Client.Fleet.ListHosts(ctx, &gloveboxv1.ListHostsRequest{})
	for _, host := range hosts.GetItems() {
		for _, runtime := range host.Runtimes {
			if runtime.Isolation == g.isolation {
				fmt.Printf("%s, emulated: %t\n", runtime.Program, runtime.Emulated)
			}
		}
	}
	return err
}

const (
	runTrue = `["true"]`
	// A pooled sandbox has run `true` before, and not this.
	runJQ = `["jq", "-n", "1"]`
)

func gvisorBench(ctx context.Context) error {
	err := withIsolation("gvisor", func(g isolated) error {
		return withPeers(func(p *peers) error {
			runsc, err := p.runsc(ctx)
			if err = errors.Join(err, g.describe(ctx)); err != nil {
				return err
			}
			warm := g.fresh("Glovebox, warm", runTrue)
			timings, err := timeInTurn(ctx, scaled(50, 15), g.rest(ctx, 0), warm, runsc)
			if err != nil {
				return err
			}
			fmt.Printf("pool misses: %d of %d\n", g.misses.Load(), g.runs.Load())
			atMost("warm gVisor run over runsc run", timings[warm.name].median()/timings[runsc.name].median(), 0.2)
			return nil
		})
	})
	if err != nil {
		return err
	}
	return withIsolation("gvisor", func(g isolated) error { return g.withoutPool(ctx, g.fresh("cold start and run", runTrue)) }, "--pool-min=-1")
}

func microVMBench(ctx context.Context) error {
	err := withIsolation("microvm", func(g isolated) error {
		running, err := g.create(ctx)
		if err = errors.Join(err, g.describe(ctx)); err != nil {
			return err
		}
		pairs := [][2]contender{
			{g.fresh("true, warm", runTrue), g.again("true, running", runTrue, running)},
			{g.fresh("jq, warm", runJQ), g.again("jq, running", runJQ, running)},
		}
		timings, err := timeInTurn(ctx, scaled(15, 7), g.rest(ctx, 1), pairs[0][0], pairs[0][1], pairs[1][0], pairs[1][1])
		if err != nil {
			return err
		}
		fmt.Printf("pool misses: %d of %d\n", g.misses.Load(), g.runs.Load())
		ratio := func(pair [2]contender) float64 {
			return timings[pair[0].name].median() / timings[pair[1].name].median()
		}
		atMost("warm microVM run over a running one's", ratio(pairs[0]), 2)
		fmt.Printf("%-60s %6.2f\n", "the same for a program that it has never run", ratio(pairs[1]))
		return nil
	})
	if err != nil {
		return err
	}
	return withIsolation("microvm", func(g isolated) error {
		// One with a disk cannot start from the saved kernel.
		boot := contender{"boot and run", func(ctx context.Context) error {
			return g.run(ctx, `{"command": ["true"], "isolation": "microvm", "diskMib": 16}`)
		}}
		return g.withoutPool(ctx, boot, g.fresh("restore and run", runTrue))
	}, "--pool-min=-1")
}

// withoutPool times starts, a pause and a resume, and measures idle sandboxes.
func (g isolated) withoutPool(ctx context.Context, starts ...contender) error {
	const rounds, held = 3, 5
	if _, err := timeInTurn(ctx, rounds, settle, starts...); err != nil {
		return err
	}
	before, err := g.memory(ctx)
	var sandbox *glovebox.Sandbox
	for i := 0; i < held && err == nil; i++ {
		sandbox, err = g.create(ctx)
	}
	if err != nil {
		return err
	}
	time.Sleep(2 * time.Second)
	after, err := g.memory(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("MiB for each of %d idle sandboxes: %.1f proportional, and available memory fell by %.1f\n",
		held, (after.inside+after.services-before.inside-before.services)/1024/held, (before.available-after.available)/1024/held)
	var pauses, resumes series
	for range rounds {
		began := time.Now()
		_, pauseErr := sandbox.Pause(ctx)
		paused := time.Now()
		if _, err := sandbox.Resume(ctx); err != nil || pauseErr != nil {
			return errors.Join(pauseErr, err)
		}
		pauses, resumes = append(pauses, milliseconds(paused.Sub(began))), append(resumes, milliseconds(time.Since(paused)))
	}
	fmt.Printf("a pause takes %.0f ms and a resume %.0f (medians of %d)\n", pauses.median(), resumes.median(), rounds)
	return nil
}
