package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"syscall"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/filetree"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/shelf"
)

func writableVolumes(shape *hostv1.Shape) (sizes map[string]uint32) {
	for _, volume := range shape.Volumes {
		if !volume.ReadOnly {
			if sizes == nil {
				sizes = map[string]uint32{}
			}
			sizes[volume.Name] = volume.SizeMib
		}
	}
	return sizes
}

// fetched remembers why the API's side of a stream failed, which whoever unpacks it cannot tell from bad content.
type fetched struct {
	io.Reader
	err error
}

func (f *fetched) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if err != nil && err != io.EOF { // A wrapped one is a cut.
		f.err = err
		return n, errors.New("the volume's content broke off")
	}
	return n, err
}

// fillVolume is a [runtime.VolumeFiller].
func (s *Sandbox) fillVolume(ctx context.Context, volume *hostv1.Volume, unpack func(io.Reader) error) error {
	if s.table.FetchVolume == nil {
		return &unfit{connect.CodeFailedPrecondition, "volumes: this host cannot fetch any; its operator starts it with --api"}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.wanted, cancel)()
	var source fetched
	content, err := s.table.FetchVolume(ctx, s.ID, volume.Name)
	if source.Reader, source.err = content, err; err == nil {
		err = unpack(&source)
		_ = content.Close()
	}
	answer, answered := errors.AsType[*connect.Error](source.err)
	switch {
	case err == nil:
		return nil
	case s.wanted.Err() != nil:
		return context.Cause(s.wanted)
	case answered && connect.IsWireError(answer) && (answer.Code() == connect.CodeDataLoss || answer.Code() == connect.CodeFailedPrecondition):
		return &unfit{answer.Code(), "volumes: " + answer.Message()}
	case errors.Is(err, syscall.ENOSPC):
		return &unfit{connect.CodeFailedPrecondition, fmt.Sprintf("volumes: the files of %s do not fit its size under this isolation; remove some under the one that wrote them", volume.Name)}
	case source.err != nil:
		slog.Warn("cannot fetch a volume", "sandbox", s.ID, "error", source.err)
		return &unfit{connect.CodeUnavailable, fmt.Sprintf("volumes: the host could not fetch %s; try again shortly", volume.Name)}
	}
	return fmt.Errorf("fill volume %s: %s", volume.Name, err.Error())
}

// stopCommands makes sure that nothing writes to the volumes of a sandbox that has ended.
func (s *Sandbox) stopCommands(l *link) error {
	if freezer, ok := s.freezer(); ok {
		return errors.Join(freezer.Freeze(), freezer.KillFrozen())
	} else if l == nil {
		return errors.New("the channel is cut")
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.patience())
	defer cancel()
	_, err := l.Guest.Do(ctx, &guestv1.Request{KillAll: &guestv1.KillAll{}})
	return err
}

func (s *Sandbox) shelveVolumes(l *link, stopErr error) {
	for name, mib := range s.Volumes {
		err := s.table.Shelf.Put(s.ID, name, func(w io.Writer) (int64, error) {
			if stopErr != nil {
				return 0, stopErr
			}
			return l.PackVolume(context.Background(), name, mib, w)
		}, s.whyUnpacked)
		if err != nil {
			slog.Error("cannot keep a sandbox's volume", "sandbox", s.ID, "error", err)
		}
	}
}

// whyUnpacked quotes nothing that the sandbox chose.
func (s *Sandbox) whyUnpacked(err error) string {
	for _, limit := range filetree.Limits {
		if errors.Is(err, limit) {
			return "its " + limit.Error()
		}
	}
	slog.Warn("cannot read a sandbox's volume", "sandbox", s.ID, "error", err)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ending == endLost {
		return "the sandbox was lost"
	}
	return "the host could not read it; its log has the reason under " + s.ID
}

// packLive reads a volume of a sandbox that goes on. It returns no file if that has ended.
func (s *Sandbox) packLive(name string) (file *os.File, note shelf.Note, err error) {
	mib, writes := s.Volumes[name]
	if !writes {
		return nil, note, notFound("volume", name)
	}
	s.turning.Lock()
	defer s.turning.Unlock()
	s.mu.Lock()
	l, held := s.link, s.Hold.on()
	s.mu.Unlock()
	if l == nil {
		return nil, note, connect.NewError(connect.CodeAborted, fmt.Errorf("sandbox %s is being paused; try again", s.ID))
	}
	_, freezes := s.freezer()
	if freezes = freezes && !held; freezes {
		err = s.standStill(2*runtime.VolumeTimeout(mib), nil)
	}
	if err == nil {
		file, note, err = s.table.Shelf.Lend(func(w io.Writer) (int64, error) { return l.PackVolume(s.life, name, mib, w) })
	}
	if freezes && s.goOn() != nil {
		s.end(endLost)
	}
	if err != nil && s.life.Err() == nil {
		return nil, note, connect.NewError(connect.CodeDataLoss, errors.New(s.whyUnpacked(err)))
	}
	return file, note, nil
}

// ReadVolume sends what a volume holds now, or held when its sandbox ended.
func (t *Table) ReadVolume(ctx context.Context, request *hostv1.ReadVolumeRequest, send func(*hostv1.VolumePiece) error) error {
	t.sending.Add(1)
	defer t.sending.Add(-1)
	file, note, err := t.openVolume(ctx, request)
	if errors.Is(err, os.ErrNotExist) {
		return notFound("volume of sandbox", request.SandboxId)
	} else if err != nil {
		return err
	} else if note.Failure != "" {
		return connect.NewError(connect.CodeDataLoss, errors.New(note.Failure))
	}
	defer file.Close()
	err = send(&hostv1.VolumePiece{UsedBytes: note.Used})
	for buffer := make([]byte, pieceSize); err == nil; {
		var n int
		if n, err = file.Read(buffer); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = send(&hostv1.VolumePiece{Data: buffer[:n]})
		}
	}
	return err
}

func (t *Table) openVolume(ctx context.Context, request *hostv1.ReadVolumeRequest) (*os.File, shelf.Note, error) {
	var settle []string
	if request.Last {
		t.Abandon(request.SandboxId)
		settle = []string{request.SandboxId}
	}
	s, err := t.Find(ctx, request.SandboxId, settle...)
	if err != nil && connect.CodeOf(err) != connect.CodeNotFound {
		return nil, shelf.Note{}, err
	}
	if s != nil && !request.Last && s.life.Err() == nil {
		if file, note, err := s.packLive(request.Name); file != nil || err != nil {
			return file, note, err
		}
	}
	if s != nil && request.Last {
		s.end(endKilled)
	}
	return t.Shelf.Get(ctx, request.SandboxId, request.Name)
}
