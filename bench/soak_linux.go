package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
)

var soakFor = flag.Duration("soak", 30*time.Minute, "length of the benchmark soak")

const (
	// choreGap is the time from the start of one chore to that of the next.
	choreGap = 300 * time.Millisecond
	censuses = 90
	// leastCount keeps one more connection among a handful from looking like growth.
	leastCount = 20
)

// soak keeps a mixed load going, and looks for anything that grows. The first third is a warm-up.
func soak(ctx context.Context) error {
	return withOutside(func(o outside) error {
		return withInstance(func(g *instance) error {
			chores, err := g.chores(ctx)
			if err != nil {
				return err
			}
			history, done, failed := map[gauge]series{}, 0, 0
			order, began := rand.New(rand.NewPCG(1, 2)), time.Now()
			for taken := 1; taken <= censuses; taken++ {
				// Whole rounds, so that each census follows the same work.
				for time.Since(began) < *soakFor*time.Duration(taken)/censuses {
					for _, index := range order.Perm(len(chores)) {
						next := time.Now().Add(choreGap)
						if err := chores[index].run(ctx); err != nil {
							failed++
							fmt.Printf("%s failed: %v\n", chores[index].name, err)
						}
						if done++; pace.Pause(ctx, time.Until(next)) != nil {
							return ctx.Err()
						}
					}
				}
				now, err := g.census(ctx)
				if err != nil {
					return err
				}
				for gauge, figure := range now {
					history[gauge] = append(history[gauge], figure)
				}
				if taken%6 == 0 {
					fmt.Printf("%v, %d chores: %s\n", time.Since(began).Round(time.Second), done, now)
				}
			}
			judgeFlatness(history)
			atMost(fmt.Sprintf("chores that failed, of %d", done), float64(failed), 0)
			return nil
		}, o.flags()...)
	})
}

// growth is the median of the last third of a series over that of the middle one.
func growth(s series, least float64) float64 {
	middle, last := s[len(s)/3:2*len(s)/3], s[2*len(s)/3:]
	return max(last.median(), least) / max(middle.median(), least)
}

func judgeFlatness(history map[gauge]series) {
	type grown struct {
		owner string
		by    float64
	}
	worst := map[string]grown{}
	fmt.Printf("%-28s %9s %9s %9s %9s   (median of each third)\n", "", "first", "middle", "last", "growth")
	for _, g := range slices.SortedFunc(maps.Keys(history), gauge.compare) {
		s, least := history[g], float64(leastCount)
		if g.kind == memoryGauge {
			least = 0
		}
		by, third := growth(s, least), len(s)/3
		fmt.Printf("%-28s %9.1f %9.1f %9.1f %9.2f\n", g.kind+", "+g.owner, s[:third].median(), s[third:2*third].median(), s[2*third:].median(), by)
		kind := g.kind
		if g == (gauge{memoryGauge, "up"}) {
			kind = "memory in NATS" // Its cache fills for longer than the warm-up, and must not hide a service's growth.
		}
		if by > worst[kind].by {
			worst[kind] = grown{g.owner, by}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(worst)) {
		atMost(fmt.Sprintf("most growth of %s (%s)", kind, worst[kind].owner), worst[kind].by, 1.1)
	}
}
