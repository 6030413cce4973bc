package pool

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/guestconn"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// Machine is a started boundary whose guest is ready for commands. Claimed by a tenant, it becomes a sandbox.
type Machine struct {
	runtime.Instance
	Runtime  runtime.Runtime
	Guest    *guestconn.Conn
	Template template.Template
	// IdleCPU is what it used before it was taken. It is read ahead, to spare a warm start the time.
	IdleCPU time.Duration
	// filled is set if it starts with files that may be labelled, which the error of a start must not quote.
	filled bool
}

// Boot starts a machine. On error nothing is left behind.
func Boot(ctx context.Context, rt runtime.Runtime, shape *hostv1.Shape, root template.Template) (*Machine, error) {
	if err := prepare(ctx, rt, root); err != nil {
		return nil, err
	}
	patience := runtime.StartTimeout
	if len(shape.Volumes) > 0 {
		forLongWait(ctx)
		patience += runtime.VolumeTimeout(fleet.VolumeMiB(shape))
	}
	booting, cancel := context.WithTimeout(ctx, runtime.Patience(rt, patience))
	defer cancel()
	instance, setup, err := rt.Start(booting, shape, root)
	if err != nil {
		return nil, err
	}
	m, err := bringUp(booting, rt, instance, shape, root, setup, false)
	if err != nil {
		return nil, err
	}
	m.filled = len(shape.Volumes) > 0
	return m.begin(ctx, shape)
}

// Restore starts a machine from what [Machine.Save] wrote. With disown, its guest
// forgets the runs that it had, and their processes go on. On error nothing is left behind.
func Restore(ctx context.Context, rt runtime.Runtime, shape *hostv1.Shape, root template.Template, folder string, disown bool) (*Machine, error) {
	if err := prepare(ctx, rt, root); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, runtime.SnapshotTimeout)
	defer cancel()
	instance, setup, err := rt.Restore(ctx, shape, root, folder)
	if err != nil {
		return nil, err
	}
	m, err := bringUp(ctx, rt, instance, shape, root, setup, disown)
	if err != nil || runtime.KeepsMemory(rt) {
		return m, err
	}
	m.filled = true
	return m.runStart(ctx, shape)
}

func prepare(ctx context.Context, rt runtime.Runtime, root template.Template) error {
	if preparer, ok := rt.(runtime.Preparer); ok {
		return preparer.Prepare(ctx, root)
	}
	return nil
}

func bringUp(ctx context.Context, rt runtime.Runtime, instance runtime.Instance, shape *hostv1.Shape, root template.Template, setup *guestv1.Setup, disown bool) (*Machine, error) {
	if err := root.Hold(instance.Dir()); err != nil {
		return nil, errors.Join(err, instance.Destroy())
	}
	m, err := dial(ctx, rt, instance, root)
	if err != nil {
		return nil, errors.Join(err, instance.Destroy())
	}
	if setup.GetLayout() != nil {
		if err := m.fillVolumes(ctx, shape); err != nil {
			return nil, errors.Join(err, m.Destroy())
		}
	}
	if setup != nil {
		_, err = m.Guest.Do(ctx, &guestv1.Request{Setup: setup})
	}
	if err == nil {
		err = m.wake(ctx, disown)
	}
	if refusal, ok := errors.AsType[*connect.Error](err); ok && refusal.Code() == connect.CodeInvalidArgument {
		return nil, errors.Join(&runtime.RuleError{Reason: refusal.Message()}, m.Destroy())
	} else if err != nil {
		return nil, errors.Join(fmt.Errorf("set up the guest: %s", err.Error()), m.Destroy())
	}
	m.IdleCPU = m.CPU()
	return m, nil
}

// Connect dials the guest of an instance that has been set up, and lets its commands go on if a snapshot holds them.
func Connect(rt runtime.Runtime, instance runtime.Instance, root template.Template) (*Machine, error) {
	ctx, cancel := context.WithTimeout(context.Background(), runtime.Patience(rt, runtime.StartTimeout))
	defer cancel()
	m, err := dial(ctx, rt, instance, root)
	if err != nil {
		return nil, err
	}
	if err := m.wake(ctx, false); err != nil {
		m.Guest.Close()
		return nil, err
	}
	return m, nil
}

func dial(ctx context.Context, rt runtime.Runtime, instance runtime.Instance, root template.Template) (*Machine, error) {
	conn, err := instance.Dial(ctx)
	if err != nil {
		return nil, fmt.Errorf("dial the guest: %w", err)
	}
	_, spliced := rt.(runtime.OwnKernel)
	guest, err := guestconn.Open(conn, spliced)
	if err != nil {
		return nil, err
	}
	if overdrawn, ok := instance.(runtime.Overdrawn); ok {
		go guardMemory(overdrawn, guest)
	}
	return &Machine{Instance: instance, Runtime: rt, Guest: guest, Template: root}, nil
}

// wake gives a guest with a kernel of its own all that it cannot know after a start or a restore.
func (m *Machine) wake(ctx context.Context, disown bool) error {
	rt, ok := m.Runtime.(runtime.OwnKernel)
	if !ok {
		return nil
	}
	wake := &guestv1.Wake{Entropy: make([]byte, 64), Disown: disown, Trust: rt.Trust(), UnixNanos: time.Now().UnixNano()}
	_, _ = rand.Read(wake.Entropy)
	_, err := m.Guest.Do(ctx, &guestv1.Request{Wake: wake})
	return err
}

// Save writes a snapshot into an empty folder. Where that holds memory, it closes the
// channel, also on error: the machine must then be destroyed, or taken up again with [Connect].
func (m *Machine) Save(ctx context.Context, folder string) error {
	ctx, cancel := context.WithTimeout(ctx, runtime.SnapshotTimeout)
	defer cancel()
	if runtime.KeepsMemory(m.Runtime) {
		_, err := m.Guest.Do(ctx, &guestv1.Request{Hold: &guestv1.Hold{}})
		if m.Guest.Close(); err != nil {
			return fmt.Errorf("ready the guest for a snapshot: %s", err.Error())
		}
	}
	return m.Instance.Save(ctx, folder)
}

// Destroy ends the machine and all that runs in it.
func (m *Machine) Destroy() error {
	defer m.Guest.Close()
	return m.Instance.Destroy()
}

func (m *Machine) alive() bool {
	select {
	case <-m.Guest.Closed():
		return false
	default:
		return true
	}
}
