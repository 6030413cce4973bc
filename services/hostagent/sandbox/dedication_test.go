package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/services/hostagent/dedication"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/runtimetest"
)

// keptHost is a table with a keeper, whose last step of a wipe notes what it finds.
type keptHost struct {
	*Table
	t       *testing.T
	runtime *runtimetest.Runtime
	spool   *fakeSpool
	config  dedication.Config
	stop    func()

	wipes  atomic.Int32
	broken atomic.Bool
}

func withKeptHost(t *testing.T, tenancy string, test func(*keptHost)) {
	synctest.Test(t, func(t *testing.T) {
		h := &keptHost{t: t, runtime: threeSecondGuest(t), spool: &fakeSpool{}}
		h.Table = meteredTable(h.runtime, h.spool)
		h.config = dedication.Config{Path: filepath.Join(t.TempDir(), "record"), HostID: "h", Tenancy: tenancy, Spool: h.spool, Changed: func() {}}
		h.open()
		defer func() { h.stop() }()
		defer h.Close()
		test(h)
	})
}

// open starts a keeper from the record, as a new host agent does.
func (h *keptHost) open() {
	keeper, err := dedication.Open(h.config)
	h.check(err)
	for _, s := range h.list() {
		keeper.Adopt(s.Tenant, s.ID, s.Dedicated)
	}
	h.Dedication = keeper
	ctx, cancel := context.WithCancel(h.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		keeper.Run(ctx, []dedication.Step{{Name: "sandboxes", Wipe: h.AwaitGone}, {Name: "the rest", Wipe: h.wipe}})
	})
	h.stop = func() {
		cancel()
		running.Wait()
	}
	synctest.Wait()
}

func (h *keptHost) wipe(context.Context) error {
	if live := h.runtime.Live.Load(); live > 0 {
		h.t.Errorf("a wipe with %d machines alive", live)
	}
	if h.broken.Load() {
		return errors.New("broken")
	}
	h.wipes.Add(1)
	return nil
}

// crash leaves the record and the spool as they are at this moment, less so many of the spool's last events.
func (h *keptHost) crash(lost int) {
	synctest.Wait()
	record, err := os.ReadFile(h.config.Path)
	h.check(err)
	spooled := len(h.spool.events) - lost
	h.stop()
	h.check(os.WriteFile(h.config.Path, record, 0o600))
	h.spool.events = h.spool.events[:spooled]
}

func (h *keptHost) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// start is for the tenant that id begins with, and strict if it ends with "!". It reports whether the host took it.
func (h *keptHost) start(id string) bool {
	h.t.Helper()
	_, err := h.Start(h.t.Context(), &hostv1.SandboxSpec{
		Id: id, Tenant: id[:1], Dedicated: strings.HasSuffix(id, "!"), Shape: fleet.DefaultShape("process"), Ttl: durationpb.New(time.Hour),
	}, nil)
	if refused, ok := errors.AsType[*connect.Error](err); err != nil && (!ok || refused.Code() != connect.CodeResourceExhausted || refused.Meta().Get(rpc.RefusedKey) == "") {
		h.t.Errorf("%s: the API would not place it again: %v", id, err)
	}
	return err == nil
}

// offer starts each in turn. The host must refuse those with a "-" before them, and no other.
func (h *keptHost) offer(ids string) {
	h.t.Helper()
	for id := range strings.FieldsSeq(ids) {
		if id, refused := strings.CutPrefix(id, "-"); h.start(id) == refused {
			h.t.Fatalf("%s: want it refused: %v; the host is %v", id, refused, h.Dedication.Report())
		}
	}
}

func (h *keptHost) release(ids string) {
	for id := range strings.FieldsSeq(ids) {
		h.check(h.Release(h.t.Context(), id, ""))
	}
	synctest.Wait()
}

// is wants the state, the tenant and the number of wipes, after a time.
func (h *keptHost) is(after time.Duration, want string) {
	h.t.Helper()
	time.Sleep(after)
	synctest.Wait()
	report := h.Dedication.Report()
	if got := fmt.Sprint(report.State, "/", report.Tenant, "/", h.wipes.Load()); got != want {
		h.t.Fatalf("the host is %s, want %s", got, want)
	}
}

// billed wants what a ledger would make of the spool, which counts each id once.
func (h *keptHost) billed(want string) {
	h.t.Helper()
	var log []string
	var milliseconds int
	seen := map[string]bool{}
	for _, event := range h.spool.events {
		if quantity, _ := strconv.Atoi(event.Details["quantity"]); !seen[event.Id] {
			milliseconds += quantity
			if strings.HasPrefix(event.Type, "host.") {
				log = append(log, event.Type+"/"+event.Tenant)
			}
		}
		seen[event.Id] = true
	}
	if got := fmt.Sprint(log, milliseconds); got != want {
		h.t.Errorf("the ledger has %s, want %s", got, want)
	}
}

func TestAHostChangesHandsOnlyEmptyAndWiped(t *testing.T) {
	withKeptHost(t, fleet.TenancyAny, func(h *keptHost) {
		h.offer("a1 b1 -a2!")
		h.release("a1 b1")
		h.offer("a3! a4 -b2 -b3!")
		h.is(0, "dedicated/a/1")
		h.release("a3!")
		h.is(time.Minute, "dedicated/a/1")

		// An ended sandbox holds its output until the API has it.
		s, err := h.Find(h.t.Context(), "a4")
		h.check(errors.Join(err, s.Kill(h.t.Context())))
		h.is(30*time.Second, "wiping//1")
		h.offer("-a5 -a6! -b4 -b5!")
		h.release("a4")
		h.is(time.Second, "shared//2")

		h.offer("b6! -a7")
		h.release("b6!")
		h.is(dedication.DefaultIdle-time.Second, "dedicated/b/3")
		h.is(time.Second, "shared//4")
		h.billed("[host.dedicated/a host.released/a host.dedicated/b host.released/b] 71000")
	})
}

func TestOneTenantWinsARaceForAHost(t *testing.T) {
	withKeptHost(t, fleet.TenancyAny, func(h *keptHost) {
		var starts sync.WaitGroup
		for i := range 8 {
			starts.Go(func() { h.start(fmt.Sprintf("%c%d!", 'a'+i%2, i)) })
		}
		starts.Wait()
		for _, s := range h.list() {
			h.is(0, "dedicated/"+s.Tenant+"/1")
		}
		if live := h.runtime.Live.Load(); live != 4 {
			t.Errorf("%d sandboxes run, want the four of one tenant", live)
		}
	})
}

func TestAHostThatCannotBeWipedTakesNothing(t *testing.T) {
	withKeptHost(t, fleet.TenancyAny, func(h *keptHost) {
		h.broken.Store(true)
		h.offer("-a1! -a2! -b1")
		if fault := h.Dedication.Report().Fault; fault != "wipe the rest: broken" {
			t.Errorf("its fault is %q", fault)
		}
		h.broken.Store(false)
		h.is(time.Second, "shared//1")
		h.offer("b2")
		h.billed("[] 0")
	})
}

func TestTenancies(t *testing.T) {
	withKeptHost(t, fleet.TenancyShared, func(h *keptHost) { h.offer("-a1! a2 b1") })
	withKeptHost(t, fleet.TenancyDedicated, func(h *keptHost) {
		h.is(0, "vacant//1")
		h.offer("-a1 a2! -a3 -b1!")
		h.is(0, "dedicated/a/1")
		h.release("a2!")
		h.is(dedication.DefaultIdle, "vacant//2")
	})
	withKeptHost(t, fleet.TenancyDrain, func(h *keptHost) {
		h.offer("b1 -a1! -b2 -a2")
		h.is(time.Minute, "draining/a/0")
		h.release("b1")
		h.is(0, "dedicated/a/1")
		h.is(dedication.DefaultIdle, "shared//2")
		h.billed("[] 0") // The tenant never came back.
	})
}

func TestADrainedHostIsBilledWhateverTrustKeepsIt(t *testing.T) {
	withKeptHost(t, fleet.TenancyDrain, func(h *keptHost) {
		h.offer("b1 -a1!")
		h.release("b1")
		h.offer("a2 -b2")
		h.is(90*time.Second+500*time.Millisecond, "dedicated/a/1")
		h.release("a2")
		h.is(time.Second, "shared//2")
		h.billed("[host.dedicated/a host.released/a] 91000")
	})
}

func TestADedicationOutlastsCrashesAndIsBilledOnce(t *testing.T) {
	for _, lost := range []int{0, 1} {
		withKeptHost(t, fleet.TenancyAny, func(h *keptHost) {
			h.offer("a1!")
			time.Sleep(2 * time.Minute)
			h.crash(lost)
			time.Sleep(90 * time.Second) // Its sandbox lives on, so this is billed.
			h.open()
			h.offer("-b1 -b2!")
			h.release("a1!")
			h.crash(0)
			time.Sleep(time.Hour) // This is not.
			h.open()
			h.offer("-b3 -b4!")
			h.is(dedication.DefaultIdle, "shared//2")
			h.crash(2 * lost)
			h.open()
			h.offer("b5")
			h.billed("[host.dedicated/a host.released/a] 220000")
		})
	}
}

func TestAnUnreadableRecordStopsTheHost(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record")
	for _, content := range []string{"", `{"version": 2}`} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := dedication.Open(dedication.Config{Path: path}); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
