package sandbox

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/runtimetest"
)

func TestAKillThatOvertakesAStartDoesNotStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// This guest starts the command only after it has killed all that there was.
		swept, killed := make(chan struct{}), make(chan struct{})
		s := startScripted(t, &runtimetest.Runtime{T: t, Script: func(request *guestv1.Request, stream *yamux.Stream) {
			reply := &guestv1.Reply{Done: true}
			switch {
			case request.KillAll != nil:
				close(swept)
			case request.Control != nil:
				<-swept
				close(killed)
			case request.Start != nil:
				select {
				case <-killed:
				case <-stream.Session().CloseChan():
				}
				reply.Exit = &guestv1.Exit{Signal: 9}
			}
			_ = channel.Send(stream, reply)
		}})
		defer s.table.Close()
		run, err := s.StartRun(&hostv1.RunSpec{Id: "run"})
		if err != nil {
			t.Fatal(err)
		}
		began := time.Now()
		if err := s.Kill(t.Context()); err != nil || time.Since(began) >= guestPatience || run.result.GetEnding() != "killed" {
			t.Errorf("the kill gave %v after %v, and the run ended as %v", err, time.Since(began), run.result)
		}
	})
}
