// Package runtimetest is a runtime without a boundary, whose guest does what a
// test scripts. It speaks the real channel, in memory, so it works under testing/synctest.
package runtimetest

import (
	"context"
	"errors"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// Script answers one call. The stream stays open after it returns.
type Script func(*guestv1.Request, *yamux.Stream)

// Guest returns the host's end of a channel, and the session of a guest that
// accepts its setup and leaves all other calls to script.
func Guest(script Script) (net.Conn, *yamux.Session, error) {
	host, guest := net.Pipe()
	session, err := channel.Guest(guest)
	if err != nil {
		return nil, nil, err
	}
	go func() {
		for stream, err := session.AcceptStream(); err == nil; stream, err = session.AcceptStream() {
			go func() {
				var request guestv1.Request
				if channel.Receive(stream, &request, channel.MaxRequest) != nil {
					return
				}
				if request.Setup != nil {
					_ = channel.Send(stream, &guestv1.Reply{Done: true})
				} else {
					script(&request, stream)
				}
			}()
		}
	}()
	return host, session, nil
}

// Runtime implements [runtime.Runtime].
type Runtime struct {
	T      *testing.T
	Script Script
	// Live counts the instances that have not been destroyed.
	Live atomic.Int32
	// CPU is the time that each instance claims to have used.
	CPU atomic.Int64
	// Frozen is set from the freezing of an instance until it is thawed or killed. Its guest answers all the same.
	Frozen atomic.Bool
	// Format, if set, is that of snapshots which claim to hold memory. Saving one fails with SaveErr.
	Format  string
	SaveErr error
}

// Start implements [runtime.Runtime].
func (r *Runtime) Start(context.Context, *hostv1.Shape, template.Template) (runtime.Instance, *guestv1.Setup, error) {
	conn, session, err := Guest(r.Script)
	if err != nil {
		return nil, nil, err
	}
	r.Live.Add(1)
	return &Instance{Session: session, runtime: r, conn: conn, dir: r.T.TempDir()}, &guestv1.Setup{}, nil
}

// Describe implements [runtime.Runtime].
func (r *Runtime) Describe() *gloveboxv1.Runtime {
	if r.Format == "" {
		return &gloveboxv1.Runtime{Isolation: "process"}
	}
	return &gloveboxv1.Runtime{Isolation: "process", SnapshotFormat: r.Format, Preserves: []string{runtime.Files, runtime.Memory}}
}

// Restore starts another guest with the same script, if the folder is one that was saved.
func (r *Runtime) Restore(ctx context.Context, shape *hostv1.Shape, root template.Template, folder string) (runtime.Instance, *guestv1.Setup, error) {
	if _, err := os.Stat(folder + "/memory"); err != nil {
		return nil, nil, err
	}
	return r.Start(ctx, shape, root)
}

// Recover finds nothing, since no instance outlives its test.
func (r *Runtime) Recover() ([]runtime.Instance, error) { return nil, nil }

// FreeSlots implements [runtime.Runtime].
func (r *Runtime) FreeSlots() int { return 1000 - int(r.Live.Load()) }

// Close implements [runtime.Runtime].
func (r *Runtime) Close() error { return nil }

// Instance implements [runtime.Instance].
type Instance struct {
	// Session is the guest's end of the channel.
	Session *yamux.Session
	runtime *Runtime
	conn    net.Conn
	dir     string
	dialed  bool
}

// Dir implements [runtime.Instance].
func (i *Instance) Dir() string { return i.dir }

// Dial opens another channel once the last has closed.
func (i *Instance) Dial(context.Context) (_ net.Conn, err error) {
	if i.dialed {
		<-i.Session.CloseChan()
		i.conn, i.Session, err = Guest(i.runtime.Script)
	}
	i.dialed = true
	return i.conn, err
}

// OpenTrap fails, since there is no network to put one in.
func (i *Instance) OpenTrap() (*os.File, error) { return nil, errors.ErrUnsupported }

// Measure implements [runtime.Instance].
func (i *Instance) Measure() runtime.Usage { return runtime.Usage{} }

// CPU implements [runtime.Instance].
func (i *Instance) CPU() time.Duration { return time.Duration(i.runtime.CPU.Load()) }

// Save implements [runtime.Instance].
func (i *Instance) Save(_ context.Context, folder string) error {
	return errors.Join(i.runtime.SaveErr, os.WriteFile(folder+"/memory", nil, 0o600))
}

// Destroy implements [runtime.Instance].
func (i *Instance) Destroy() error {
	i.runtime.Live.Add(-1)
	return i.Session.Close()
}

// Whole implements [runtime.Enclosed].
func (i *Instance) Whole() runtime.Freezer { return whole{i} }

type whole struct{ *Instance }

func (w whole) Freeze() error {
	w.runtime.Frozen.Store(true)
	return nil
}

func (w whole) Thaw() error {
	w.runtime.Frozen.Store(false)
	return nil
}

func (w whole) KillFrozen() error { return errors.Join(w.Session.Close(), w.Thaw()) }
