package dispatch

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

func settled(maxQueue int) (*Dispatcher, *time.Time) {
	now := time.Unix(0, 0)
	d := New(maxQueue, time.Minute, func() time.Time { return now }, 1)
	d.hearing.knowledge = sure
	return d, &now
}

func (d *Dispatcher) submit(request *placement.Request) *Ticket {
	return d.Submit(request, func(*Ticket) {})
}

func outcome(t *Ticket) string {
	switch {
	case t.Err != nil:
		return connect.CodeOf(t.Err).String()
	case t.Response != nil:
		return t.Response.HostId
	}
	return "waiting"
}

// pass lets time go by, in which hosts repeat their heartbeats.
func pass(d *Dispatcher, now *time.Time, span time.Duration, beats ...*hostv1.Heartbeat) {
	for ; span > 0; span -= time.Second {
		*now = now.Add(min(span, time.Second))
		for _, b := range beats {
			d.Hear(b)
		}
		d.Tick()
	}
}

func expect(t *testing.T, want string, tickets ...*Ticket) {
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
	var waiting []*Ticket
	for _, id := range strings.Fields("a1 a2 a3 a4 b1 b2 c1") {
		waiting = append(waiting, d.submit(ask(id, 1)))
	}
	var order []string
	for _, slots := range []uint32{1, 1, 2, 1, 1, 1} {
		d.Hear(beat("h", slots, order...))
		waiting = slices.DeleteFunc(waiting, func(t *Ticket) bool {
			if outcome(t) == "h" {
				order = append(order, t.Request.SandboxId)
			}
			return outcome(t) == "h"
		})
	}
	// One heartbeat serves c1 and a2 together.
	if got := strings.Join(order, " "); got != "a1 b1 a2 c1 b2 a3 a4" {
		t.Error(got)
	}
}

func TestALargeRequestAtFirstHoldsUpOnlyItsOwnTenant(t *testing.T) {
	d, _ := settled(9)
	d.Hear(beat("h", 9))
	first, large, behind, other := d.submit(ask("a1", 1)), d.submit(ask("a2", 4096)), d.submit(ask("a3", 1)), d.submit(ask("b1", 1))
	expect(t, "h waiting waiting h failed_precondition", first, large, behind, other, d.submit(ask("a4", 5000)))
	d.Withdraw(large)
	expect(t, "h", behind)
}

func TestWhatEndsAReservation(t *testing.T) {
	for name, c := range map[string]struct {
		event func(*Dispatcher, *time.Time, *Ticket)
		want  string
	}{
		"its host's claim":     {func(d *Dispatcher, _ *time.Time, _ *Ticket) { d.Hear(beat("h", 1, "a1")) }, "h"},
		"a plain heartbeat":    {func(d *Dispatcher, _ *time.Time, _ *Ticket) { d.Hear(beat("h", 1)) }, "waiting"},
		"another host's claim": {func(d *Dispatcher, _ *time.Time, _ *Ticket) { d.Hear(beat("i", 0, "a1")) }, "waiting"},
		"its caller leaving":   {func(d *Dispatcher, _ *time.Time, held *Ticket) { d.Withdraw(held) }, "h"},
		"a retry":              {func(d *Dispatcher, _ *time.Time, _ *Ticket) { d.submit(ask("a1", 1)) }, "h"},
		"time": {func(d *Dispatcher, now *time.Time, _ *Ticket) {
			pass(d, now, reservationLife, beat("h", 1))
		}, "h"},
	} {
		t.Run(name, func(t *testing.T) {
			d, now := settled(9)
			d.Hear(beat("h", 1))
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
	d.Hear(warm)
	d.Hear(beat("cold", 9))
	expect(t, "warm warm cold", d.submit(ask("a1", 1)), d.submit(ask("a2", 1)), d.submit(ask("a3", 1)))
}

func TestSilentAndLeavingHostsGetNothing(t *testing.T) {
	d, now := settled(1)
	d.Hear(beat("silent", 9))
	*now = now.Add(fleet.Silence)
	leaving := beat("leaving", 9)
	leaving.Leaving = true
	d.Hear(leaving)
	first := d.submit(ask("a1", 1))
	expect(t, "waiting unavailable", first, d.submit(ask("a2", 1)))
	d.Expire(first)
	expect(t, "unavailable", first)
}

// One host starts all that it is sent and reports it late. It must never be
// overfilled, never idle while a tenant's next request fits, and served in each tenant's order.
func TestRandomTrafficKeepsThePromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const maxQueue, slots = 3, 5
		d, _ := settled(maxQueue)
		var (
			waiting, running []*Ticket
			unreported       []string
			count            int
		)
		used := func() (memory uint32) {
			for _, ticket := range running {
				memory += ticket.Request.MemoryMib
			}
			return memory
		}
		report := func(*rapid.T) {
			b := beat("h", slots-uint32(len(running)), unreported...)
			b.Host.CommittedMib, unreported = used(), nil
			d.Hear(b)
		}
		take := func(t *rapid.T, from *[]*Ticket) *Ticket {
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
			"cancel": func(t *rapid.T) { d.Withdraw(take(t, &waiting)) },
			"expire": func(t *rapid.T) { d.Expire(take(t, &waiting)) },
			"": func(t *rapid.T) {
				queued := map[string][]*Ticket{}
				waiting = slices.DeleteFunc(waiting, func(k *Ticket) bool {
					switch ahead := len(queued[k.Request.Tenant]); {
					case outcome(k) == "waiting" && ahead < maxQueue:
						queued[k.Request.Tenant] = append(queued[k.Request.Tenant], k)
						return false
					case outcome(k) == "h" && ahead == 0:
						running, unreported = append(running, k), append(unreported, k.Request.SandboxId)
					case outcome(k) != "resource_exhausted" || ahead != maxQueue:
						t.Fatalf("%s is %s with %d ahead", k.Request.SandboxId, outcome(k), ahead)
					}
					return true
				})
				if used() > 4096 || len(running) > slots {
					t.Fatalf("overfilled: %d MiB in %d sandboxes", used(), len(running))
				}
				for _, queue := range queued {
					if used()+queue[0].Request.MemoryMib <= 4096 && len(running) < slots {
						t.Fatalf("%s waits although it fits", queue[0].Request.SandboxId)
					}
				}
				if len(d.queues.byTenant) != len(queued) || len(d.table.bySandbox) != len(unreported) {
					t.Fatal("a queue or a reservation leaked")
				}
			},
		})
	})
}
