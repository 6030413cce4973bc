package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/glovebox-dev/glovebox/internal/postgres"
	"github.com/glovebox-dev/glovebox/services/api/storeload"
)

const (
	sandboxesPerHost = 100
	// cellTenants share the load, and cellCallers is as many as an API replica has connections.
	cellTenants, cellCallers = 64, 16
	// cellSandboxes are alive while the standing load is measured.
	cellSandboxes = 10_000
)

// cellRates are what each part of a cell does in a second, by itself on this machine.
type cellRates struct {
	runs, runsOfOneTenant, permits, swept float64
	relayed, published, heartbeats        float64
	logged, readings                      float64
}

func cellBench(ctx context.Context) error {
	return withPostgres(ctx, measureCell)
}

func measureCell(ctx context.Context, cluster *postgres.Cluster, dir string) error {
	var r cellRates
	if err := withStreams(dir, func(s *streams) error {
		for _, measure := range []func() error{
			func() error { return r.measureDatabase(ctx, cluster, s) },
			func() error { return r.measureStream(ctx, s) },
			func() error { return r.measureHeartbeats(ctx, s) },
		} {
			if err := measure(); err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return err
	}
	if err := withBooks(ctx, cluster, dir, "cell", func(b *books) error { return r.measureLedger(ctx, b) }); err != nil {
		return err
	}
	r.report()
	return nil
}

// perSecond has some callers repeat a step for half of -span. A step says how much it has done.
func perSecond(ctx context.Context, callers int, step func(caller, turn int) (int, error)) (float64, error) {
	var done atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for caller := range callers {
		group.Go(func() error {
			for turn := 0; time.Since(began) < *span/2; turn++ {
				count, err := step(caller, turn)
				if err := cmp.Or(err, ctx.Err()); err != nil {
					return err
				}
				done.Add(int64(count))
			}
			return nil
		})
	}
	err := group.Wait()
	return float64(done.Load()) / time.Since(began).Seconds(), err
}

func cellHost(sandbox int) string { return fmt.Sprint("host-", sandbox/sandboxesPerHost) }

func (r *cellRates) measureDatabase(ctx context.Context, cluster *postgres.Cluster, s *streams) error {
	url, err := cluster.Database(ctx, "api")
	if err != nil {
		return err
	}
	load, err := storeload.Open(ctx, url, s.conns[0], cellTenants)
	if err != nil {
		return err
	}
	defer load.Close()
	live := make([]storeload.Run, cellSandboxes)
	var starts errgroup.Group
	starts.SetLimit(cellCallers)
	for i := range live {
		starts.Go(func() (err error) {
			live[i], err = load.Start(ctx, i%cellTenants, cellHost(i))
			return err
		})
	}
	if err := starts.Wait(); err != nil {
		return err
	}

	var finished atomic.Int64
	runsOf := func(tenants int) (float64, error) {
		return perSecond(ctx, cellCallers, func(caller, turn int) (int, error) {
			run, err := load.Start(ctx, (caller+turn*cellCallers)%tenants, cellHost(turn%cellSandboxes))
			if err != nil {
				return 0, err
			}
			finished.Add(1)
			return 1, load.Finish(ctx, run)
		})
	}
	if r.runs, err = runsOf(cellTenants); err != nil {
		return err
	}
	if r.runsOfOneTenant, err = runsOf(1); err != nil {
		return err
	}
	if r.permits, err = perSecond(ctx, cellCallers, func(int, int) (int, error) { return 1, load.ReadPermit(ctx, live[rand.N(len(live))]) }); err != nil {
		return err
	}
	if r.swept, err = perSecond(ctx, 1, func(int, int) (int, error) { return load.Survey(ctx) }); err != nil {
		return err
	}
	began := time.Now()
	if err := load.Relay(ctx); err != nil {
		return err
	}
	took, written := time.Since(began), storeload.EventsPerRun*(finished.Load()+cellSandboxes/2)
	if held, err := s.held(ctx); err != nil || held != written {
		return cmp.Or(err, fmt.Errorf("the stream has %d of %d events", held, written))
	}
	r.relayed = float64(written) / took.Seconds()
	return nil
}

// report works out how many hosts each part carries, for a load that docs/scale.md explains.
func (r *cellRates) report() {
	const (
		life = 120.0 // seconds, of a sandbox that is made for one run
		runs = sandboxesPerHost / life
	)
	fmt.Printf("Each host has %d sandboxes that live for %g s, one run each.\n%-46s %10s %10s %8s\n", sandboxesPerHost, life, "", "a second", "per host", "hosts")
	row := func(name string, rate, perHost float64) float64 {
		fmt.Printf("%-46s %10.0f %10.2f %8.0f\n", name, rate, perHost, rate/perHost)
		return perHost / rate
	}
	api := row("runs recorded", r.runs, runs)
	row("runs recorded for one tenant", r.runsOfOneTenant, runs)
	api += row("permits read", r.permits, sandboxesPerHost/30.0)
	api += row("sandboxes read by two replicas' sweeps", r.swept, 2*sandboxesPerHost/2.0)
	api += row("events relayed from the outbox", r.relayed, storeload.EventsPerRun*runs)
	row("events published to three JetStream servers", r.published, storeload.EventsPerRun*runs)
	row("heartbeats heard by a scheduler", r.heartbeats, 1+2*runs)
	ledger := row("events logged by the ledger", r.logged, 6*runs+sandboxesPerHost/600.0)
	ledger += row("live readings taken by the ledger", r.readings, sandboxesPerHost/2.0)
	fmt.Printf("All together, the API's database carries %.0f such hosts, and the ledger %.0f.\n", 1/api, 1/ledger)
}
