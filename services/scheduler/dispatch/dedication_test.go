package dispatch

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/scheduler/placement"
)

func strict(id string) *placement.Request {
	request := ask(id, 1)
	request.Dedicated = true
	return request
}

// machine is a host that follows the real rule. What has run on it is noted apart from that.
type machine struct {
	id string
	fleet.Tenure
	// recorded is the tenant on its disk.
	recorded      string
	waiting, live []*placement.Request
	claimed       []string
	// traces are the tenants that have run here since the last wipe, and whether strictly.
	traces map[string]bool
}

func newMachine(id, tenancy string, now time.Time) *machine {
	return &machine{id: id, Tenure: fleet.NewTenure(tenancy, 2*time.Second, "", now), traces: map[string]bool{}}
}

func (m *machine) beat() *hostv1.Heartbeat {
	b := beat(m.id, 99, m.claimed...)
	b.Host.Dedication, b.Host.Sandboxes, m.claimed = m.Report(), uint32(m.Sandboxes), nil
	return b
}

func (m *machine) admit(r *placement.Request, now time.Time) bool {
	m.claimed = append(m.claimed, r.SandboxId)
	if !m.Admit(r.Tenant, r.Dedicated, now) {
		return false
	}
	m.Enter()
	if m.waiting = append(m.waiting, r); m.State != fleet.Wiping {
		m.startWaiting()
	}
	return true
}

func (m *machine) startWaiting() {
	for _, r := range m.waiting {
		m.live, m.traces[r.Tenant] = append(m.live, r), m.traces[r.Tenant] || r.Dedicated
	}
	m.waiting = nil
}

func (m *machine) end(i int, now time.Time) {
	m.Leave(m.live[i].Dedicated, now)
	m.live = slices.Delete(m.live, i, i+1)
}

func (m *machine) wipe(t *testing.T, works bool, now time.Time) {
	if m.Advance(now); m.State != fleet.Wiping {
		return
	}
	if len(m.live) > 0 {
		t.Fatalf("%s is wiped under %v", m.id, m.live)
	}
	if !works {
		m.WipeFailed("no")
		for range m.waiting {
			m.Leave(true, now)
		}
		m.waiting = nil
		return
	}
	if !m.Clean {
		clear(m.traces)
	}
	m.recorded = m.Tenant
	m.Wiped(now)
	m.startWaiting()
}

func (m *machine) restart(tenancy string, now time.Time) {
	m.Tenure, m.waiting = fleet.NewTenure(tenancy, m.Idle, m.recorded, now), nil
	for range m.live {
		m.Enter()
	}
}

// Heartbeats are late, lost and out of order, starts overtake each other, wipes
// fail, and schedulers and hosts restart, the hosts with another tenancy.
func TestAStrictSandboxNeverMeetsAnotherTenant(t *testing.T) {
	var started, refused, handovers int
	for seed := range uint64(200) {
		random, now := rand.New(rand.NewPCG(seed, 0)), time.Unix(0, 0)
		tenancy := func() string { return fleet.Tenancies[random.IntN(len(fleet.Tenancies))] }
		newReplica := func() *Dispatcher {
			d := New(2, time.Minute, func() time.Time { return now }, 1)
			d.hearing.knowledge = sure
			return d
		}
		replicas, machines := []*Dispatcher{newReplica(), newReplica()}, map[string]*machine{}
		for i := range 1 + random.IntN(3) {
			machines[fmt.Sprint(i)] = newMachine(fmt.Sprint(i), tenancy(), now)
		}
		var beats []*hostv1.Heartbeat
		var tickets []*Ticket
		lastStrict := map[string]string{}
		for step := range 1000 {
			m, replica := machines[fmt.Sprint(random.IntN(len(machines)))], random.IntN(len(replicas))
			switch act := random.IntN(100); {
			case act < 15:
				request := ask(fmt.Sprintf("%c%d", 'a'+random.IntN(3), step), 1)
				request.Dedicated = random.IntN(2) == 0
				tickets = append(tickets, replicas[replica].submit(request))
			case act < 35 && len(tickets) > 0:
				i := random.IntN(len(tickets))
				if outcome(tickets[i]) == "waiting" {
					break
				}
				if to := machines[outcome(tickets[i])]; to != nil && !to.admit(tickets[i].Request, now) {
					refused++
				}
				tickets = slices.Delete(tickets, i, i+1)
			case act < 45:
				beats = append(beats[max(0, len(beats)-5):], m.beat())
			case act < 60 && len(beats) > 0:
				replicas[replica].Hear(beats[random.IntN(len(beats))])
			case act < 78 && len(m.live) > 0:
				m.end(random.IntN(len(m.live)), now)
			case act < 90:
				m.wipe(t, random.IntN(8) > 0, now)
			case act < 98:
				now = now.Add(time.Duration(random.IntN(1000)) * time.Millisecond)
			case act < 99:
				m.restart(tenancy(), now)
			default:
				replicas[replica], tickets = newReplica(), slices.DeleteFunc(tickets, func(t *Ticket) bool { return outcome(t) == "waiting" })
			}
			for _, m := range machines {
				for tenant, strictly := range m.traces {
					if strictly && len(m.traces) > 1 {
						t.Fatalf("seed %d, step %d: %v have been on %s with no wipe between them", seed, step, m.traces, m.id)
					} else if last := lastStrict[m.id]; strictly && last != tenant {
						lastStrict[m.id], started = tenant, started+1
						handovers += min(len(last), 1)
					}
				}
			}
		}
	}
	if started < 500 || refused < 500 || handovers < 100 {
		t.Errorf("too little happened: %d dedications, %d refusals by hosts, %d handovers", started, refused, handovers)
	}
}

// With one scheduler and heartbeats that are on time, a host has nothing to refuse, even where starts come in bursts.
func TestAFreshViewCostsNoRetry(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		d, now := settled(99)
		machines := map[string]*machine{}
		for _, tenancy := range []string{fleet.TenancyAny, fleet.TenancyShared, fleet.TenancyDedicated, fleet.TenancyAny} {
			m := newMachine(fmt.Sprint(len(machines)), tenancy, *now)
			m.wipe(t, true, *now)
			machines[m.id] = m
			d.Hear(m.beat())
		}
		var tickets []*Ticket
		for i := range 8 {
			request := ask(fmt.Sprintf("%c%d", 'a'+random.IntN(4), i), 1)
			request.Dedicated = random.IntN(2) == 0
			tickets = append(tickets, d.submit(request))
		}
		placed := 0
		for _, i := range random.Perm(len(tickets)) {
			if m := machines[outcome(tickets[i])]; m != nil {
				if placed++; !m.admit(tickets[i].Request, *now) {
					t.Fatalf("seed %d: %s refused %v", seed, m.id, tickets[i].Request)
				}
			}
		}
		if placed == 0 {
			t.Fatalf("seed %d: nothing was placed on %v", seed, slices.Collect(maps.Keys(machines)))
		}
	}
}

func TestARequestWaitsUntilItsHostIsGivenBack(t *testing.T) {
	d, now := settled(9)
	m := newMachine("h", fleet.TenancyAny, *now)
	d.Hear(m.beat())
	first, second, rival := d.submit(strict("a1")), d.submit(strict("a2")), d.submit(ask("b1", 1))
	expect(t, "h h waiting", first, second, rival)
	m.admit(first.Request, *now)
	m.admit(second.Request, *now)
	m.wipe(t, true, *now)
	m.end(0, *now)
	m.end(0, *now)
	for _, want := range []string{"waiting", "waiting", "h"} {
		m.wipe(t, true, *now)
		d.Hear(m.beat())
		expect(t, want, rival)
		*now = now.Add(m.Idle / 2)
	}
}

func TestOneHostAtATimeIsDrainedForATenant(t *testing.T) {
	d, now := settled(9)
	one, two := newMachine("1", fleet.TenancyDrain, *now), newMachine("2", fleet.TenancyDrain, *now)
	for _, m := range []*machine{one, two} {
		m.admit(ask("b"+m.id, 1), *now)
		d.Hear(m.beat())
	}
	first, second := d.submit(strict("a1")), d.submit(strict("a2"))
	expect(t, "1 waiting", first, second)
	if one.admit(first.Request, *now) {
		t.Fatal("a busy host took a strict sandbox")
	}
	d.Hear(one.beat())
	expect(t, "waiting 2", second, d.submit(ask("b3", 1)))

	abandoned := one.Tenure
	if abandoned.Advance(now.Add(fleet.DrainLimit)); abandoned.State != fleet.Shared {
		t.Errorf("a host that never empties is %s", abandoned.State)
	}
	one.end(0, *now)
	one.wipe(t, true, *now)
	d.Hear(one.beat())
	expect(t, "1", second)
}
