package volumes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	tendEvery = 2 * time.Second
	// restartPatience is how long a last save waits for a host agent to come back, before it is left to [Service.Tend].
	restartPatience = 5 * time.Second
)

// Close makes the last saves of a sandbox, which it ends on its host, and frees its volumes.
// They go on without the caller, and are tried again for a while. [Service.Unsaved] says how they went.
func (s *Service) Close(ctx context.Context, sandbox db.Sandbox) {
	if !MountsOf(sandbox).Writes() {
		return
	}
	select {
	case <-s.beginClose(sandbox):
	case <-ctx.Done():
	}
}

// Unsaved says, in words, which changes of a sandbox that has ended are not stored. It is empty if all are.
func (s *Service) Unsaved(ctx context.Context, sandbox db.Sandbox) string {
	var failures []string
	for _, mount := range MountsOf(sandbox) {
		if mount.ReadOnly {
			continue
		}
		switch row, err := s.Store.GetVolume(ctx, sandbox.Tenant, mount.Name); {
		case store.NoRow(err):
		case err != nil:
			failures = append(failures, "volume "+mount.Name+": it is not known yet whether it is saved")
		case strings.Contains(row.Message, sandbox.ID):
			failures = append(failures, "volume "+mount.Name+": "+row.Message)
		case row.SandboxID == sandbox.ID:
			failures = append(failures, "volume "+mount.Name+": it is still being saved")
		}
	}
	return strings.Join(failures, "; ")
}

// CloseSoon is [Service.Close] without the wait.
func (s *Service) CloseSoon(sandbox db.Sandbox) {
	if MountsOf(sandbox).Writes() {
		s.beginClose(sandbox)
	}
}

// beginClose returns a channel that closes after one try at a sandbox's last saves.
func (s *Service) beginClose(sandbox db.Sandbox) <-chan struct{} {
	done := make(chan struct{})
	if running, found := s.closings.LoadOrStore(sandbox.ID, done); found {
		return running.(chan struct{})
	}
	go func() {
		defer close(done)
		defer s.closings.Delete(sandbox.ID)
		rows, err := s.Store.VolumesOfSandbox(s.life, sandbox.ID)
		for _, row := range rows {
			err = errors.Join(err, s.closeOne(sandbox, row))
		}
		if err != nil && s.life.Err() == nil {
			slog.Warn("the volumes of an ended sandbox will be saved later", "sandbox", sandbox.ID, "error", err)
		} else if len(rows) > 0 && sandbox.HostID != "" {
			s.DropLeftovers(s.life, s.hostOf(sandbox), sandbox.ID)
		}
	}()
	return done
}

// needsNoSave reports whether an ended writer's pause has saved its volumes, or no command of its own ever ran.
func needsNoSave(sandbox db.Sandbox) bool {
	return sandbox.PauseSnapshotID != "" || sandbox.Ending == "failed"
}

func changesLost(sandbox db.Sandbox, reason string) string {
	return fmt.Sprintf("the changes of sandbox %s since the last save are lost: %s", sandbox.ID, reason)
}

func (s *Service) closeOne(sandbox db.Sandbox, row db.Volume) (err error) {
	if needsNoSave(sandbox) {
		return s.free(sandbox, row, "")
	}
	o, given := order{sandbox: sandbox, row: row, last: true}, *cmp.Or(sandbox.MovedAt, &sandbox.CreatedAt)
	for retry := (hosts.Retry{For: restartPatience}); ; {
		err = s.save(s.life, o)
		if connect.CodeOf(err) != connect.CodeUnavailable || row.FailingSince != nil || s.Fleet.Gone(sandbox.HostID, given) || !retry.Wait(s.life) {
			break
		}
	}
	known, ok := errors.AsType[*connect.Error](err)
	if err == nil || errors.Is(err, errFreed) {
		return nil
	} else if !ok || s.life.Err() != nil {
		return err
	}
	reason := known.Message()
	switch {
	case known.Code() == connect.CodeNotFound && !sandbox.Started && sandbox.Ending == "killed":
		return s.free(sandbox, row, "")
	case known.Code() == connect.CodeNotFound:
		reason = "its host no longer has them"
	case known.Code() == connect.CodeDataLoss:
	case s.Fleet.Gone(sandbox.HostID, given) && !s.isLive(sandbox.HostID):
		reason = "its host was lost"
	default:
		failure := fmt.Sprintf("the changes of sandbox %s are not saved yet, and will be tried again: %s", sandbox.ID, reason)
		if overdue, err := s.Store.NoteVolumeFailure(s.life, failure, row.ID, sandbox.ID); store.NoRow(err) {
			return nil
		} else if !overdue {
			return err
		}
	}
	return s.free(sandbox, row, changesLost(sandbox, reason))
}

func (s *Service) isLive(hostID string) bool {
	return s.Fleet.LiveHost(hostID) != nil
}

// free takes a volume from its writer without a save.
func (s *Service) free(sandbox db.Sandbox, row db.Volume, failure string) error {
	defer s.Events.Nudge()
	return s.Store.Tx(s.life, func(q *db.Queries) error {
		if freed, err := q.FreeVolume(s.life, failure, row.ID, sandbox.ID); err != nil || freed == 0 || failure == "" {
			return err
		}
		return q.InsertEvent(s.life, event("volume.save_failed", row, sandbox, "", map[string]string{"reason": failure}))
	})
}

// settled is [Service.usable], once a writer that has ended has had its last save.
func (s *Service) settled(ctx context.Context, p *auth.Principal, name string) (db.Volume, error) {
	for closed := ""; ; {
		row, err := s.usable(ctx, p, name)
		if err != nil || row.SandboxID == "" {
			return row, err
		} else if row.SandboxID == closed {
			return row, fault.Unavailable("volume %s is not ready: %s; try again shortly", name, cmp.Or(row.Message, "it is being saved"))
		}
		sandbox, err := s.Store.GetSandbox(ctx, row.Tenant, row.SandboxID)
		if err != nil || sandbox.EndedAt == nil {
			return row, err
		}
		s.Close(ctx, sandbox)
		closed = sandbox.ID
	}
}

// DropLeftovers has a host erase what it keeps for sandboxes that write to no volume any more. If it fails, a sweep repeats it.
func (s *Service) DropLeftovers(ctx context.Context, host *hosts.Client, sandboxIDs ...string) {
	for _, id := range sandboxIDs {
		ctx, cancel := context.WithTimeout(ctx, quickly)
		if held, err := s.Store.VolumesOfSandbox(ctx, id); err == nil && len(held) == 0 {
			_, _ = host.DropVolumes(ctx, &hostv1.DropVolumesRequest{SandboxId: id})
		}
		cancel()
	}
}

// Tend, until ctx ends, makes the last saves that nobody waits for, and erases the contents that are of no more use.
func (s *Service) Tend(ctx context.Context) {
	pace.Repeat(ctx, tendEvery, "volumes could not be tended", func(ctx context.Context) error {
		ended, err := s.Store.EndedWriters(ctx)
		for _, sandbox := range ended {
			s.beginClose(sandbox)
		}
		return errors.Join(err, s.Store.AbandonLapsedVolumeSaves(ctx), s.Store.DeleteOrphanedVolumes(ctx), s.purge(ctx))
	})
}

func (s *Service) purge(ctx context.Context) error {
	unneeded, err := s.Store.UnneededVolumeContents(ctx)
	for _, content := range unneeded {
		erasing, cancel := context.WithTimeout(ctx, quickly)
		if err = s.objects.Erase(erasing, objectOf(content, content.ID)); err == nil {
			err = s.Store.DeleteVolumeContent(erasing, content.ID)
		}
		if cancel(); err != nil {
			break // A store that is down must not hold up the last saves.
		}
	}
	return err
}
