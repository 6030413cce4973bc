package sandbox

import (
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
)

// A sandbox's clocks stop while it waits for an approval. Nothing tells the
// host when that is: it asks egress whenever a deadline has come.
const (
	// maxCredit keeps a sandbox from living for ever by asking.
	maxCredit = time.Hour
	// recheck is the least time between two looks at a wait that goes on.
	recheck = time.Second
	// duePatience is how long past its deadline a sandbox waits for the API to pause it.
	duePatience = 5 * time.Minute
)

// credit is the waiting that has been added to a sandbox's deadlines.
type credit struct {
	Total time.Duration
	// Until is the end of the last stretch that was counted.
	Until time.Time
}

type stretch struct{ from, until time.Time }

// take returns the waiting that has not been counted yet, as far as maxCredit allows.
func (c *credit) take(wait *egressv1.Wait) (fresh []stretch) {
	for _, told := range wait.GetStretches() {
		from := later(told.From.AsTime(), c.Until)
		if length := min(told.Until.AsTime().Sub(from), maxCredit-c.Total); length > 0 {
			c.Total, c.Until = c.Total+length, from.Add(length)
			fresh = append(fresh, stretch{from, c.Until})
		}
	}
	return fresh
}

// postponed moves the deadline of a clock that began at some time. A wait that began after the deadline revives nothing.
func postponed(deadline, began time.Time, waits []stretch) time.Time {
	for _, wait := range waits {
		if from := later(wait.from, began); from.Before(deadline) && wait.until.After(from) {
			deadline = deadline.Add(wait.until.Sub(from))
		}
	}
	return deadline
}

// nextLook says how long a deadline can be left alone. Zero or less means that it has passed.
func (c *credit) nextLook(deadline, now time.Time, waiting bool) time.Duration {
	left := deadline.Sub(now)
	if waiting && c.Total < maxCredit && deadline.After(c.Until) {
		// The clock stands, and the next look credits this pause too.
		return max(left, min(recheck, maxCredit-c.Total))
	}
	return left
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// creditWaits moves the deadlines of the sandbox and of its runs by its waiting
// so far, and reports whether that goes on. If egress does not answer, they hold.
func (s *Sandbox) creditWaits() (waiting bool) {
	s.mu.Lock()
	worthAsking := s.Networked && s.ending == "" && s.Lingers.IsZero() && !s.Hold.on() && s.Credit.Total < maxCredit
	s.mu.Unlock()
	if !worthAsking {
		return false
	}
	wait, err := s.table.Egress.Wait(s.ID)
	if err != nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if fresh := s.Credit.take(wait); len(fresh) > 0 && s.ending == "" {
		s.Expires = postponed(s.Expires, time.Time{}, fresh)
		for _, r := range s.runs {
			if !r.Deadline.IsZero() && r.Cause == "" {
				r.Deadline = postponed(r.Deadline, r.Began, fresh)
			}
		}
		_ = s.save() // Without it, a crash would only have the same waiting counted afresh.
	}
	return wait.Waiting
}

// checkExpiry ends the sandbox if its time is up, and otherwise sets its timer again.
func (s *Sandbox) checkExpiry() {
	waiting := s.creditWaits()
	s.mu.Lock()
	defer s.mu.Unlock()
	left := s.Credit.nextLook(s.Expires, time.Now(), waiting)
	if s.Hold.on() {
		left = time.Until(s.Hold.Until)
	} else if !s.Lingers.IsZero() {
		left = time.Until(s.Lingers)
	}
	switch {
	case s.ending != "":
	case left > 0:
		s.expiry.Reset(left)
	case s.table.Lease.Lapsed():
		s.expiry.Reset(recheck) // The API may have given it another ending.
	case s.OnlyRun != "":
		s.beginEnd(endFinished)
	case s.Renewal > 0 && !s.Hold.on() && time.Since(s.Expires) < duePatience:
		s.due = true
		s.expiry.Reset(time.Until(s.Expires.Add(duePatience)))
		s.table.announce()
	default:
		s.beginEnd(endExpired)
	}
}

// checkTimeout is the same for a run.
func (r *Run) checkTimeout() {
	s := r.sandbox
	waiting := s.creditWaits()
	s.mu.Lock()
	// The end of a hold sets the timer again.
	running, left := r.result == nil && !s.Hold.on(), s.Credit.nextLook(r.Deadline, time.Now(), waiting)
	if running && left > 0 {
		r.timeout.Reset(left)
	}
	s.mu.Unlock()
	if running && left <= 0 {
		r.kill(causeTimeout)
	}
}

// lifeAfterHold is how long the sandbox lives once it is resumed. It needs the lock, and a hold.
func (s *Sandbox) lifeAfterHold() time.Duration {
	if left := s.Expires.Sub(s.Hold.Since); left > 0 || s.Renewal == 0 {
		return left
	}
	return s.Renewal
}
