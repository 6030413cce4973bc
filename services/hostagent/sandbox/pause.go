package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/pool"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

const (
	// callPatience is how long the calls under way get to end before a sandbox stands still.
	callPatience = time.Second
	// storePatience outlasts the time that the API allows itself to store a snapshot.
	storePatience = time.Hour
)

// hold is a time in which a sandbox's clocks stand, and it takes no calls. The zero hold is none.
type hold struct {
	// Until takes the place of the sandbox's deadline.
	Since, Until time.Time
	// Brief is set for the moment that a snapshot of a running sandbox, or of its volume, takes, and for a lapse of the host's lease. Any other hold is a pause.
	Brief bool
}

func (h hold) on() bool { return !h.Since.IsZero() }

func (h hold) paused() bool { return h.on() && !h.Brief }

// paidUntil is when a meter that had never stood still would read what the sandbox's does at some time.
func (box *record) paidUntil(idleSince, at time.Time) time.Time {
	until := cmp.Or(box.Hold.Since, idleSince, at)
	if !idleSince.IsZero() && idleSince.Before(until) {
		until = idleSince
	}
	return until.Add(-box.Unpaid)
}

// atTurn is what is spent to refuse one start of a sandbox, and none with a later turn.
func atTurn(id string, turn uint64) string { return id + "@" + strconv.FormatUint(turn, 10) }

func (s *Sandbox) freezer() (runtime.Freezer, bool) {
	freezer, ok := s.machine.Instance.(runtime.Freezer)
	return freezer, ok && !runtime.KeepsMemory(s.machine.Runtime)
}

// Pause stops the sandbox's clocks, and reports whether it has also frozen its commands.
func (s *Sandbox) Pause(request *hostv1.PauseSandboxRequest) (frozen bool, err error) {
	s.turning.Lock()
	defer s.turning.Unlock()
	if err := s.reach(request.Turn); err != nil {
		return false, err
	}
	most := request.Ttl.AsDuration()
	if _, frozen = s.freezer(); !frozen {
		most = max(most, storePatience)
	}
	if err = s.standStill(most, request); err == nil && frozen {
		s.renew()
	}
	return frozen, err
}

// renew gives a frozen sandbox the life that a snapshot of it would hold.
func (s *Sandbox) renew() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Renewal > 0 && s.ending == "" {
		s.Expires, s.due = s.Hold.Since.Add(s.lifeAfterHold()), false
		_ = s.save() // Without it, a crash would only have the sandbox pause again after its resume.
	}
}

// Resume lets a sandbox go on that was paused in an earlier turn, and settles that one which is not here never will be in this turn.
func (t *Table) Resume(ctx context.Context, id string, turn uint64) (*Sandbox, error) {
	s, err := t.Find(ctx, id, atTurn(id, turn))
	if err != nil {
		return nil, err
	}
	s.turning.Lock()
	defer s.turning.Unlock()
	return s, s.reach(turn)
}

// reach refuses a late call, and ends the pause of an earlier turn. It needs s.turning.
func (s *Sandbox) reach(turn uint64) error {
	s.mu.Lock()
	seen := s.Turn
	s.mu.Unlock()
	if turn < seen {
		return connect.NewError(connect.CodeAborted, fmt.Errorf("sandbox %s was paused or resumed meanwhile; try again", s.ID))
	} else if turn == seen {
		return nil
	}
	if err := s.goOn(); err != nil {
		return s.failure("resume", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Turn = turn; s.ending == "" {
		_ = s.save() // Without it, a crash would only have a late call undone by the next sweep.
	}
	return nil
}

// standStill begins a hold, unless there is one: a pause, or without that a brief one. After an error the sandbox runs as before. It needs s.turning.
func (s *Sandbox) standStill(most time.Duration, pause *hostv1.PauseSandboxRequest) error {
	s.creditWaits()
	if begun, err := s.beginHold(most, pause); !begun {
		return err
	}
	err := s.awaitQuiet()
	if freezer, ok := s.freezer(); ok && err == nil {
		err = freezer.Freeze()
	}
	if err != nil {
		return s.failure("pause", errors.Join(err, s.goOn()))
	}
	return nil
}

func (s *Sandbox) beginHold(most time.Duration, pause *hostv1.PauseSandboxRequest) (begun bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ending != "":
		return false, connect.NewError(connect.CodeFailedPrecondition, s.endedError())
	case s.OnlyRun != "" && pause != nil:
		return false, connect.NewError(connect.CodeFailedPrecondition, fmt.Errorf("sandbox %s lives as long as its one run", s.ID))
	case s.Hold.on():
		return false, nil
	case pause.GetOnlyIfDue() && !s.due:
		return false, connect.NewError(connect.CodeAborted, fmt.Errorf("sandbox %s has been extended", s.ID))
	case pause.GetOnlyIfIdle() && !s.idle():
		return false, connect.NewError(connect.CodeAborted, fmt.Errorf("sandbox %s is no longer idle", s.ID))
	}
	s.Hold = hold{Since: time.Now(), Until: time.Now().Add(most), Brief: pause == nil}
	if err := s.save(); err != nil {
		s.Hold = hold{}
		return false, fmt.Errorf("record the pause: %w", err)
	}
	s.holds++
	s.expiry.Reset(most)
	return true, nil
}

// awaitQuiet gives the calls under way a moment, and makes sure that no run is still on its way to the guest.
func (s *Sandbox) awaitQuiet() error {
	calls, cancel := context.WithTimeout(s.life, callPatience)
	defer cancel()
	s.mu.Lock()
	_ = s.until(calls, func() bool { return s.calls == 0 })
	unknown, l := s.running(), s.link
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(s.life, s.patience())
	defer cancel()
	for pause := time.Duration(0); len(unknown) > 0; pause = min(2*pause+time.Millisecond, 100*time.Millisecond) {
		time.Sleep(pause)
		reply, err := l.Guest.Do(ctx, &guestv1.Request{ListRuns: &guestv1.ListRuns{}})
		if err != nil {
			return fmt.Errorf("ask the guest for its runs: %s", err.Error())
		}
		unknown = slices.DeleteFunc(unknown, func(r *Run) bool { return isClosed(r.ended) || slices.Contains(reply.Runs, r.ID) })
	}
	return nil
}

// goOn ends the hold, if there is one. A sandbox whose guest no longer answers is lost. It needs s.turning.
func (s *Sandbox) goOn() error {
	s.mu.Lock()
	held, cut := s.Hold.on() && s.ending == "", s.link == nil
	s.mu.Unlock()
	if !held {
		return nil
	}
	if freezer, ok := s.freezer(); ok {
		if err := freezer.Thaw(); err != nil {
			return err
		}
	}
	var machine *pool.Machine
	if cut {
		var err error
		if machine, err = s.reconnect(); err != nil {
			s.end(endLost)
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if cut {
		s.serve(machine)
	}
	if s.ending == "" {
		s.endHold()
	}
	return nil
}

func (s *Sandbox) reconnect() (*pool.Machine, error) {
	machine, err := pool.Connect(s.machine.Runtime, s.machine.Instance, s.Template)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	runs := s.runRecords()
	s.mu.Unlock()
	if err := releaseStrays(machine, runs); err != nil {
		machine.Guest.Close()
		return nil, err
	}
	return machine, nil
}

// endHold moves every deadline by the time that the clocks stood. It needs the lock.
func (s *Sandbox) endHold() {
	now := time.Now()
	stood := []stretch{{s.Hold.Since, now}}
	s.Unpaid += max(0, cmp.Or(s.idleSince, now).Sub(s.Hold.Since)) // Idle time is free already.
	// A wait for an approval that lasted into the hold must not count twice.
	s.Hold, s.Credit.Until, s.lastBusy = hold{}, now, now
	s.Expires, s.Lingers = postponed(s.Expires, time.Time{}, stood), postponed(s.Lingers, time.Time{}, stood)
	s.expiry.Reset(time.Until(cmp.Or(s.Lingers, s.Expires)))
	for _, r := range s.running() {
		if r.Cause != "" {
			go r.kill(r.Cause)
		} else if r.timeout != nil {
			r.Deadline = postponed(r.Deadline, r.Began, stood)
			r.timeout.Reset(time.Until(r.Deadline))
		}
	}
	_ = s.save() // Without it, a crash would only bring back a hold that the next sweep ends.
	s.stir()
}

// keepHold carries on with the hold in which an earlier host agent left the sandbox.
func (s *Sandbox) keepHold(h hold) {
	s.turning.Lock()
	defer s.turning.Unlock()
	var err error
	if freezer, ok := s.freezer(); h.Brief {
		err = s.goOn()
	} else if ok && h.on() {
		err = freezer.Freeze()
	}
	if err != nil {
		slog.Warn("cannot take over a paused sandbox", "sandbox", s.ID, "error", err)
		s.end(endLost)
	}
}

// lastLink waits out a pause or a snapshot that is being made, and kills what is frozen. It returns nil if the channel is cut.
func (s *Sandbox) lastLink() *link {
	s.turning.Lock()
	defer s.turning.Unlock()
	s.mu.Lock()
	l, held := s.link, s.Hold.on()
	s.mu.Unlock()
	if freezer, ok := s.freezer(); ok && held {
		_ = freezer.KillFrozen() // Destroy tries again, and reports it.
	}
	return l
}

// Leave ends and forgets a sandbox, unless it has come to a later turn. The id may come back with one.
func (t *Table) Leave(ctx context.Context, id string, turn uint64) error {
	t.spend(atTurn(id, 0))
	t.spend(atTurn(id, turn))
	s, err := t.Find(ctx, id)
	if connect.CodeOf(err) == connect.CodeNotFound {
		return nil
	} else if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Turn > turn {
		return nil
	}
	s.left.Store(s.Hold.paused())
	s.fenced = s.fenced || s.ending == "" && !s.Hold.paused() && s.table.Lease.Lapsed()
	// Only a snapshot can have taken its place. Any other may hold the only copy of its volumes.
	s.unwanted = runtime.KeepsMemory(s.machine.Runtime) && (s.Hold.paused() || s.Origin.Turn > 0)
	s.beginEnd(endKilled)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sandboxes[id] == s {
		delete(t.sandboxes, id)
	}
	return nil
}

// failure keeps the reason in the host's log, since it may quote the guest.
func (s *Sandbox) failure(verb string, err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ending != "" && s.ending != endLost {
		return connect.NewError(connect.CodeFailedPrecondition, s.endedError())
	}
	slog.Error("cannot "+verb+" a sandbox", "sandbox", s.ID, "error", err)
	return connect.NewError(connect.CodeInternal, fmt.Errorf("the host could not %s the sandbox; its log has the reason under %s", verb, s.ID))
}
