package dispatch

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// crowd is some hosts whose sandboxes end after a fixed time, and a dispatcher that waits a minute.
type crowd struct {
	*Dispatcher
	clock            *time.Time
	hosts            int
	life             time.Duration
	waiting, running []*Ticket
	// since is when each ticket began to wait or to run.
	since map[*Ticket]time.Time
	// served counts by tenant.
	served map[string]int
}

func newCrowd(hosts int, life time.Duration) *crowd {
	c := &crowd{hosts: hosts, life: life, since: map[*Ticket]time.Time{}, served: map[string]int{}}
	c.Dispatcher, c.clock = settled(64)
	c.second()
	return c
}

func (c *crowd) ask(tenant string, memory uint32) *Ticket {
	t := c.submit(ask(fmt.Sprint(tenant, len(c.since)), memory))
	c.waiting, c.since[t] = append(c.waiting, t), *c.clock
	return t
}

func (c *crowd) second() {
	beats := map[string]*hostv1.Heartbeat{}
	for i := range c.hosts {
		beats[fmt.Sprint(i)] = beat(fmt.Sprint(i), 99)
	}
	c.waiting = slices.DeleteFunc(c.waiting, func(t *Ticket) bool {
		if c.clock.Sub(c.since[t]) >= c.maxWait {
			c.Expire(t)
		}
		if b := beats[outcome(t)]; b != nil {
			b.Claimed, c.running, c.since[t] = append(b.Claimed, t.Request.SandboxId), append(c.running, t), *c.clock
			c.served[t.Request.Tenant]++
		}
		return outcome(t) != "waiting"
	})
	*c.clock = c.clock.Add(time.Second)
	c.running = slices.DeleteFunc(c.running, func(t *Ticket) bool { return c.clock.Sub(c.since[t]) >= c.life })
	for _, t := range c.running {
		beats[outcome(t)].Host.CommittedMib += t.Request.MemoryMib
	}
	for i := range c.hosts {
		c.Hear(beats[fmt.Sprint(i)])
	}
}

// flood keeps tenants' queues full. On an empty fleet it begins slowly, so that sandboxes do not all end together.
func (c *crowd) flood(seconds int, memory uint32, tenants ...string) {
	for range seconds {
		for _, tenant := range tenants {
			for range c.hosts {
				c.ask(tenant, memory)
			}
		}
		c.second()
	}
}

// With one host and with enough for the index.
func eachCrowd(t *testing.T, life time.Duration, test func(*testing.T, *crowd)) {
	for _, hosts := range []int{1, 12} {
		t.Run(fmt.Sprint(hosts), func(t *testing.T) { test(t, newCrowd(hosts, life)) })
	}
}

func TestAFloodDelaysAnotherTenantByOneTurn(t *testing.T) {
	eachCrowd(t, 30*time.Second, func(t *testing.T, c *crowd) {
		c.flood(100, 256, "a")
		for range 5 {
			before, modest := c.served["a"]+len(c.table.bySandbox), c.ask("b", 256)
			for outcome(modest) == "waiting" {
				c.flood(1, 256, "a")
			}
			// The rest of the room that came free in the same second goes to the flood.
			if passed := c.served["a"] - before; modest.Err != nil || passed > 1 {
				t.Fatalf("got %s after %d of the flood", outcome(modest), passed)
			}
			c.flood(1, 256, "a")
		}
	})
}

func TestSmallRequestsDoNotPassALargeOneForEver(t *testing.T) {
	eachCrowd(t, 30*time.Second, func(t *testing.T, c *crowd) {
		c.flood(100, 128, "a", "b")
		large, rival := c.ask("c", 4096), c.ask("d", 2048)
		c.flood(61, 128, "a", "b")
		if large.Response == nil || c.hosts > 1 && rival.Response == nil {
			t.Errorf("got %s and %s", outcome(large), outcome(rival))
		}
	})
}

func TestATenantWhoseRequestsKeepTimingOutIsStillServed(t *testing.T) {
	c := newCrowd(1, 30*time.Second)
	c.maxWait = 3 * time.Second // Far less than a hold needs.
	for range 300 {
		c.ask("c", 4096)
		c.flood(1, 128, "a", "b")
	}
	if c.served["c"] < 3 || c.served["a"] < 10 || c.served["b"] < 10 {
		t.Error(c.served)
	}
}

func TestAFloodOfRequestsThatNeverFitRefusesNobodyElse(t *testing.T) {
	d, now := settled(99)
	busy := beat("h", 99)
	busy.Host.CommittedMib = 2048
	d.Hear(busy)
	var small []*Ticket
	delayed, brief := 0, int(d.holds.patience/time.Second)
	for second := range 200 {
		d.submit(ask(fmt.Sprint("a", second), 4096))
		d.submit(ask(fmt.Sprint("b", second), 4096))
		small = append(small, d.submit(ask(fmt.Sprint("c", second), 1)))
		if outcome(small[second]) == "waiting" {
			delayed++
		}
		if pass(d, now, time.Second, busy); second >= brief {
			expect(t, "h", small[second-brief])
		}
	}
	if delayed == 0 || delayed > len(small)/6 {
		t.Errorf("%d of %d requests waited on a host that was half empty", delayed, len(small))
	}
}

func TestAHoldOnTheOnlyHostLastsWhileSandboxesEnd(t *testing.T) {
	d, now := settled(9)
	busy := beat("h", 99)
	busy.Host.CommittedMib = 2048
	d.Hear(busy)
	large := d.submit(ask("a1", 4096))
	pass(d, now, d.holds.patience+time.Second, busy)
	small := d.submit(ask("b1", 1))
	for busy.Host.CommittedMib > 0 {
		expect(t, "waiting waiting", large, small)
		busy.Host.CommittedMib -= 512
		pass(d, now, d.holds.patience-2*time.Second, busy)
	}
	expect(t, "h waiting", large, small)
}

// Hosts of every sort come, go, fill and empty. What the lines let through must be all that a look at every queue would.
func TestNoRequestWaitsWhileItCouldBeAnswered(t *testing.T) {
	var served, held int
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 2))
		d, now := settled(3)
		d.holds.patience, d.holds.life = time.Second, 3*time.Second
		hosts := []int{2, 14, 30}[seed%3]
		tenant := func() string { return string(rune('a' + random.IntN(12))) }
		d.Hear(beat("0", 0))
		var tickets []*Ticket
		for step := range 1500 {
			switch act := random.IntN(100); {
			case act < 30:
				r := ask(fmt.Sprint(tenant(), step), 512<<random.IntN(4))
				r.Dedicated, r.DiskMib, r.TemplateDigest = random.IntN(8) == 0, uint32(random.IntN(2)*500), []string{"", "", "0", "1"}[random.IntN(4)]
				tickets = append(tickets, d.submit(r))
			case act < 85:
				b := beat(fmt.Sprint(random.IntN(hosts)), uint32(random.IntN(4)))
				b.Host.CommittedMib, b.Host.Sandboxes, b.FreeDiskMib = 4096-4096>>random.IntN(9), uint32(random.IntN(9)), uint32(random.IntN(3)*500)
				b.Leaving, b.Refusing, b.Cordon = random.IntN(30) == 0, random.IntN(30) == 0, &hostv1.Cordon{On: random.IntN(20) == 0}
				b.Host.Templates[0].Digest = fmt.Sprint(random.IntN(2))
				b.Host.Dedication = &gloveboxv1.Dedication{Tenancy: fleet.Tenancies[random.IntN(4)], State: fleet.Shared}
				if random.IntN(4) == 0 {
					b.Host.Dedication.State, b.Host.Dedication.Tenant = []string{fleet.Dedicated, fleet.Draining, fleet.Wiping}[random.IntN(3)], tenant()
				}
				d.Hear(b)
			case act < 88 && len(tickets) > 0:
				d.Expire(tickets[random.IntN(len(tickets))])
			case act < 90 && len(tickets) > 0:
				d.Withdraw(tickets[random.IntN(len(tickets))])
			default:
				*now = now.Add(time.Duration(random.IntN(400)) * time.Millisecond)
				d.Tick()
			}
			tickets = slices.DeleteFunc(tickets, func(k *Ticket) bool {
				if k.Response != nil && k.Request.SandboxId[1:] != fmt.Sprint(step) {
					served++
				}
				return k.queue == nil
			})
			held += len(d.holds.byHost)
			for _, q := range d.queues.byTenant {
				r := q.first().Request
				decision := d.table.index.Place(r)
				if d.hearing.knowledge == sure && (decision.Host != nil || decision.Impossible() || q.hold != nil && q.hold.FitsWithHeld(r)) {
					t.Fatalf("seed %d, step %d: %v waits despite %+v", seed, step, r, decision)
				}
			}
		}
		for _, k := range tickets {
			d.Withdraw(k)
		}
		totals, claims := d.Totals(), d.holds.claims[patient].length+d.holds.claims[owed].length+d.holds.claims[holding].length
		if len(d.queues.byTenant)+len(d.queues.lines.byNeed)+len(d.queues.lines.byGroup)+len(d.holds.byHost)+claims > 0 || totals.Waiting != totals.WaitingStrict || totals.Waiting != (Demand{}) {
			t.Fatalf("seed %d: a queue, a line or a hold leaked", seed)
		}
	}
	if served < 2000 || held < 2000 {
		t.Errorf("too little happened: %d served from queues, %d steps of holds", served, held)
	}
}

func TestWithdrawingEarnsNoNewHoldOnTheOnlyHost(t *testing.T) {
	d, now := settled(9)
	busy := beat("h", 99)
	busy.Host.CommittedMib = 2048
	d.Hear(busy)
	for i, want := range []string{"waiting", "h", "h"} {
		large := d.submit(ask(fmt.Sprint("a", i), 4096))
		pass(d, now, d.holds.patience+time.Second, busy)
		expect(t, want, d.submit(ask(fmt.Sprint("b", i), 1)))
		d.Withdraw(large)
	}
}
