package compute

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAHostThatHangsHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hung, done atomic.Int32
		byHost := map[string][]job{
			"hangs": slices.Repeat([]job{func(ctx context.Context) error { hung.Add(1); <-ctx.Done(); return ctx.Err() }}, 1000),
			"well":  slices.Repeat([]job{func(context.Context) error { done.Add(1); return nil }}, 100),
		}
		c, began := newCrew(), time.Now()
		for range 3 {
			if c.do(t.Context(), byHost) == nil {
				t.Error("a sweep passed as complete")
			}
		}
		if took := time.Since(began); took != sweepEvery || done.Load() != 300 || hung.Load() != parallel {
			t.Errorf("three sweeps took %v and did %d chores, with %d hanging", took, done.Load(), hung.Load())
		}
		if c.workers.Wait(); time.Since(began) != shiftTimeout {
			t.Errorf("the host was given %v", time.Since(began))
		}
		failure := errors.New("refused")
		if err := c.do(t.Context(), map[string][]job{"hangs": {func(context.Context) error { return failure }}}); !errors.Is(err, failure) {
			t.Errorf("its next sweep gave %v", err)
		}
	})
}

func TestTheChoresOfAllHostsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		byHost := map[string][]job{}
		for id := range rune(crewSize) {
			byHost[string('a'+id)] = slices.Repeat([]job{func(context.Context) error { time.Sleep(time.Millisecond); return nil }}, parallel)
		}
		began := time.Now()
		if err := newCrew().do(t.Context(), byHost); err != nil || time.Since(began) != parallel*time.Millisecond {
			t.Errorf("they took %v: %v", time.Since(began), err)
		}
	})
}
