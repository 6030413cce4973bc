package sandbox

import (
	"context"
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"

	"github.com/libp2p/go-yamux/v5"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/runtimetest"
)

// startScripted starts a sandbox in a table of its own, which the caller closes.
func startScripted(t *testing.T, rt *runtimetest.Runtime) *Sandbox {
	t.Helper()
	table := meteredTable(rt, &fakeSpool{})
	s, err := table.Start(t.Context(), &hostv1.SandboxSpec{Id: "sandbox", Shape: fleet.DefaultShape("process"), Ttl: durationpb.New(time.Hour)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAGuestThatMisbehavesIsDestroyed(t *testing.T) {
	const timeout = 10 * time.Second
	piece := func(offset int) *guestv1.Reply {
		return &guestv1.Reply{Output: []*guestv1.Output{{Offset: uint64(offset), Data: make([]byte, channel.ChunkSize)}}}
	}
	for name, c := range map[string]struct {
		answer func(*yamux.Stream)
		ending string
	}{
		"ignores the kill":     {func(*yamux.Stream) {}, "timeout"},
		"hangs up":             {func(s *yamux.Stream) { _ = s.Session().Close() }, "lost"},
		"ends without an exit": {func(s *yamux.Stream) { _ = channel.Send(s, &guestv1.Reply{Done: true}) }, "lost"},
		"repeats output": {func(s *yamux.Stream) {
			_, _ = channel.Send(s, piece(0)), channel.Send(s, piece(0))
		}, "lost"},
		"floods": {func(s *yamux.Stream) {
			for offset := 0; offset < 4*maxKeptStream && channel.Send(s, piece(offset)) == nil; {
				offset += channel.ChunkSize
			}
		}, "lost"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rt := &runtimetest.Runtime{T: t, Script: func(request *guestv1.Request, stream *yamux.Stream) {
					if request.Start != nil {
						c.answer(stream)
					}
				}}
				s := startScripted(t, rt)
				table := s.table
				defer table.Close()
				run, err := s.StartRun(&hostv1.RunSpec{Id: "run", Timeout: durationpb.New(timeout)})
				if err != nil {
					t.Fatal(err)
				}
				time.Sleep(timeout + 4*guestPatience)
				synctest.Wait()
				if run.result.GetEnding() != c.ending || len(run.output.data[0]) > maxKeptStream {
					t.Errorf("the run ended as %v, holding %d bytes", run.result, len(run.output.data[0]))
				}
				if status, load := s.Status(), table.Load(); status.Ending != endLost || rt.Live.Load() != 0 || load.CommittedMiB != 0 {
					t.Errorf("the sandbox is %v, and the host holds %d machines and %d MiB", status, rt.Live.Load(), load.CommittedMiB)
				}
			})
		})
	}
}

// mute is a runtime whose guests read nothing and say nothing.
type mute struct{ *runtimetest.Runtime }

type muteInstance struct{ runtime.Instance }

func (r mute) Start(ctx context.Context, shape *hostv1.Shape, root template.Template) (runtime.Instance, *guestv1.Setup, error) {
	instance, setup, err := r.Runtime.Start(ctx, shape, root)
	return muteInstance{instance}, setup, err
}

func (muteInstance) Dial(context.Context) (net.Conn, error) {
	host, _ := net.Pipe()
	return host, nil
}

func TestAGuestThatNeverAnswersIsDestroyed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt := &runtimetest.Runtime{T: t}
		table := meteredTable(rt, &fakeSpool{})
		defer table.Close()
		table.Pools.Runtimes["process"] = mute{rt}
		began := time.Now()
		_, err := table.Start(t.Context(), &hostv1.SandboxSpec{Id: "sandbox", Shape: fleet.DefaultShape("process"), Ttl: durationpb.New(time.Hour)}, nil)
		// A refusal is what makes the API free the tenant's quota.
		refused, _ := errors.AsType[*connect.Error](err)
		if refused == nil || refused.Meta().Get(rpc.RefusedKey) == "" || time.Since(began) != runtime.StartTimeout {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
		if load := table.Load(); rt.Live.Load() != 0 || load.CommittedMiB != 0 {
			t.Errorf("the host holds %d machines and %d MiB", rt.Live.Load(), load.CommittedMiB)
		}
	})
}
