package sandbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/services/hostagent/guestconn"
	"github.com/glovebox-dev/glovebox/services/hostagent/pool"
)

// link is one opening of a sandbox's channel. A snapshot with memory ends one, and the sandbox goes on with the next.
type link struct {
	*pool.Machine
	// cut closes before the host closes the channel on purpose.
	cut chan struct{}
}

// serve makes a machine's channel the sandbox's, and ends the sandbox if its guest goes. It needs the lock.
func (s *Sandbox) serve(machine *pool.Machine) {
	l := &link{machine, make(chan struct{})}
	s.link = l
	s.stir()
	go func() {
		s.serveNetwork(machine)
		if !isClosed(l.cut) {
			s.end(endLost)
		}
	}()
}

// stir wakes all who wait for a link, for the end of a pause, or for the last call to end. It needs the lock.
func (s *Sandbox) stir() {
	if s.stirred != nil {
		close(s.stirred)
		s.stirred = nil
	}
}

// until waits for a condition, or for the sandbox's end. It needs the lock, and gives it up meanwhile.
func (s *Sandbox) until(ctx context.Context, holds func() bool) (err error) {
	for err == nil && s.ending == "" && !holds() {
		if s.stirred == nil {
			s.stirred = make(chan struct{})
		}
		stirred := s.stirred
		s.mu.Unlock()
		err = waitFor(ctx, stirred)
		s.mu.Lock()
	}
	return err
}

func (s *Sandbox) awaitLink(ctx context.Context) (*link, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.until(ctx, func() bool { return s.link != nil }); err != nil {
		return nil, err
	} else if s.link == nil {
		return nil, connect.NewError(connect.CodeFailedPrecondition, s.endedError())
	}
	return s.link, nil
}

// overLinks makes a call that is safe to repeat, again on each link that follows one which was cut.
func (s *Sandbox) overLinks(ctx context.Context, call func(*guestconn.Conn) error) error {
	for {
		l, err := s.awaitLink(ctx)
		if err != nil {
			return err
		}
		if err := call(l.Guest); !errors.Is(err, guestconn.ErrBroken) || !isClosed(l.cut) {
			return err
		}
	}
}

// destroy destroys the machine, with whatever link it has.
func (s *Sandbox) destroy(l *link) error {
	if l == nil {
		return s.machine.Instance.Destroy()
	}
	return l.Destroy()
}

// BeginCall keeps the sandbox from being idle until end is called. It waits out a snapshot and a lapse of the lease, and refuses while the sandbox is paused.
func (s *Sandbox) BeginCall(ctx context.Context) (end func(), err error) {
	if err := s.table.Lease.Await(ctx); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.until(ctx, func() bool { return !s.Hold.Brief }); err != nil {
		return nil, err
	}
	if s.ending == "" && s.Hold.on() {
		return nil, connect.NewError(connect.CodeFailedPrecondition, fmt.Errorf("sandbox %s is paused; `glovebox sandbox resume %[1]s` lets it go on", s.ID))
	}
	s.calls++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.calls, s.lastBusy = s.calls-1, time.Now()
		s.stir()
	}, nil
}

// idle needs the lock.
func (s *Sandbox) idle() bool {
	return s.IdlePause > 0 && s.ending == "" && !s.Hold.on() && s.calls == 0 && len(s.running()) == 0 && time.Since(s.lastBusy) >= s.IdlePause
}

// running needs the lock.
func (s *Sandbox) running() (runs []*Run) {
	for _, r := range s.runs {
		if r.result == nil {
			runs = append(runs, r)
		}
	}
	return runs
}
