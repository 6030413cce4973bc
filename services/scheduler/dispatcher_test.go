package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"pgregory.net/rapid"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/scheduler/placement"
)

// beat is from a host with 4 GiB.
func beat(id string, slots uint32, claimed ...string) *hostv1.Heartbeat {
	return &hostv1.Heartbeat{Address: "unix:" + id, FreeSlots: slots, MemoryMib: 4096, Claimed: claimed, Host: &gloveboxv1.Host{
		Id: id, Isolations: []string{"process"}, Templates: []*gloveboxv1.Template{{Name: "base"}}, Cpus: 2, CapacityMib: 4096, FreeMib: 1000,
	}}
}

// ask is from the tenant named by id's first letter.
func ask(id string, memory uint32) *placement.Request {
	return &placement.Request{SandboxId: id, Tenant: id[:1], Isolation: "process", Template: "base", MemoryMib: memory, PoolKey: "key"}
}

func settled(maxQueue int) (*dispatcher, *time.Time) {
	now := time.Unix(0, 0)
	d := newDispatcher(maxQueue, time.Minute, func() time.Time { return now })
	d.settle()
	return d, &now
}

func outcome(t *ticket) string {
	select {
	case <-t.answered:
		if t.err != nil {
			return connect.CodeOf(t.err).String()
		}
		return t.response.HostId
	default:
		return "waiting"
	}
}

func expect(t *testing.T, want string, tickets ...*ticket) {
	t.Helper()
	var got []string
	for _, ticket := range tickets {
		got = append(got, outcome(ticket))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestTenantsTakeTurns(t *testing.T) {
	d, _ := settled(9)
	var waiting []*ticket
	for _, id := range strings.Fields("a1 a2 a3 a4 b1 b2 c1") {
		waiting = append(waiting, d.submit(ask(id, 1)))
	}
	var order []string
	for _, slots := range []uint32{1, 1, 2, 1, 1, 1} {
		d.hear(beat("h", slots, order...))
		waiting = slices.DeleteFunc(waiting, func(t *ticket) bool {
			if outcome(t) == "h" {
				order = append(order, t.request.SandboxId)
			}
			return outcome(t) == "h"
		})
	}
	// One heartbeat serves c1 and a2 together.
	if got := strings.Join(order, " "); got != "a1 b1 a2 c1 b2 a3 a4" {
		t.Error(got)
	}
}

func TestALargeRequestHoldsUpOnlyItsOwnTenant(t *testing.T) {
	d, _ := settled(9)
	d.hear(beat("h", 9))
	first, large, behind, other := d.submit(ask("a1", 1)), d.submit(ask("a2", 4096)), d.submit(ask("a3", 1)), d.submit(ask("b1", 1))
	expect(t, "h waiting waiting h failed_precondition", first, large, behind, other, d.submit(ask("a4", 5000)))
	d.withdraw(large)
	expect(t, "h", behind)
}

func TestWhatEndsAReservation(t *testing.T) {
	for name, c := range map[string]struct {
		event func(*dispatcher, *time.Time, *ticket)
		want  string
	}{
		"its host's claim":     {func(d *dispatcher, _ *time.Time, _ *ticket) { d.hear(beat("h", 1, "a1")) }, "h"},
		"a plain heartbeat":    {func(d *dispatcher, _ *time.Time, _ *ticket) { d.hear(beat("h", 1)) }, "waiting"},
		"another host's claim": {func(d *dispatcher, _ *time.Time, _ *ticket) { d.hear(beat("i", 0, "a1")) }, "waiting"},
		"its caller leaving":   {func(d *dispatcher, _ *time.Time, held *ticket) { d.withdraw(held) }, "h"},
		"a retry":              {func(d *dispatcher, _ *time.Time, _ *ticket) { d.submit(ask("a1", 1)) }, "h"},
		"time": {func(d *dispatcher, now *time.Time, _ *ticket) {
			*now = now.Add(reservationLife)
			d.hear(beat("h", 1))
		}, "h"},
	} {
		t.Run(name, func(t *testing.T) {
			d, now := settled(9)
			d.hear(beat("h", 1))
			held, next := d.submit(ask("a1", 1)), d.submit(ask("b1", 1))
			c.event(d, now, held)
			expect(t, "h "+c.want, held, next)
		})
	}
}

func TestReservationsCountAPoolDown(t *testing.T) {
	d, _ := settled(9)
	warm := beat("warm", 9)
	warm.Host.CommittedMib, warm.Host.Pools = 2048, []*gloveboxv1.Pool{{Key: "key", Ready: 2}}
	d.hear(warm)
	d.hear(beat("cold", 9))
	expect(t, "warm warm cold", d.submit(ask("a1", 1)), d.submit(ask("a2", 1)), d.submit(ask("a3", 1)))
}

func TestSilentAndLeavingHostsGetNothing(t *testing.T) {
	d, now := settled(1)
	d.hear(beat("silent", 9))
	*now = now.Add(fleet.Silence)
	leaving := beat("leaving", 9)
	leaving.Leaving = true
	d.hear(leaving)
	first := d.submit(ask("a1", 1))
	expect(t, "waiting unavailable", first, d.submit(ask("a2", 1)))
	d.expire(first)
	expect(t, "unavailable", first)
}

func TestNothingIsImpossibleDuringTheFirstRollCall(t *testing.T) {
	d := newDispatcher(9, time.Minute, time.Now)
	small := beat("small", 9)
	small.MemoryMib = 100
	d.hear(small)
	large, huge := d.submit(ask("a1", 200)), d.submit(ask("b1", 5000))
	d.hear(beat("large", 9))
	expect(t, "large waiting", large, huge)
	d.settle()
	expect(t, "failed_precondition", huge)
}

// One host starts all that it is sent and reports it late. It must never be
// overfilled, never idle while a tenant's next request fits, and served in each tenant's order.
func TestRandomTrafficKeepsThePromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const maxQueue, slots = 3, 5
		d, _ := settled(maxQueue)
		var (
			waiting, running []*ticket
			unreported       []string
			count            int
		)
		used := func() (memory uint32) {
			for _, ticket := range running {
				memory += ticket.request.MemoryMib
			}
			return memory
		}
		report := func(*rapid.T) {
			b := beat("h", slots-uint32(len(running)), unreported...)
			b.Host.CommittedMib, unreported = used(), nil
			d.hear(b)
		}
		take := func(t *rapid.T, from *[]*ticket) *ticket {
			if len(*from) == 0 {
				t.Skip("nothing to pick")
			}
			i := rapid.IntRange(0, len(*from)-1).Draw(t, "index")
			taken := (*from)[i]
			*from = slices.Delete(*from, i, i+1)
			return taken
		}
		report(t)
		t.Repeat(map[string]func(*rapid.T){
			"ask": func(t *rapid.T) {
				count++
				id := fmt.Sprint(rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "tenant"), count)
				waiting = append(waiting, d.submit(ask(id, 512*rapid.Uint32Range(1, 8).Draw(t, "size"))))
			},
			"report": report,
			"end":    func(t *rapid.T) { take(t, &running); report(t) },
			"cancel": func(t *rapid.T) { d.withdraw(take(t, &waiting)) },
			"expire": func(t *rapid.T) { d.expire(take(t, &waiting)) },
			"": func(t *rapid.T) {
				queued := map[string][]*ticket{}
				waiting = slices.DeleteFunc(waiting, func(k *ticket) bool {
					switch ahead := len(queued[k.request.Tenant]); {
					case outcome(k) == "waiting" && ahead < maxQueue:
						queued[k.request.Tenant] = append(queued[k.request.Tenant], k)
						return false
					case outcome(k) == "h" && ahead == 0:
						running, unreported = append(running, k), append(unreported, k.request.SandboxId)
					case outcome(k) != "resource_exhausted" || ahead != maxQueue:
						t.Fatalf("%s is %s with %d ahead", k.request.SandboxId, outcome(k), ahead)
					}
					return true
				})
				if used() > 4096 || len(running) > slots {
					t.Fatalf("overfilled: %d MiB in %d sandboxes", used(), len(running))
				}
				for _, queue := range queued {
					if used()+queue[0].request.MemoryMib <= 4096 && len(running) < slots {
						t.Fatalf("%s waits although it fits", queue[0].request.SandboxId)
					}
				}
				if len(d.queues.byTenant) != len(queued) || len(d.table.bySandbox) != len(unreported) {
					t.Fatal("a queue or a reservation leaked")
				}
			},
		})
	})
}
