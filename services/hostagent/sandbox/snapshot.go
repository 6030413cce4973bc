package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/filetree"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

// A snapshot travels as a [filetree] of a folder with these two.
const (
	stateFile     = "/state.json"
	machineFolder = "/machine"
)

const (
	stateVersion = 1
	pieceSize    = 512 << 10
)

// state is what a snapshot holds beside its machine. It has no times, since hosts' clocks differ.
type state struct {
	Version int `json:"version"`
	// Format is the runtime's.
	Format string            `json:"format"`
	Env    map[string]string `json:"env"`
	// The rest is only for a resume. Life is what was left of it, and Credit what waiting had added.
	Life   time.Duration `json:"life"`
	Credit time.Duration `json:"credit"`
	Runs   []runState    `json:"runs"`
}

type runState struct {
	ID   string `json:"id"`
	User string `json:"user"`
	// Left is what remained of Timeout, if there is one.
	Timeout time.Duration `json:"timeout"`
	Left    time.Duration `json:"left"`
	Cause   cause         `json:"cause"`

	SpareChildren bool `json:"spare_children,omitempty"`
}

// Save sends a snapshot. A sandbox that is not paused stands still only while that is written to the host's disk.
func (s *Sandbox) Save(ctx context.Context, turn uint64, send func(*hostv1.SnapshotPiece) error) error {
	err := s.table.withFolder(ctx, s.Tenant, func(folder *os.File) error {
		if err := s.writeSnapshot(turn, folder.Name()); err != nil {
			return err
		}
		about := s.machine.Runtime.Describe()
		if err := send(&hostv1.SnapshotPiece{Format: about.SnapshotFormat, Preserves: about.Preserves, TemplateDigest: s.machine.Template.Digest}); err != nil {
			return err
		}
		w := bufio.NewWriterSize(pieceWriter(send), pieceSize)
		if err := filetree.Pack(ctx, w, folder, filetree.Owners{}); err != nil {
			return err
		}
		return w.Flush()
	})
	if _, meant := err.(*connect.Error); err == nil || meant || ctx.Err() != nil { //nolint:errorlint // A wrapped one is the guest's.
		return err
	}
	for _, limit := range []error{filetree.ErrTooDeep, filetree.ErrTooLarge} {
		if errors.Is(err, limit) {
			return connect.NewError(connect.CodeFailedPrecondition, fmt.Errorf("sandbox %s cannot be saved: its %w", s.ID, limit))
		}
	}
	return s.failure("save", err)
}

type pieceWriter func(*hostv1.SnapshotPiece) error

func (send pieceWriter) Write(data []byte) (int, error) {
	return len(data), send(&hostv1.SnapshotPiece{Data: data})
}

// writeSnapshot goes on without its caller, since a runtime that is interrupted may lose the machine.
func (s *Sandbox) writeSnapshot(turn uint64, folder string) error {
	s.turning.Lock()
	defer s.turning.Unlock()
	if err := s.reach(turn); err != nil {
		return err
	}
	if err := s.standStill(2*runtime.SnapshotTimeout, nil); err != nil {
		return err
	}
	s.mu.Lock()
	l, brief, saved := s.link, s.Hold.Brief, s.state()
	if l != nil && runtime.KeepsMemory(l.Runtime) {
		s.link = nil
		close(l.cut)
	}
	s.mu.Unlock()
	if l == nil {
		return connect.NewError(connect.CodeAborted, fmt.Errorf("sandbox %s is being paused; try again", s.ID))
	}
	err := errors.Join(writeJSON(folder+stateFile, saved), os.Mkdir(folder+machineFolder, 0o700))
	if err == nil {
		err = l.Save(s.life, folder+machineFolder)
	}
	if isClosed(l.cut) {
		l.Guest.Close()
	}
	if brief {
		err = errors.Join(err, s.goOn())
	}
	if err != nil {
		return fmt.Errorf("write the snapshot: %w", err)
	}
	return nil
}

// state needs the lock, and a hold.
func (s *Sandbox) state() state {
	saved := state{
		Version: stateVersion, Format: s.machine.Runtime.Describe().GetSnapshotFormat(), Env: s.env,
		Life: s.lifeAfterHold(), Credit: s.Credit.Total,
	}
	for _, r := range s.runs {
		run := runState{ID: r.ID, User: r.User, Timeout: r.Timeout, SpareChildren: r.SpareChildren, Cause: r.Cause}
		if !r.Deadline.IsZero() {
			run.Left = r.Deadline.Sub(later(s.Hold.Since, r.Began))
		}
		saved.Runs = append(saved.Runs, run)
	}
	return saved
}
