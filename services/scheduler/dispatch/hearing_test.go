package dispatch

import (
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

func TestAReplicaDoesNotJudgeByTheFirstHostsThatItHears(t *testing.T) {
	small, large, own := beat("small", 9), beat("large", 9), beat("own", 9)
	small.MemoryMib, small.Host.CommittedMib, large.MemoryMib = 100, 1000, 2000
	small.Host.Dedication = &gloveboxv1.Dedication{Tenancy: fleet.TenancyAny, State: fleet.Shared}
	own.Host.Dedication = &gloveboxv1.Dedication{Tenancy: fleet.TenancyAny, State: fleet.Dedicated, Tenant: "d"}
	for name, before := range map[string]func(*Dispatcher, *time.Time){
		"new":             func(*Dispatcher, *time.Time) {},
		"long unanswered": func(d *Dispatcher, now *time.Time) { pass(d, now, time.Hour) },
		"paused": func(d *Dispatcher, now *time.Time) {
			pass(d, now, time.Minute, small, large, own)
			*now = now.Add(time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			now, wake := time.Unix(0, 0), time.Duration(0)
			d := New(1, time.Minute, func() time.Time { return now }, 1)
			d.Wake = func(after time.Duration) { wake = after }
			before(d, &now)
			d.Hear(small)
			tickets := []*Ticket{d.submit(ask("a1", 1)), d.submit(ask("b1", 200)), d.submit(ask("c1", 5000)), d.submit(strict("d1"))}
			expect(t, "unavailable", d.submit(ask("c2", 5000)))
			pass(d, &now, quietFor/2, large)
			if expect(t, "waiting waiting waiting waiting", tickets...); d.Totals().Ready {
				t.Error("ready too soon")
			}
			pass(d, &now, wake)
			expect(t, "large large waiting waiting", tickets...)
			d.Hear(own)
			expect(t, "large large waiting own", tickets...)
			pass(d, &now, wake)
			expect(t, "failed_precondition", tickets[2])
		})
	}
}

func TestTotals(t *testing.T) {
	d, _ := settled(9)
	busy, cordoned, vacant, taken := beat("busy", 9), beat("cordoned", 9), beat("vacant", 9), beat("taken", 9)
	busy.Host.CommittedMib, busy.Host.Sandboxes, cordoned.Host.Sandboxes, cordoned.Cordon = 1000, 2, 1, &hostv1.Cordon{On: true}
	vacant.Host.Dedication = &gloveboxv1.Dedication{Tenancy: fleet.TenancyDedicated, State: fleet.Vacant}
	taken.Host.Dedication = &gloveboxv1.Dedication{Tenancy: fleet.TenancyDedicated, State: fleet.Dedicated, Tenant: "z"}
	for _, b := range []*hostv1.Heartbeat{busy, cordoned, vacant, taken} {
		d.Hear(b)
	}
	expect(t, "waiting waiting waiting", d.submit(ask("a1", 4000)), d.submit(ask("a2", 10)), d.submit(strict("a3")))
	got := d.Totals()
	if !got.Ready || len(got.ByTenancy) != 4 || got.Waiting != (Demand{2, 4010}) || got.WaitingStrict != (Demand{1, 1}) ||
		got.ByTenancy[fleet.TenancyShared] != (Capacity{Hosts: 2, Cordoned: 1, Sandboxes: 3, CapacityMiB: 4096, CommittedMiB: 1000, FreeMiB: 3096}) ||
		got.ByTenancy[fleet.TenancyDedicated] != (Capacity{Hosts: 2, Vacant: 1, CapacityMiB: 8192, FreeMiB: 4096}) {
		t.Errorf("%+v", got)
	}
}
