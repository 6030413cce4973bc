package pool

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/runtimetest"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

const least, most = 2, 8

type fixture struct {
	*Pools
	t       *testing.T
	runtime *runtimetest.Runtime
	digest  atomic.Value
	full    atomic.Bool
}

// withPools runs test on a false clock, with filled pools, and checks that they leave no machine.
func withPools(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, runtime: &runtimetest.Runtime{T: t}}
		f.digest.Store("first")
		f.Pools = New(Config{
			Runtimes: map[string]runtime.Runtime{"process": f.runtime},
			Resolve: func(name string) (template.Template, error) {
				return template.Template{Name: name, Digest: f.digest.Load().(string)}, nil
			},
			Min: least, Max: most, Starts: 8, Room: func() bool { return !f.full.Load() }, Changed: func() {},
		})
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { f.Run(ctx) })
		f.wantAfter(settle, least)
		test(f)
		stop()
		running.Wait()
		f.wantAfter(0, 0)
	})
}

const settle = 3 * time.Second

// wantAfter counts the machines that exist, which are the pooled ones once tests have destroyed theirs.
func (f *fixture) wantAfter(wait time.Duration, machines int32) {
	f.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	if got := f.runtime.Live.Load(); got != machines {
		f.t.Errorf("there are %d machines, want %d", got, machines)
	}
}

// use takes a machine and destroys it.
func (f *fixture) use(shape *hostv1.Shape) (*Machine, bool) {
	m, warm, err := f.Take(f.t.Context(), shape)
	if err == nil {
		err = m.Destroy()
	}
	if err != nil {
		f.t.Error(err)
	}
	return m, warm
}

func usual() *hostv1.Shape { return fleet.DefaultShape("process") }

func TestFollowsDemandUpAndDown(t *testing.T) {
	withPools(t, func(f *fixture) {
		for _, burst := range []int32{5, 3 * most} {
			for range burst {
				f.use(usual())
			}
			f.wantAfter(settle, min(burst, most))
		}
		f.wantAfter(2*time.Minute, least)
	})
}

func TestOtherShapesAreWarmOnlyWhileWanted(t *testing.T) {
	withPools(t, func(f *fixture) {
		small, disk := usual(), usual()
		small.MemoryMib, disk.DiskMib = 64, 1024
		for round := range 2 {
			_, smallWarm := f.use(small)
			_, diskWarm := f.use(disk)
			if smallWarm != (round == 1) || diskWarm {
				t.Errorf("round %d: warm is %v, and %v with a disk", round, smallWarm, diskWarm)
			}
			f.wantAfter(settle, least+1)
		}
		f.wantAfter(2*time.Minute, least)
	})
}

func TestNeverServesAStaleTemplate(t *testing.T) {
	withPools(t, func(f *fixture) {
		f.digest.Store("second")
		if m, warm := f.use(usual()); warm || m.Template.Digest != "second" {
			t.Errorf("straight after a change: %s, warm %v", m.Template.Digest, warm)
		}
		// With no claim to prompt it, the pool renews itself.
		f.digest.Store("third")
		f.wantAfter(settle, least)
		if m, warm := f.use(usual()); !warm || m.Template.Digest != "third" {
			t.Errorf("a while after a change: %s, warm %v", m.Template.Digest, warm)
		}
	})
}

func TestNeverServesADeadMachine(t *testing.T) {
	withPools(t, func(f *fixture) {
		f.mu.Lock()
		for _, m := range f.pools[fleet.PoolKey(usual())].ready {
			_ = m.Instance.(*runtimetest.Instance).Session.Close()
		}
		f.mu.Unlock()
		synctest.Wait()
		if _, warm := f.use(usual()); warm {
			t.Error("a machine whose guest had gone was served")
		}
		f.wantAfter(settle, least)
	})
}

func TestAMachineIsServedOnce(t *testing.T) {
	withPools(t, func(f *fixture) {
		var served sync.Map
		for range 5 {
			var claims sync.WaitGroup
			for range 2 * most {
				claims.Go(func() {
					m, _ := f.use(usual())
					if _, again := served.LoadOrStore(m, nil); again {
						t.Error("a machine was served twice")
					}
				})
			}
			claims.Wait()
			f.wantAfter(settle, most)
		}
	})
}

func TestAFullHostIsNotRefilled(t *testing.T) {
	withPools(t, func(f *fixture) {
		f.full.Store(true)
		f.use(usual())
		f.wantAfter(settle, least-1)
		f.full.Store(false)
		f.wantAfter(settle, least)
	})
}
