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
func (r *Runtime) Describe() *gloveboxv1.Runtime { return &gloveboxv1.Runtime{Isolation: "process"} }

// Restore fails, since a script has no state to restore.
func (r *Runtime) Restore(context.Context, *hostv1.Shape, template.Template, string) (runtime.Instance, *guestv1.Setup, error) {
	return nil, nil, errors.ErrUnsupported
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
}

// Dir implements [runtime.Instance].
func (i *Instance) Dir() string { return i.dir }

// Dial works once.
func (i *Instance) Dial(context.Context) (net.Conn, error) { return i.conn, nil }

// OpenDevice fails, since there is no network to put a device in.
func (i *Instance) OpenDevice() (*os.File, error) { return nil, errors.ErrUnsupported }

// Measure implements [runtime.Instance].
func (i *Instance) Measure() runtime.Usage { return runtime.Usage{} }

// CPU implements [runtime.Instance].
func (i *Instance) CPU() time.Duration { return time.Duration(i.runtime.CPU.Load()) }

// Save fails, like [Runtime.Restore].
func (i *Instance) Save(context.Context, string) error { return errors.ErrUnsupported }

// Destroy implements [runtime.Instance].
func (i *Instance) Destroy() error {
	i.runtime.Live.Add(-1)
	return i.Session.Close()
}
