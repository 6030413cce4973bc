package sandbox

import (
	"context"
	"errors"
	"sync"

	"github.com/glovebox-dev/glovebox/internal/uplink"
	"github.com/glovebox-dev/glovebox/services/hostagent/guestconn"
)

// Ports lists the ports on which the sandbox listens.
func (s *Sandbox) Ports(ctx context.Context) (ports []uint32, err error) {
	err = s.withGuest(ctx, func(guest *guestconn.Conn, _ func()) error {
		ports, err = guest.Listening(ctx)
		return err
	})
	return ports, err
}

// CarryPort is [guestconn.Conn.CarryPort]. An open connection keeps the sandbox from being idle.
func (s *Sandbox) CarryPort(ctx context.Context, port uint16, accept func() (uplink.Stream, error)) error {
	return s.withGuest(ctx, func(guest *guestconn.Conn, endCall func()) error {
		return guest.CarryPort(ctx, port, func() (uplink.Stream, error) {
			// A snapshot waits for calls to end, which is in vain for one that is only kept alive.
			if s.IdlePause == 0 {
				endCall()
			}
			return accept()
		})
	})
}

func (s *Sandbox) withGuest(ctx context.Context, use func(guest *guestconn.Conn, endCall func()) error) error {
	endCall, err := s.BeginCall(ctx)
	if err != nil {
		return err
	}
	endCall = sync.OnceFunc(endCall)
	defer endCall()
	guest, err := s.Guest(false)
	if err != nil {
		return err
	}
	if err = use(guest, endCall); errors.Is(err, guestconn.ErrBroken) {
		if _, gone := s.Guest(false); gone != nil {
			return gone
		}
	}
	return err
}
