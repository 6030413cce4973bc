package hosts

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/replicas"
	"github.com/glovebox-dev/glovebox/internal/rpc"
)

const (
	probeEvery, probeTimeout = time.Second, 2 * time.Second
	// probedHosts is how many one round asks, and cutOffAfter how many rounds in a row none of them may answer.
	probedHosts, cutOffAfter = 3, 2
)

// Probe keeps [Fleet.Reach] up to date until ctx ends.
func (f *Fleet) Probe(ctx context.Context) {
	for failed := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(probeEvery):
		}
		if err := f.probeSome(ctx); err == nil {
			failed = 0
			f.cutOff.Store(nil)
		} else if failed++; failed >= cutOffAfter {
			f.cutOff.Store(new(fmt.Errorf("hosts send heartbeats, but none answers: %w", err)))
		}
	}
}

// Reach returns an error while this replica hears hosts and cannot call them. Another replica may do better.
func (f *Fleet) Reach(context.Context) error {
	if err := f.cutOff.Load(); err != nil {
		return *err
	}
	return nil
}

// probeSome succeeds if any host answers, with whatever status, or if there is none.
func (f *Fleet) probeSome(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	live := f.Live()
	rand.Shuffle(len(live), func(i, j int) { live[i], live[j] = live[j], live[i] })
	failures := make([]error, min(len(live), probedHosts))
	var probes sync.WaitGroup
	for i := range failures {
		probes.Go(func() { failures[i] = f.Client(live[i].GetHost().GetId(), live[i].GetAddress()).probe(ctx) })
	}
	if probes.Wait(); slices.Contains(failures, nil) {
		return nil
	}
	return errors.Join(failures...)
}

// probe asks for no body, so that the connection stays in the pool.
func (c *Client) probe(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, rpc.BaseURL+replicas.HealthPath, nil)
	if err != nil {
		return err
	}
	response, err := c.pool.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
