package volumes

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/sealed"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// renewEvery is well within the ten seconds for which a save is held.
	renewEvery = 2 * time.Second
	// lookAgain paces a save that waits for another.
	lookAgain = 50 * time.Millisecond
	// quickly bounds a step that goes on without its caller.
	quickly = 10 * time.Second
	// saveTimeout bounds the way from a sandbox to the bucket, for the largest volume.
	saveTimeout = 4 * time.Hour
)

// errFreed means that the sandbox is no longer the volume's writer.
var errFreed = errors.New("the volume has been freed")

// Save stores what a volume's writer has there now. Without one, it fails if the last one's changes were lost.
func (s *Service) Save(ctx context.Context, p *auth.Principal, name string) (db.Volume, error) {
	row, err := s.settled(ctx, p, name)
	if err == nil && row.SandboxID != "" {
		var sandbox db.Sandbox
		if sandbox, err = s.Store.GetSandbox(ctx, row.Tenant, row.SandboxID); err == nil && sandbox.PauseSnapshotID == "" { // Otherwise its pause has saved it.
			err = s.saveLive(ctx, sandbox, row, p.KeyID)
		}
		if err == nil {
			row, err = s.find(ctx, row.Tenant, name)
		}
	}
	if err == nil && row.SandboxID == "" && row.Message != "" {
		err = fault.New(connect.CodeDataLoss, "volume %s was not saved: %s", name, row.Message)
	}
	return shown(p, row), err
}

// SaveAll saves the volumes of a sandbox that goes on.
func (s *Service) SaveAll(ctx context.Context, sandbox db.Sandbox, byKeyID string) error {
	if !MountsOf(sandbox).Writes() {
		return nil
	}
	rows, err := s.Store.VolumesOfSandbox(ctx, sandbox.ID)
	for _, row := range rows {
		if err == nil {
			err = s.saveLive(ctx, sandbox, row, byKeyID)
		}
	}
	return err
}

func (s *Service) saveLive(ctx context.Context, sandbox db.Sandbox, row db.Volume, byKeyID string) error {
	err := s.save(ctx, order{sandbox: sandbox, row: row, byKeyID: byKeyID})
	known, ok := errors.AsType[*connect.Error](err)
	switch {
	case errors.Is(err, errFreed):
		return nil
	case !ok:
		return err
	case known.Code() == connect.CodeNotFound:
		return fault.Precondition("volume %s was not saved: sandbox %s has not started, or has just left its host; try again", row.Name, sandbox.ID)
	case known.Code() == connect.CodeDataLoss: // Nothing is lost while the sandbox goes on.
		return fault.Precondition("volume %s was not saved: %s", row.Name, known.Message())
	}
	return fault.New(known.Code(), "volume %s was not saved: %s", row.Name, known.Message())
}

// order is one save.
type order struct {
	sandbox db.Sandbox
	row     db.Volume
	byKeyID string
	// last ends the sandbox if it lives, and frees the volume.
	last bool
}

// save waits for its turn, so that no save replaces a later one. After an error the volume holds what it did.
func (s *Service) save(ctx context.Context, o order) error {
	draft, err := s.begin(ctx, o)
	if err != nil {
		return err
	}
	saving, stop := context.WithTimeout(ctx, saveTimeout)
	defer stop()
	go func() {
		defer stop()
		for began := time.Now(); pace.Pause(saving, renewEvery) == nil && !s.Fleet.Gone(o.sandbox.HostID, began); {
			if renewed, err := s.Store.RenewVolumeSave(saving, o.row.ID, draft.ID); err == nil && renewed == 0 {
				return
			}
		}
	}()
	if err = s.write(saving, o, draft); err != nil {
		tidying, cancel := context.WithTimeout(context.WithoutCancel(ctx), quickly)
		defer cancel()
		_ = s.Store.AbandonVolumeSave(tidying, o.row.ID, draft.ID) // Otherwise it lapses.
		// A draft that was given up, or whose volume is gone, may have been purged before its bytes came.
		if _, missing := s.Store.GetVolume(tidying, o.row.Tenant, o.row.Name); store.NoRow(err) || store.NoRow(missing) {
			_ = s.objects.Erase(tidying, objectOf(draft, o.row.Name))
		}
	}
	if store.NoRow(err) || err != nil && saving.Err() != nil && ctx.Err() == nil {
		return fault.Unavailable("its host or the database stopped answering")
	}
	return err
}

func (s *Service) begin(ctx context.Context, o order) (draft db.VolumeContent, err error) {
	draft = db.VolumeContent{Tenant: o.row.Tenant, ID: ids.Volume.New()}
	if draft.KeyStore, err = s.objects.KeyStore(); err != nil {
		return draft, err
	}
	for {
		begun, err := s.Store.BeginVolumeSave(ctx, db.BeginVolumeSaveParams{ID: o.row.ID, SandboxID: o.sandbox.ID, DraftID: draft.ID, KeyStore: draft.KeyStore})
		if err != nil || begun > 0 {
			return draft, err
		}
		if row, err := s.Store.GetVolume(ctx, o.row.Tenant, o.row.Name); store.NoRow(err) || err == nil && row.SandboxID != o.sandbox.ID {
			return draft, errFreed
		} else if err = cmp.Or(err, pace.Pause(ctx, lookAgain)); err != nil {
			return draft, err
		}
	}
}

func (s *Service) write(ctx context.Context, o order, draft db.VolumeContent) error {
	reading, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := s.hostOf(o.sandbox).ReadVolume(reading, &hostv1.ReadVolumeRequest{SandboxId: o.sandbox.ID, Name: o.row.Name, Last: o.last})
	if err != nil {
		return hosts.Explain(err)
	}
	defer stream.Close()
	defer cancel() // Close would wait for the rest of the stream.
	if !stream.Receive() {
		return hosts.Explain(cmp.Or(stream.Err(), io.ErrUnexpectedEOF))
	}
	used := max(stream.Msg().UsedBytes, 0)
	// The host has all of the content by now, so the task's labels and askers cover it.
	if _, err := s.Store.MarkVolume(ctx, o.sandbox.TaskID, o.row.ID, draft.ID); err != nil {
		return err
	}
	size, err := s.objects.Put(ctx, objectOf(draft, o.row.Name), sealed.Content{Reader: hosts.Bytes(stream, (*hostv1.VolumePiece).GetData), Stop: cancel})
	if err != nil {
		return err
	}
	defer s.Events.Nudge()
	return s.Store.Tx(ctx, func(q *db.Queries) error {
		row, err := q.FinishVolumeSave(ctx, db.FinishVolumeSaveParams{ID: o.row.ID, DraftID: draft.ID, Size: size, UsedBytes: used, Last: o.last})
		if err != nil {
			return err
		}
		return q.InsertEvent(ctx, event("volume.saved", row, o.sandbox, o.byKeyID, map[string]string{events.Private + "used_bytes": strconv.FormatInt(used, 10)}))
	})
}

func (s *Service) hostOf(sandbox db.Sandbox) *hosts.Client {
	return s.Fleet.Client(sandbox.HostID, sandbox.HostAddress)
}
