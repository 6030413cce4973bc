// Package simulator drives the scheduler's own view, index and queues with a fleet that is made up.
//
// Time is virtual, and a seed decides all that happens. Heartbeats are encoded, come
// late and are sometimes lost. Hosts judge each start by the truth, and one that they
// refuse is placed again as the API would. Schedulers know nothing of each other.
package simulator

import (
	"math/rand/v2"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/services/scheduler/dispatch"
)

const (
	tick = 10 * time.Millisecond
	// maxQueue is the scheduler's default.
	maxQueue = 256
)

// Config describes a simulation.
type Config struct {
	// Hosts is a multiple of 100. Each hundred has the same mix of hosts, and brings the same mix of tenants.
	Hosts      int
	Schedulers int
	// MaxWait is the scheduler's --max-wait.
	MaxWait time.Duration
	Seed    uint64
}

// Simulation is one fleet with its tenants and schedulers. It is not safe for concurrent use.
type Simulation struct {
	Counts
	// Meter, if set, is told what each call of a scheduler costs.
	Meter *Meter

	maxWait time.Duration
	random  *rand.Rand
	now     time.Time
	ticks   int64
	agenda  map[int64][]func()

	schedulers []scheduler
	hosts      []*host
	byID       map[string]*host
	sandboxes  []sandbox
	// capacity and committed are those of the hosts that are not cordoned, in MiB.
	capacity, committed int64
	demand              demand
	// answered holds the tickets that the latest call of a scheduler has answered.
	answered []answer
	// buffers are those of heartbeats that have arrived.
	buffers  [][]byte
	received []byte
}

type scheduler struct {
	view *fleet.View
	*dispatch.Dispatcher
}

// Counts are totals since the start. A request that no host could ever serve is in none but Impossible.
type Counts struct {
	Requests, Impossible, Started, Warm, Heartbeats, HeartbeatBytes int
	// Waited found no room at once. TurnedBack counts the starts that hosts refused, and Refused the requests that failed in the end.
	Waited, TurnedBack, Refused int
	// FirstWait and FirstRefusal are the least use at which that has happened, or 0.
	FirstWait, FirstRefusal float64
	// Mistakes counts the answers that were wrong whatever the delay: a host that lacks
	// what was asked for, or a refusal as impossible of a request that is not.
	Mistakes int
}

// New returns an empty fleet whose schedulers have just started.
func New(config Config) *Simulation {
	s := &Simulation{maxWait: config.MaxWait, random: rand.New(rand.NewPCG(config.Seed, 0)), now: time.Unix(1e9, 0), agenda: map[int64][]func(){}, byID: map[string]*host{}}
	for range config.Schedulers {
		d := dispatch.New(maxQueue, config.MaxWait, func() time.Time { return s.now }, s.random.Uint64())
		s.schedulers = append(s.schedulers, scheduler{fleet.NewView(d.Hear), d})
	}
	for i := range config.Hosts {
		s.addHost(i)
	}
	return s
}

// Run lets time pass.
func (s *Simulation) Run(span time.Duration) {
	for range span / tick {
		s.ticks, s.now = s.ticks+1, s.now.Add(tick)
		s.endSandboxes()
		s.makeRequests()
		for _, do := range s.agenda[s.ticks] {
			do()
		}
		delete(s.agenda, s.ticks)
	}
}

func (s *Simulation) after(delay time.Duration, do func()) {
	due := s.ticks + max(int64(delay/tick), 1)
	s.agenda[due] = append(s.agenda[due], do)
}

func (s *Simulation) upTo(most time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(most)))
}

// Use is the share of memory that is committed, on the hosts that are not cordoned.
func (s *Simulation) Use() float64 { return float64(s.committed) / float64(s.capacity) }

// Sandboxes is how many are alive.
func (s *Simulation) Sandboxes() int { return len(s.sandboxes) }

// Waiting is how many requests are in the schedulers' queues.
func (s *Simulation) Waiting() (count int) {
	for _, each := range s.schedulers {
		totals := each.Totals()
		count += int(totals.Waiting.Requests + totals.WaitingStrict.Requests)
	}
	return count
}

func (s *Simulation) noteUse(least *float64) {
	if *least == 0 || s.Use() < *least {
		*least = s.Use()
	}
}
