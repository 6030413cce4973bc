package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/glovebox-dev/glovebox/services/scheduler/simulator"
)

const (
	smallFleet, largeFleet = 100, 10_000
	// placementTurn is virtual time for the large fleet. The small one gets smallFleetPace times as much, to make some of the same number of calls.
	placementTurn  = 100 * time.Millisecond
	smallFleetPace = 20
	// simulatedWait is shorter than the default, so that queues settle sooner. It also brings refusals on sooner.
	simulatedWait = 5 * time.Second
	// fewestCalls is how many of one sort both fleets must have made for a ratio to be judged. It is printed anyway.
	fewestCalls = 30
)

// placementCosts each give some CPU time, and how many things it is shared among.
var placementCosts = []struct {
	name string
	of   func(*simulator.Meter) (time.Duration, int)
}{
	{"all, per placement", func(m *simulator.Meter) (time.Duration, int) { return m.Total(), m.Placed }},
	{"placed at once", costOfCall(simulator.Placing)},
	{"queued", costOfCall(simulator.Queueing)},
	{"served from a queue", func(m *simulator.Meter) (time.Duration, int) { return m.Spent[simulator.Serving], m.Served }},
	{"served, less hearing", func(m *simulator.Meter) (time.Duration, int) {
		hearing := m.Spent[simulator.Hearing] / time.Duration(max(m.Count[simulator.Hearing], 1))
		return m.Spent[simulator.Serving] - time.Duration(m.Count[simulator.Serving])*hearing, m.Served
	}},
	{"refused for room", costOfCall(simulator.Refusing)},
	{"refused as impossible", costOfCall(simulator.Explaining)},
	{"a heartbeat", costOfCall(simulator.Hearing)},
}

func costOfCall(call simulator.Call) func(*simulator.Meter) (time.Duration, int) {
	return func(m *simulator.Meter) (time.Duration, int) { return m.Spent[call], m.Count[call] }
}

func placementBench(ctx context.Context) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer debug.SetGCPercent(debug.SetGCPercent(200)) // The simulated hosts make most of the garbage.
	small := simulator.New(simulator.Config{Hosts: smallFleet, Schedulers: 1, MaxWait: simulatedWait, Seed: 1})
	large := simulator.New(simulator.Config{Hosts: largeFleet, Schedulers: 1, MaxWait: simulatedWait, Seed: 1})
	both := []*simulator.Simulation{small, large}
	for _, s := range both {
		s.Run(2 * time.Second)
	}
	const burst = 200 * time.Millisecond
	worst := make([]float64, len(placementCosts))
	fmt.Printf("%-6s %6s %10s %8s %8s  %-22s %9s %9s %6s %8s\n", "demand", "use", "sandboxes", "waiting", "refused", "µs of CPU", "100", "10,000", "ratio", "calls")
	for _, level := range []struct {
		load        float64
		rise, pause time.Duration
	}{
		{0.1, burst, 0}, {0.5, burst, 0}, {0.8, burst, 0},
		{0.9, burst, simulatedWait}, // A refusal takes that long, so a fleet that only passed through could show none.
		{0.95, time.Second, 0}, {1, time.Second, simulatedWait}, {1.15, time.Second, simulatedWait},
	} {
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, s := range both {
			s.Aim(level.load, level.rise)
			s.Run(level.rise + level.pause + 2*burst)
			s.Meter = &simulator.Meter{Clock: newThreadClock().read}
		}
		for range max(*samples/10, 10) {
			small.Run(smallFleetPace * placementTurn)
			large.Run(placementTurn)
		}
		state := fmt.Sprintf("%5.0f%% %5.1f%% %10d %8d %8d", 100*level.load, 100*large.Use(), large.Sandboxes(), large.Waiting(), large.Refused)
		for i, cost := range placementCosts {
			smallSpent, smallCount := cost.of(small.Meter)
			largeSpent, largeCount := cost.of(large.Meter)
			if min(smallCount, largeCount) == 0 {
				continue
			}
			few, many := 1000*milliseconds(smallSpent)/float64(smallCount), 1000*milliseconds(largeSpent)/float64(largeCount)
			fmt.Printf("%-42s  %-22s %9.2f %9.2f %6.2f %8d\n", state, cost.name, few, many, many/few, min(smallCount, largeCount))
			if state = ""; min(smallCount, largeCount) >= fewestCalls {
				worst[i] = max(worst[i], many/few)
			}
		}
		small.Meter, large.Meter = nil, nil
	}
	for i, cost := range placementCosts {
		if worst[i] == 0 {
			return fmt.Errorf("%s: too few calls to time; raise -samples", cost.name)
		}
		atMost("10,000 hosts over 100, at worst: "+cost.name, worst[i], 2)
	}

	pair := simulator.New(simulator.Config{Hosts: 1000, Schedulers: 2, MaxWait: simulatedWait, Seed: 1})
	pair.Run(2 * time.Second)
	pair.Aim(0.8, time.Second)
	pair.Run(2 * time.Second)
	pair.Aim(1.1, 10*time.Second)
	pair.Run(15 * time.Second)
	for i, s := range append(both, pair) {
		name := []string{"100 hosts", "10,000 hosts", "1,000 hosts and two schedulers"}[i]
		fmt.Printf("%s: %d requests, first queued at %.1f%% use; %.1f%% of starts were warm, and hosts turned back %.2f%%; a heartbeat has %d bytes\n",
			name, s.Requests, 100*s.FirstWait, 100*float64(s.Warm)/float64(s.Started), 100*float64(s.TurnedBack)/float64(s.Started), s.HeartbeatBytes/s.Heartbeats)
		if s.Mistakes > 0 {
			return fmt.Errorf("%s: %d answers were wrong", name, s.Mistakes)
		}
		atLeast("% use at the first refusal, "+name, 100*s.FirstRefusal, 90)
	}
	return nil
}
