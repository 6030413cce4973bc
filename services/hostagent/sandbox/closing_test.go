package sandbox

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/runtimetest"
)

func TestAnExpiredSandboxIsKeptForItsOutputsButNotForLong(t *testing.T) {
	for name, c := range map[string]struct {
		end   func(*testing.T, *Sandbox)
		takes time.Duration
	}{
		"killed":    {func(t *testing.T, s *Sandbox) { _ = s.Kill(t.Context()) }, 0},
		"forgotten": {func(_ *testing.T, s *Sandbox) { <-s.dead }, lingerForOutputs},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rt := &runtimetest.Runtime{T: t, Script: func(_ *guestv1.Request, stream *yamux.Stream) {
					_ = channel.Send(stream, &guestv1.Reply{Done: true, Outputs: true})
				}}
				s := startScripted(t, rt)
				defer s.table.Close()
				time.Sleep(time.Hour)
				synctest.Wait()
				_, readErr := s.Guest(true)
				_, writeErr := s.Guest(false)
				_, extendErr := s.Extend(time.Hour, false)
				if status := s.Status(); !status.Closing || status.Ending != "" || readErr != nil || writeErr == nil || extendErr == nil {
					t.Errorf("the sandbox is %v; reading gave %v, writing %v and extending %v", status, readErr, writeErr, extendErr)
				}
				began := time.Now()
				c.end(t, s)
				_, readErr = s.Guest(true)
				if status := s.Status(); time.Since(began) != c.takes || status.Closing || status.Ending != endExpired || readErr == nil || rt.Live.Load() != 0 {
					t.Errorf("after %v the sandbox is %v, and reading gave %v", time.Since(began), status, readErr)
				}
			})
		})
	}
}
