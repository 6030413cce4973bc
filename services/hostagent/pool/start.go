package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

const (
	// StartRunID is the guest's name for a template's start command. No tenant's run has it.
	StartRunID  = "template-start"
	chorePrefix = "template-chore-"

	// seedTimeout bounds the copy of a template's files into the scratch folders.
	seedTimeout = 5 * time.Minute
	// tailBytes is how much of a command's output an error quotes.
	tailBytes = 1500
)

// outcome is how one of the template's commands ended, or what it has written so far.
type outcome struct {
	exit *guestv1.Exit
	tail []byte
	// mute keeps no tail.
	mute bool
}

func (o *outcome) add(reply *guestv1.Reply) error {
	if o.exit = reply.Exit; o.mute {
		return nil
	}
	for _, piece := range reply.Output {
		o.tail = append(o.tail, piece.Data[max(0, len(piece.Data)-tailBytes):]...)
		o.tail = o.tail[max(0, len(o.tail)-tailBytes):]
	}
	return nil
}

func (o *outcome) passed() bool {
	return o.exit != nil && o.exit.Code == 0 && o.exit.Signal == 0
}

func (o *outcome) String() string {
	text := "was still running"
	switch {
	case o.exit.GetStartError() != "":
		text = fmt.Sprintf("could not start (%.200s)", o.exit.StartError)
	case o.exit.GetSignal() != 0:
		text = fmt.Sprintf("was ended by signal %d", o.exit.Signal)
	case o.exit != nil:
		text = fmt.Sprintf("exited with %d", o.exit.Code)
	}
	if tail := strings.TrimSpace(string(o.tail)); tail != "" {
		text += ", and last wrote:\n" + tail
	} else if o.mute {
		text += " (its output is not shown, since it may quote a volume or a snapshot)"
	}
	return strings.ToValidUTF8(text, "?")
}

// begin gives a new machine its template's files and start command. On error it destroys the machine.
func (m *Machine) begin(ctx context.Context, shape *hostv1.Shape) (*Machine, error) {
	if err := m.seed(ctx, shape); err != nil {
		return nil, errors.Join(err, m.Destroy())
	}
	return m.runStart(ctx, shape)
}

// runStart runs the template's start command, and returns once its ready check has passed. On error it destroys the machine.
func (m *Machine) runStart(ctx context.Context, shape *hostv1.Shape) (*Machine, error) {
	if len(m.Template.Start.Command) == 0 {
		return m, nil
	}
	if err := m.awaitReady(forLongWait(ctx), shape); err != nil {
		return nil, errors.Join(err, m.Destroy())
	}
	m.IdleCPU = m.CPU()
	return m, nil
}

func (m *Machine) fault(format string, args ...any) error {
	return &template.Error{Template: m.Template.Name, Reason: fmt.Sprintf(format, args...)}
}

func (m *Machine) command(id string, argv []string, shape *hostv1.Shape) *guestv1.Start {
	t := m.Template
	start := &guestv1.Start{RunId: id, Argv: argv, Cwd: WorkDir(t), Root: t.AsRoot, Keep: guestv1.Keep_KEEP_TAIL}
	env := Environment(t, t.AsRoot, int(math.Ceil(float64(shape.MilliCpus)/1000)), shape.MemoryMib)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		start.Env = append(start.Env, name+"="+env[name])
	}
	return start
}

// launch returns once the guest knows the command.
func (m *Machine) launch(ctx context.Context, start *guestv1.Start) error {
	_, err := m.Guest.Do(ctx, &guestv1.Request{Start: start})
	return lostGuest(err)
}

// finish waits for a command that was launched, and has the guest forget it.
func (m *Machine) finish(ctx context.Context, id string) (*outcome, error) {
	got := &outcome{mute: m.filled}
	err := m.Guest.Each(ctx, &guestv1.Request{Await: &guestv1.RunRef{RunId: id}}, got.add)
	if err == nil {
		_, err = m.Guest.Do(ctx, &guestv1.Request{Release: &guestv1.RunRef{RunId: id}})
	}
	return got, lostGuest(err)
}

// lostGuest drops the code of a guest's answer, which is not that of the sandbox's start.
func lostGuest(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("run the template's commands: %s", err.Error())
}

func (m *Machine) seed(ctx context.Context, shape *hostv1.Shape) error {
	if !m.Template.Seeded {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, seedTimeout)
	defer cancel()
	archive, err := m.Template.OpenSeed()
	if err != nil {
		return err
	}
	defer archive.Close()
	// Only under a writable root may root give files their owners, which matter to a build.
	start := &guestv1.Start{
		RunId: chorePrefix + "seed", Argv: []string{channel.GuestPath, "layer", "add", "/"}, Cwd: "/",
		Root: m.Template.Unfinished && shape.Files.GetScratchRoot(), OpenStdin: true, Keep: guestv1.Keep_KEEP_TAIL,
	}
	if err := m.launch(ctx, start); err != nil {
		return err
	}
	for buffer, done := make([]byte, 128<<10), false; !done; {
		n, err := archive.Read(buffer)
		if done = errors.Is(err, io.EOF); err != nil && !done {
			return err
		}
		input := &guestv1.Control{RunId: start.RunId, Input: &guestv1.Input{Data: buffer[:n], Close: done}}
		if _, err := m.Guest.Do(ctx, &guestv1.Request{Control: input}); err != nil {
			break // It has ended, and says why below.
		}
	}
	got, err := m.finish(ctx, start.RunId)
	if err == nil && !got.passed() {
		return m.fault("its files could not be copied to /workspace and /home/user, which takes room (half of the memory, or a disk) and the right to write there: the copy %s", got)
	}
	m.IdleCPU = m.CPU()
	return err
}

func (m *Machine) awaitReady(ctx context.Context, shape *hostv1.Shape) error {
	start := m.Template.Start
	patience := runtime.Patience(m.Runtime, cmp.Or(start.Timeout, runtime.StartTimeout))
	waiting, stop := context.WithTimeout(ctx, patience)
	defer stop()
	if err := m.launch(waiting, m.command(StartRunID, start.Command, shape)); err != nil || len(start.Ready) == 0 {
		return cmp.Or(context.Cause(ctx), err)
	}
	started := outcome{mute: m.filled}
	followed := make(chan struct{})
	go func() {
		defer close(followed)
		attach := &guestv1.Attach{RunId: StartRunID}
		// A command that floods its output outruns this reader, which then takes up at what is kept.
		for m.Guest.Each(waiting, &guestv1.Request{Attach: attach}, started.add) != nil && pace.Pause(waiting, 100*time.Millisecond) == nil {
		}
		// One that exits with 0 may have left a daemon.
		if started.exit != nil && !started.passed() {
			stop()
		}
	}()
	checked, err := m.check(waiting, shape)
	late := waiting.Err() != nil
	stop()
	<-followed
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case started.exit != nil && !started.passed():
		return m.fault("its start command %s", &started)
	case late:
		return m.fault("its ready check did not pass within %s. The check %s\nThe start command, which has no network until then, %s", patience, checked, &started)
	}
	return m.fault("its sandbox ended before the ready check passed, perhaps out of memory. The start command %s", &started)
}

// check repeats the ready check until it passes, and returns the last that ended.
func (m *Machine) check(ctx context.Context, shape *hostv1.Shape) (*outcome, error) {
	last := new(outcome)
	for try, pause := 0, 10*time.Millisecond; ; try, pause = try+1, min(2*pause, 500*time.Millisecond) {
		start := m.command(fmt.Sprint(chorePrefix, try), m.Template.Start.Ready, shape)
		if err := m.launch(ctx, start); err != nil {
			return last, err
		}
		got, err := m.finish(ctx, start.RunId)
		if err != nil {
			return last, err
		}
		if last = got; got.passed() {
			return last, nil
		}
		if err := pace.Pause(ctx, pause); err != nil {
			return last, err
		}
	}
}
