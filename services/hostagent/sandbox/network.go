package sandbox

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/uplink"
	"github.com/glovebox-dev/glovebox/services/hostagent/pool"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

const (
	egressDown = "egress is not answering on the sandbox's host, so its connections failed; an operator finds the reason in the host's log"
	noTrap     = "the host could not prepare the sandbox's network; an operator can run `glovebox doctor` there"
)

// networkFault is the last reason why the sandbox got no uplink.
type networkFault struct {
	reason string
	at     time.Time
}

// serveNetwork brings a machine's connections to egress until its channel closes.
func (s *Sandbox) serveNetwork(machine *pool.Machine) {
	if _, spliced := machine.Runtime.(runtime.OwnKernel); !spliced {
		machine.Guest.ServeUplinks(s.openUplink)
		return
	}
	var mu sync.Mutex
	var link *net.UnixConn
	hangUp := func() {
		if link != nil {
			_ = link.Close()
			link = nil
		}
	}
	// Egress ends every connection with the link. A machine can outlast its sandbox, for its volumes or its outputs, and only its guest says that the commands are dead.
	cut := func() {
		mu.Lock()
		defer mu.Unlock()
		hangUp()
	}
	defer cut()
	defer context.AfterFunc(s.life, cut)()
	send := func(to uplink.Destination, conn syscall.Conn) error {
		mu.Lock()
		defer mu.Unlock()
		if err := s.life.Err(); err != nil {
			return err
		} else if link != nil && uplink.Send(link, to, conn) == nil {
			return nil
		}
		hangUp() // Egress has dropped it.
		files, refusal := s.openUplink(false)
		if refusal != "" {
			return errors.New(refusal)
		}
		defer files[0].Close()
		opened, err := net.FileConn(files[0])
		if err != nil {
			return err
		}
		link = opened.(*net.UnixConn)
		return uplink.Send(link, to, conn)
	}
	machine.Guest.ServeSplices(func(to uplink.Destination) (*net.TCPConn, error) {
		ours, theirs, err := s.table.Pair()
		if err != nil {
			return nil, err
		}
		defer theirs.Close()
		if err := send(to, theirs); err != nil {
			return nil, errors.Join(err, ours.Close())
		}
		return ours, nil
	})
}

// openUplink serves the guest's first name lookup, and each restart of egress.
func (s *Sandbox) openUplink(trap bool) (files []*os.File, refusal string) {
	s.mu.Lock()
	if !s.Networked && s.ending == "" {
		s.Networked = true
		_ = s.save() // Without it, a crash would only leave denials unreported.
	}
	trace := s.trace
	s.mu.Unlock()
	if trap {
		file, err := s.machine.OpenTrap()
		if err != nil {
			return nil, s.noteFault(noTrap, err)
		}
		files = append(files, file)
	}
	link, err := s.table.Egress.Uplink(s.Tenant, s.Task, s.ID)
	if err != nil {
		return files, s.noteFault(egressDown, err)
	}
	if trace.Recorded() {
		s.table.Egress.JoinTrace(s.ID, trace)
	}
	return append(files, link), ""
}

func (s *Sandbox) noteFault(reason string, cause error) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fault.reason != reason && s.ending == "" {
		slog.Warn("a sandbox has no network", "sandbox", s.ID, "error", cause)
	}
	s.fault = networkFault{reason, time.Now()}
	return reason
}

// Attempts returns what the sandbox has tried to reach since a time. One that never looked up a name costs no call.
func (s *Sandbox) Attempts(since time.Time) ([]*egressv1.Attempt, error) {
	s.mu.Lock()
	networked := s.Networked
	s.mu.Unlock()
	if !networked {
		return nil, nil
	}
	return s.table.Egress.Attempts(s.ID, since)
}

// explainFault adds to a result why connections failed during its run. It needs the lock.
func (s *Sandbox) explainFault(result *hostv1.Result, began time.Time) {
	if s.fault.at.After(began) {
		if result.Message != "" {
			result.Message += "; "
		}
		result.Message += s.fault.reason
	}
}
