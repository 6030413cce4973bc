package sandbox

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

// lapsePatience is longer than any lapse, since only the API's word ends one.
const lapsePatience = 365 * 24 * time.Hour

// Freeze has every sandbox stand still, with its clocks, until the host has its lease again. It does not block.
func (t *Table) Freeze() {
	for _, s := range t.list() {
		go s.sitOut()
	}
}

func (s *Sandbox) sitOut() {
	if s.awaitStart(context.Background()) != nil {
		return
	}
	s.turning.Lock()
	defer s.turning.Unlock()
	if s.life.Err() != nil || !s.table.Lease.Lapsed() {
		return
	}
	s.creditWaits()
	// A hold that cannot be recorded must not keep the sandbox running.
	begun, _ := s.beginHold(lapsePatience, nil)
	s.mu.Lock()
	l := s.link
	s.mu.Unlock()
	if l != nil {
		defer l.Guest.Excuse()()
	}
	freezer := runtime.FreezerOf(s.machine.Instance)
	if err := freezer.Freeze(); err != nil {
		slog.Error("a sandbox cannot be frozen, and is destroyed", "sandbox", s.ID, "error", err)
		s.end(endLost)
	}
	_ = s.table.Lease.Await(s.life)

	s.mu.Lock()
	ended, paused, fenced := s.ending != "", s.Hold.paused(), s.fenced
	s.mu.Unlock()
	var err error
	if _, inPlace := s.freezer(); ended && (inPlace || fenced) {
		err = freezer.KillFrozen()
	} else if !inPlace || !paused {
		err = freezer.Thaw()
	}
	if err == nil && begun {
		err = s.goOn()
	}
	if err != nil {
		slog.Error("a sandbox cannot be thawed", "sandbox", s.ID, "error", err)
		s.end(endLost)
	}
}

// Fence destroys and forgets every sandbox, with its results and what it wrote to volumes. The lease must have lapsed.
func (t *Table) Fence() {
	var fences sync.WaitGroup
	for _, s := range t.list() {
		fences.Go(func() {
			s.abandon(errAbandoned)
			if s.awaitStart(context.Background()) != nil {
				return
			}
			s.mu.Lock()
			s.fenced, s.unwanted = true, true
			s.beginEnd(endLost)
			turn := s.Turn
			s.mu.Unlock()
			<-s.dead
			_ = t.Leave(context.Background(), s.ID, turn) // Only its context can make it fail.
		})
	}
	fences.Wait()
	t.announce()
}

// writtenOff reports whether the API has settled the sandbox as lost, so that it has no last reading.
// One whose work was done while the lease held may have been recorded, and is paid for.
func (s *Sandbox) writtenOff() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fenced && (s.idleSince.IsZero() || s.idleSince.After(s.table.Lease.Ends()))
}

// FreezeLeft stops what an earlier host agent left, until [Table.Adopt].
func FreezeLeft(instance runtime.Instance) error {
	if readJSON(instance.Dir()+recordFile, new(saved)) != nil {
		return nil // It was never claimed.
	}
	return runtime.FreezerOf(instance).Freeze()
}

// FenceLeft destroys what an earlier host agent left, without letting it run again.
func FenceLeft(instance runtime.Instance) error {
	return errors.Join(runtime.FreezerOf(instance).KillFrozen(), instance.Destroy())
}
