package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-yamux/v5"
	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/guest/files"
	"github.com/glovebox-dev/glovebox/guest/link"
	"github.com/glovebox-dev/glovebox/guest/output"
	"github.com/glovebox-dev/glovebox/guest/spawn"
	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

// outputBudget is what all runs' output may take of the guest's memory.
const outputBudget = 48 << 20

type guest struct {
	rules  atomic.Pointer[rules]
	host   atomic.Pointer[hostLink]
	budget output.Budget

	mu   sync.Mutex
	runs map[string]*run
}

// Serve answers the host until the sandbox is abandoned.
func Serve() error {
	if os.Getpid() != 1 {
		return errors.New("this program runs only as the first process of a sandbox")
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	if err := lowerLimits(); err != nil {
		return err
	}
	unix.Umask(0o022)
	next, err := link.Open(os.Getenv(channel.LinkVariable))
	if err != nil {
		return fmt.Errorf("open the channel: %w", err)
	}
	go spawn.Reap()

	g := &guest{runs: map[string]*run{}, budget: output.Budget{Limit: outputBudget}}
	for {
		conn, err := next()
		if err != nil {
			return fmt.Errorf("wait for the host: %w", err)
		}
		session, err := channel.Guest(conn)
		if err != nil {
			return err
		}
		receiver, _ := conn.(*channel.FileReceiver)
		g.host.Store(&hostLink{session, receiver})
		for {
			stream, err := session.AcceptStream()
			if err != nil {
				break
			}
			go g.answer(stream)
		}
		_ = session.Close()
	}
}

// send writes one reply of a call.
type send func(*guestv1.Reply) error

func (g *guest) answer(stream *yamux.Stream) {
	defer stream.Close()
	var request guestv1.Request
	if channel.ReceiveFromHost(stream, &request) != nil {
		return
	}
	if err := g.dispatch(&request, stream); err != nil {
		_ = channel.Send(stream, &guestv1.Reply{Error: files.Describe(err)})
	}
}

// dispatch sends a call's replies up to `done`, or returns its error.
func (g *guest) dispatch(request *guestv1.Request, stream *yamux.Stream) error {
	reply := func(r *guestv1.Reply) error { return channel.Send(stream, r) }
	done := &guestv1.Reply{Done: true}
	if request.Setup != nil {
		if err := g.setUp(request.Setup); err != nil {
			return err
		}
		return reply(done)
	}
	if request.Volume != nil {
		return g.volumeCall(request.Volume, stream)
	}
	rules := g.rules.Load()
	if rules == nil {
		return files.Errorf(guestv1.Code_CODE_FAILED_PRECONDITION, "the sandbox has not been set up")
	}
	if request.File != nil {
		return rules.fileCall(request.File, stream)
	}
	if request.Port != nil {
		return portCall(request.Port, stream)
	}

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.ReadFull(stream, make([]byte, 1))
		cancel()
	}()
	var err error
	switch {
	case request.Start != nil:
		return g.start(ctx, rules, request.Start, reply)
	case request.Await != nil:
		return g.withRun(request.Await.RunId, func(r *run) error { return r.await(ctx, reply) })
	case request.Attach != nil:
		return g.withRun(request.Attach.RunId, func(r *run) error { return r.attach(ctx, request.Attach, reply) })
	case request.Control != nil:
		err = g.withRun(request.Control.RunId, func(r *run) (err error) {
			done.InputOffset, err = r.control(ctx, request.Control)
			return err
		})
	case request.Release != nil:
		g.release(request.Release.RunId)
	case request.KillAll != nil:
		spawn.KillAll()
		done.Outputs = rules.outputs.filled()
	case request.ListRuns != nil:
		done.Runs = g.runIDs()
	case request.Measure != nil:
		done.Space = rules.measure()
	case request.Hold != nil && rules.kernel != nil:
		err = rules.kernel.Hold()
	case request.Wake != nil && rules.kernel != nil:
		if request.Wake.Disown {
			g.disown()
		}
		err = rules.kernel.Wake(request.Wake)
	case request.Shed != nil && rules.kernel != nil:
		rules.kernel.Shed(request.Shed.ExcessBytes)
	default:
		err = files.Errorf(guestv1.Code_CODE_INVALID_ARGUMENT, "this guest does not know the call")
	}
	if err != nil {
		return err
	}
	return reply(done)
}
