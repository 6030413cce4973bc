package simulator

import (
	"fmt"
	"testing"
	"time"
)

func overfill(config Config) *Simulation {
	s := New(config)
	s.Run(3 * time.Second)
	s.Aim(0.85, time.Second)
	s.Run(2 * time.Second)
	s.Aim(1.1, 15*time.Second)
	s.Run(25 * time.Second)
	return s
}

func TestAFleetFillsUpBeforeARequestIsRefused(t *testing.T) {
	for _, schedulers := range []int{1, 2} {
		t.Run(fmt.Sprint(schedulers), func(t *testing.T) {
			s := overfill(Config{Hosts: 100, Schedulers: schedulers, MaxWait: 5 * time.Second, Seed: 1})
			t.Logf("%+v at %.3f", s.Counts, s.Use())
			if s.Mistakes > 0 || s.FirstRefusal <= 0.9 || s.Use() < 0.95 || s.Impossible == 0 || s.Warm < s.Started/10 {
				t.Fail()
			}
			// Nothing may stay behind in a queue, or keep room that is never used.
			s.Aim(0.85, time.Second)
			s.Run(30 * time.Second)
			waited := s.Waited
			if s.Run(5 * time.Second); s.Waiting() > 0 || s.Waited > waited || s.Started+s.Refused+10 < s.Requests {
				t.Errorf("after the rush, %d wait: %+v", s.Waiting(), s.Counts)
			}
		})
	}
}

func TestASeedDecidesEverything(t *testing.T) {
	run := func(seed uint64) Counts {
		s := New(Config{Hosts: 100, Schedulers: 2, MaxWait: time.Second, Seed: seed})
		s.Run(3 * time.Second)
		s.Aim(1.1, time.Second)
		s.Run(3 * time.Second)
		return s.Counts
	}
	if first, again, other := run(1), run(1), run(2); first != again || first == other {
		t.Errorf("got %+v, %+v and %+v", first, again, other)
	}
}
