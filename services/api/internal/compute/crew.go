package compute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

const (
	// crewSize bounds the chores of all hosts together, of which one host has [parallel].
	crewSize = 4 * parallel
	// shiftTimeout bounds a host's chores of one sweep. A later sweep finds those that are left.
	shiftTimeout = 3 * callTimeout
)

type job func(context.Context) error

// crew does each host's chores apart, so that a host that hangs on them holds up no other.
type crew struct {
	hands *semaphore.Weighted
	// busy holds the ids of the hosts whose chores are under way.
	busy    sync.Map
	workers sync.WaitGroup
}

func newCrew() *crew { return &crew{hands: semaphore.NewWeighted(crewSize)} }

// do starts the jobs of each host that has none under way. It waits for them until the next sweep is due, and returns one of their errors.
func (c *crew) do(ctx context.Context, byHost map[string][]job) (err error) {
	results, started := make(chan error, len(byHost)), 0
	for id, jobs := range byHost {
		if _, busy := c.busy.LoadOrStore(id, true); busy {
			err = fmt.Errorf("host %s is still at the chores of an earlier sweep", id)
			continue
		}
		started++
		c.workers.Go(func() {
			failure := c.work(ctx, jobs)
			c.busy.Delete(id)
			results <- failure
		})
	}
	for due := time.After(sweepEvery); started > 0; started-- {
		select {
		case failure := <-results:
			err = cmp.Or(err, failure)
		case <-due:
			return cmp.Or(err, errors.New("some hosts are slow at their chores"))
		}
	}
	return err
}

func (c *crew) work(ctx context.Context, jobs []job) error {
	ctx, cancel := context.WithTimeout(ctx, shiftTimeout)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, one := range jobs {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			if err := c.hands.Acquire(ctx, 1); err != nil {
				return err
			}
			defer c.hands.Release(1)
			ctx, cancel := context.WithTimeout(ctx, callTimeout)
			defer cancel()
			return one(ctx)
		})
	}
	return group.Wait()
}
