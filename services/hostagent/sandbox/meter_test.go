package sandbox

import (
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-yamux/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/pool"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/runtimetest"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

type fakeSpool struct {
	err error
	// hang, if set, holds up each append until it is closed.
	hang chan struct{}

	mu     sync.Mutex
	events []*v1.Event
}

func (f *fakeSpool) Err() error { return f.err }

func (f *fakeSpool) Append(events ...[]byte) error {
	if f.hang != nil {
		<-f.hang
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, encoded := range events {
		event := &v1.Event{}
		if err := proto.Unmarshal(encoded, event); err != nil {
			return err
		}
		f.events = append(f.events, event)
	}
	return nil
}

// want gives each reading as alive_ms/cpu_ms.
func (f *fakeSpool) want(t *testing.T, readings string) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	var got []string
	for _, event := range f.events {
		got = append(got, event.Details["alive_ms"]+"/"+event.Details["cpu_ms"])
	}
	if strings.Join(got, " ") != readings {
		t.Errorf("the spool has %v, want [%s]", got, readings)
	}
}

func meteredTable(rt *runtimetest.Runtime, spool *fakeSpool) *Table {
	return NewTable(Config{Spool: spool, CapacityMiB: 4096, CPUs: []uint32{0}, Changed: func() {}, Pools: pool.New(pool.Config{
		Runtimes: map[string]runtime.Runtime{"process": rt},
		Resolve:  func(string) (template.Template, error) { return template.Template{}, nil },
		Starts:   1, Room: func() bool { return true },
	})})
}

// threeSecondGuest takes three seconds over each command, and answers all else at once.
func threeSecondGuest(t *testing.T) *runtimetest.Runtime {
	return &runtimetest.Runtime{T: t, Script: func(request *guestv1.Request, stream *yamux.Stream) {
		if request.Start != nil {
			time.Sleep(3 * time.Second)
		}
		_ = channel.Send(stream, &guestv1.Reply{Exit: &guestv1.Exit{RanNanos: int64(3 * time.Second)}, Done: true})
	}}
}

func TestMillisecondsRoundAfterMultiplying(t *testing.T) {
	for _, c := range []struct {
		span   time.Duration
		factor uint32
		want   string
	}{
		{499 * time.Microsecond, 1, "0"}, {500 * time.Microsecond, 1, "1"}, {250 * time.Microsecond, 512, "128"}, {720 * time.Hour, 1 << 20, "2717908992000000"},
	} {
		if got := milliseconds(c.span, c.factor); got != c.want {
			t.Errorf("%v times %d: got %s, want %s", c.span, c.factor, got, c.want)
		}
	}
}

func TestAOneRunSandboxPaysForItsRunAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt, spool := threeSecondGuest(t), &fakeSpool{}
		rt.CPU.Store(int64(40 * time.Millisecond))
		table := meteredTable(rt, spool)
		spec := &hostv1.SandboxSpec{Id: "sandbox", Shape: fleet.DefaultShape("process")}
		if _, err := table.Start(t.Context(), spec, &hostv1.RunSpec{Id: "run", Timeout: durationpb.New(time.Minute)}); err != nil {
			t.Fatal(err)
		}
		rt.CPU.Add(int64(7 * time.Millisecond))
		time.Sleep(time.Second)
		if young, all := table.Readings(2*time.Second), table.Readings(0); len(young) != 0 || len(all) != 1 {
			t.Errorf("%d readings of old sandboxes, and %d of all", len(young), len(all))
		}
		time.Sleep(30 * time.Second)
		table.Close()
		spool.want(t, "3000/7")
	})
}

func TestAFullOrHungSpoolRefusesWorkButNoKill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt := threeSecondGuest(t)
		s := startScripted(t, rt)
		spool := s.table.Spool.(*fakeSpool)
		spool.err, spool.hang = errors.New("no room"), make(chan struct{})
		_, runErr := s.StartRun(&hostv1.RunSpec{Id: "run"})
		_, startErr := s.table.Start(t.Context(), &hostv1.SandboxSpec{Id: "other", Shape: fleet.DefaultShape("process")}, nil)
		if !errors.Is(runErr, spool.err) || !errors.Is(startErr, spool.err) {
			t.Errorf("a run got %v, and a sandbox %v", runErr, startErr)
		}
		time.Sleep(time.Second)
		if err := s.Kill(t.Context()); err != nil || rt.Live.Load() != 0 {
			t.Errorf("the kill got %v, and left %d machines", err, rt.Live.Load())
		}
		close(spool.hang)
		synctest.Wait()
		spool.want(t, "1000/0")
	})
}

func TestAdoptionNeitherLosesNorGrowsAReading(t *testing.T) {
	for name, c := range map[string]struct {
		onlyRun, dead bool
		final         *final
		idleAfter     time.Duration
		want          string
	}{
		"it goes on":                  {want: "60000/7"},
		"it died meanwhile":           {dead: true, want: "2000/7"},
		"its one run ended meanwhile": {onlyRun: true, want: "3000/7"},
		"it lingered":                 {onlyRun: true, idleAfter: time.Second, want: "1000/7"},
		"it died while it lingered":   {onlyRun: true, dead: true, idleAfter: time.Second, want: "1000/7"},
		"it was being killed":         {final: &final{Ending: endKilled}, want: "1/1"},
		"it died after its reading":   {dead: true, final: &final{}, want: "1/1"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rt, spool, ready := threeSecondGuest(t), &fakeSpool{}, time.Now().Add(-time.Minute)
				rt.CPU.Store(int64(47 * time.Millisecond))
				instance, _, err := rt.Start(t.Context(), nil, template.Template{})
				if err != nil {
					t.Fatal(err)
				}
				state := saved{Sandbox: record{ID: "sandbox", Expires: ready.Add(time.Hour), Origin: origin{Ready: ready, IdleCPU: 40 * time.Millisecond}}}
				if c.onlyRun {
					state.Sandbox.OnlyRun, state.Runs = "run", []runRecord{{ID: "run", Began: ready}}
				}
				err = writeJSON(instance.Dir()+recordFile, state)
				if c.final != nil {
					c.final.Event, _ = proto.Marshal(&v1.Event{Details: map[string]string{"alive_ms": "1", "cpu_ms": "1"}})
					err = errors.Join(err, writeJSON(instance.Dir()+finalFile, c.final))
				}
				if c.idleAfter > 0 {
					keepFinal(instance, final{IdleSince: ready.Add(c.idleAfter)})
				}
				if c.dead {
					err = errors.Join(err, instance.(*runtimetest.Instance).Session.Close())
				}
				table := meteredTable(rt, spool)
				table.LastMetered = ready.Add(2 * time.Second)
				if err := errors.Join(err, table.Adopt(rt, instance)); err != nil {
					t.Fatal(err)
				}
				synctest.Wait()
				if c.final != nil && c.final.Ending != "" && rt.Live.Load() != 0 {
					t.Error("it lives on unmetered")
				}
				table.Close()
				spool.want(t, c.want)
				if _, err := os.Stat(instance.Dir() + finalFile); err != nil {
					t.Errorf("another crash would find no last reading: %v", err)
				}
			})
		})
	}
}

func TestAGuestThatOnlyClaimsToBeDonePaysForItsCPU(t *testing.T) {
	for name, run := range map[string]*hostv1.RunSpec{"its one run ended": {Id: "run", Timeout: durationpb.New(time.Minute)}, "it expired": nil} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rt := &runtimetest.Runtime{T: t, Script: func(request *guestv1.Request, stream *yamux.Stream) {
					if request.Start != nil {
						time.Sleep(3 * time.Second)
					}
					_ = channel.Send(stream, &guestv1.Reply{Exit: &guestv1.Exit{Outputs: true}, Outputs: true, Done: true})
				}}
				spool, live := &fakeSpool{}, &fakeSpool{}
				table := meteredTable(rt, spool)
				spec := &hostv1.SandboxSpec{Id: "sandbox", Shape: fleet.DefaultShape("process"), Ttl: durationpb.New(3 * time.Second)}
				if _, err := table.Start(t.Context(), spec, run); err != nil {
					t.Fatal(err)
				}
				for range 2 {
					time.Sleep(2 * time.Minute)
					rt.CPU.Add(int64(time.Minute))
					if err := live.Append(table.Readings(0)...); err != nil {
						t.Fatal(err)
					}
				}
				rt.CPU.Add(int64(time.Second))
				table.Close()
				live.want(t, "3000/60000 3000/120000")
				spool.want(t, "3000/121000")
			})
		})
	}
}
