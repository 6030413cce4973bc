package placement

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type dice struct {
	*rand.Rand
	// variety is how often in 100 a host differs from the usual one in each respect, and full how often it has little room.
	variety, full int
}

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func mostly[T any](d dice, usual T, others ...T) T {
	if d.IntN(100) < d.variety {
		return oneOf(d, others...)
	}
	return usual
}

func (d dice) beat(id int) *hostv1.Heartbeat {
	host := &gloveboxv1.Host{
		Id: fmt.Sprint(id), Cpus: mostly[uint32](d, 4, 1), CapacityMib: oneOf[uint32](d, 8192, 16384), FreeMib: mostly[uint32](d, 9, 0),
		Isolations: mostly(d, []string{"microvm", "process"}, []string{"process"}, nil), Sandboxes: mostly[uint32](d, 3, 0),
		Runtimes:   []*gloveboxv1.Runtime{{Isolation: "microvm", Emulated: mostly(d, false, true), SnapshotFormat: mostly(d, "one", "two")}},
		Templates:  []*gloveboxv1.Template{{Name: "base", Digest: mostly(d, "aa", "bb", "cc")}, {Name: mostly(d, "data", "go"), Digest: mostly(d, "dd", "aa", "")}},
		Dedication: &gloveboxv1.Dedication{Tenancy: mostly(d, fleet.TenancyAny, fleet.Tenancies...), State: mostly(d, fleet.Shared, append(states, "new")...)},
		Pools:      []*gloveboxv1.Pool{{Key: oneOf(d, "key", "other"), Ready: oneOf[uint32](d, 0, 1, 2)}},
	}
	if host.Dedication.State != fleet.Shared && host.Dedication.State != fleet.Vacant {
		host.Dedication.Tenant = oneOf(d, "a", "b", "")
	}
	if host.CommittedMib = d.Uint32N(host.CapacityMib); d.IntN(100) < d.full {
		host.CommittedMib = host.CapacityMib + 50 - d.Uint32N(600)
	}
	return &hostv1.Heartbeat{
		Host: host, FreeSlots: mostly[uint32](d, 9, 0, 1), MemoryMib: oneOf[uint32](d, 2000, 4096, 4100), FreeDiskMib: oneOf(d, 0, d.Uint32N(2000), d.Uint32N(9000)),
		Refusing: mostly(d, false, false, true), Cordon: &hostv1.Cordon{On: mostly(d, false, true)},
	}
}

func (d dice) request() *Request {
	return &Request{
		Tenant: oneOf(d, "a", "b", "c"), Dedicated: d.IntN(4) == 0, Isolation: oneOf(d, "process", "microvm", "microvm", "microvm", mostly(d, "process", "gvisor")),
		Template: oneOf(d, "", "base", "base", "data", "go"), TemplateDigest: oneOf(d, "", "", "", "", "aa", "bb", mostly(d, "aa", "zz")), SnapshotFormat: mostly(d, "", "one", "two"),
		MilliCpus: mostly[uint32](d, 1000, 2000, 9000), MemoryMib: oneOf(d, 0, 512, d.Uint32N(700), d.Uint32N(4300), 4098), DiskMib: oneOf(d, 0, 0, d.Uint32N(1500), d.Uint32N(9500)), PoolKey: "key",
	}
}

func TestTheIndexAgreesWithAScanOfEveryHost(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(150) {
		d := dice{Rand: rand.New(rand.NewPCG(seed, 0))}
		d.variety, d.full = oneOf(d, 2, 15, 50), oneOf(d, 0, 90, 100)
		var x Index
		var reserved []Reservation
		hosts := make([]Host, oneOf(d, 1, 5, 20, 90))
		for i := range hosts {
			x.Hear(&hosts[i], d.beat(i))
		}
		for step := range 400 {
			i, r := d.IntN(len(hosts)), d.request()
			switch h, act := &hosts[i], d.IntN(10); {
			case act < 4:
				fitted := h.Live() && h.Fits(r)
				if change := x.Hear(h, d.beat(i)); !fitted && h.Fits(r) && !change.Gained {
					t.Fatalf("seed %d, step %d: a host gained room unnoticed", seed, step)
				}
			case act < 5 && h.Live():
				x.Remove(h)
			case act < 6:
				x.Hold(h, oneOf(d, nil, d.request()))
			case act < 8 && len(reserved) > 0:
				x.Release(reserved[0])
				reserved = reserved[1:]
			}
			got, want := x.search(r), Place(x.hosts, r)
			if fault := disagreement(&x, got, want, r); fault != "" {
				t.Fatalf("seed %d, step %d: %s for %v", seed, step, fault, r)
			}
			outcomes[fmt.Sprint("placed ", got.Host != nil, ", impossible ", got.Impossible())]++
			if got.Host != nil {
				reserved = append(reserved, x.Reserve(r, got))
			}
			if h := x.HostToHold(r); (h != nil) != slices.ContainsFunc(x.hosts, func(h *Host) bool { return h.CanHold(r) }) || h != nil && !h.CanHold(r) {
				t.Fatalf("seed %d, step %d: %+v is to hold room for %v", seed, step, h, r)
			}
		}
		for len(x.hosts) > 0 {
			x.Remove(oneOf(d, x.hosts...))
		}
		if len(x.shelves)+len(x.warm) > 0 {
			t.Fatalf("seed %d: an index without hosts keeps %v and %v", seed, x.shelves, x.warm)
		}
	}
	for _, count := range outcomes {
		if len(outcomes) != 3 || count < 5000 {
			t.Fatalf("too little variety: %v", outcomes)
		}
	}
}

func disagreement(x *Index, got, want Decision, r *Request) string {
	switch {
	case (got.Host == nil) != (want.Host == nil), got.Impossible() != want.Impossible():
		return fmt.Sprintf("got %+v, want %+v", got, want)
	case got.Host != nil && (!got.Host.Live() || !got.Host.Fits(r) || got.Host.standing(r) != want.Host.standing(r) || got.Warm != got.Host.isWarm(r)):
		return fmt.Sprintf("got %+v, want one as good as %+v", got.Host, want.Host)
	case got.Impossible() && got.Explain(r) != want.Explain(r):
		return fmt.Sprintf("got %q, want %q", got.Explain(r), want.Explain(r))
	case got.Host == nil && want.closest() <= BeingDrained && x.Explain(r) != want.Explain(r):
		return fmt.Sprintf("got %q, want %q", x.Explain(r), want.Explain(r))
	}
	return ""
}

func TestALargeFleetStillPrefersAWarmHostAndThenTheLeastBusy(t *testing.T) {
	var x Index
	hosts := make([]Host, 500)
	for i := range hosts {
		host(fmt.Sprint(i), func(h *sketch) {
			if h.Beat.Host.CommittedMib = uint32(1000 + i*7%500); i == 123 {
				warm(h)
			}
			x.Hear(&hosts[i], h.Beat)
		})
	}
	for _, want := range []int{123, 0, 143, 286} {
		r := request()
		d := x.Place(r)
		if d.Host != &hosts[want] || d.Warm != (want == 123) {
			t.Fatalf("got %+v, want host %d", d.Host, want)
		}
		x.Reserve(r, d)
	}
}
