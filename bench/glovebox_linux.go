package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// instance is a real `glovebox up`, with PostgreSQL's fsync on as always.
type instance struct {
	*stack.Stack
	http *http.Client
	// runs counts the runs made, and misses those that found no warm sandbox.
	runs, misses atomic.Int64
}

// withInstance starts an instance for the length of use.
func withInstance(use func(*instance) error, flags ...string) error {
	return withBuild("", use, flags...)
}

// withBuild is withInstance for another glovebox program, if bin names one.
func withBuild(bin string, use func(*instance) error, flags ...string) error {
	s, err := stack.New(flags...)
	if err != nil {
		return err
	}
	s.Bin = cmp.Or(bin, s.Bin)
	if err = s.Launch(); err == nil {
		err = use(&instance{Stack: s, http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}})
	}
	if err != nil { // Close removes the log.
		err = fmt.Errorf("%w\nthe end of the instance's log:\n%s", err, s.LogTail())
	}
	return errors.Join(err, s.Close())
}

// withEarlier is withInstance for the program of -before. Without one, use gets nil.
func withEarlier(use func(*instance) error, flags ...string) error {
	if *before == "" {
		return use(nil)
	}
	return withBuild(*before, use, flags...)
}

// runTrue makes one authenticated POST /v1/runs, as any REST client would.
func (g *instance) runTrue(ctx context.Context) error {
	return g.run(ctx, `{"command": ["true"], "isolation": "process"}`)
}

func (g *instance) run(ctx context.Context, order string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.URL+"/v1/runs", strings.NewReader(order))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+g.Key)
	response, err := g.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	var run struct {
		Ending   string
		ExitCode int
		Warm     bool
	}
	if err := errors.Join(err, json.Unmarshal(body, &run)); err != nil || run.Ending != "exited" || run.ExitCode != 0 {
		return errors.Join(fmt.Errorf("the run failed: %s", body), err)
	}
	if g.runs.Add(1); !run.Warm {
		g.misses.Add(1)
	}
	return nil
}

// awaitFullPool returns once no used sandbox is left and the pool is at its target, and gives that size.
func (g *instance) awaitFullPool(ctx context.Context) (uint32, error) { return g.awaitPool(ctx, 0) }

// awaitPool is the same while so many sandboxes live on.
func (g *instance) awaitPool(ctx context.Context, live uint32) (uint32, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ; ; time.Sleep(20 * time.Millisecond) {
		hosts, err := g.Client.Fleet.ListHosts(ctx, &gloveboxv1.ListHostsRequest{})
		if err != nil {
			return 0, fmt.Errorf("wait for the pool: %w", err)
		}
		for _, host := range hosts.Items {
			// A heartbeat that has not counted every run is stale.
			if pool := host.Pools[0]; host.Sandboxes == live && pool.Ready >= pool.Target && int64(pool.Hits+pool.Misses) >= g.runs.Load()+int64(live) {
				return pool.Ready, nil
			}
		}
	}
}
