package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/filetree"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/pool"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

// unfit says why a snapshot or a volume cannot be used here, in words for its tenant.
type unfit struct {
	code   connect.Code
	reason string
}

func (u *unfit) Error() string { return u.reason }

// Restore is [Table.Start] from what [Sandbox.Save] sent. Nothing starts until snapshot has returned io.EOF.
func (t *Table) Restore(ctx context.Context, spec *hostv1.SandboxSpec, snapshot io.Reader) (*Sandbox, error) {
	if spec.Turn > 0 {
		// The sandbox may still be here from before its pause.
		if err := t.Leave(ctx, spec.Id, spec.Turn-1); err != nil {
			return nil, err
		}
	}
	if len(spec.Shape.Volumes) > 0 {
		// What an earlier turn has left is out of date.
		if err := t.Shelf.Drop(spec.Id); err != nil {
			return nil, err
		}
	}
	return t.start(ctx, spec, nil, snapshot)
}

// take gives the sandbox a machine, from a pool or a snapshot. For a resume it returns what goes on.
func (s *Sandbox) take(ctx context.Context, spec *hostv1.SandboxSpec, snapshot io.Reader) (warm bool, resumed *state, err error) {
	if s.env = spec.Env; snapshot == nil {
		s.machine, warm, err = s.table.Pools.Take(runtime.WithVolumes(ctx, s.fillVolume), spec.Shape)
		return warm, nil, err
	}
	rt := s.table.Pools.Runtimes[spec.Shape.Isolation]
	root, err := s.table.Pools.Find(ctx, spec.Shape.Template)
	if err != nil {
		return false, nil, fmt.Errorf("snapshot %s: %w", spec.SnapshotId, err)
	}
	var saved state
	err = s.table.withFolder(s.wanted, s.Tenant, func(folder *os.File) (err error) {
		if saved, err = receive(snapshot, folder, spec); err != nil {
			return err
		}
		if here := rt.Describe().GetSnapshotFormat(); saved.Version != stateVersion || saved.Format != here {
			return &unfit{connect.CodeFailedPrecondition, fmt.Sprintf("snapshot %s has the format %.200q, version %d, and this host reads only %q, version %d",
				spec.SnapshotId, saved.Format, saved.Version, here, stateVersion)}
		}
		s.machine, err = pool.Restore(ctx, rt, spec.Shape, root, folder.Name()+machineFolder, spec.Turn == 0)
		return err
	})
	if len(saved.Env) > 0 {
		s.env = saved.Env
		maps.Copy(s.env, spec.Env)
	}
	if err != nil || spec.Turn == 0 {
		return false, nil, err
	}
	return false, &saved, nil
}

func receive(snapshot io.Reader, folder *os.File, spec *hostv1.SandboxSpec) (saved state, err error) {
	// No sandbox of this size could have written more.
	most := 4*(int64(spec.Shape.MemoryMib)+int64(spec.Shape.DiskMib)+int64(fleet.VolumeMiB(spec.Shape)))<<20 + 1<<30
	if err = filetree.Unpack(io.LimitReader(snapshot, most), folder, filetree.Owners{}); err == nil {
		if _, err = io.ReadFull(snapshot, make([]byte, 1)); !errors.Is(err, io.EOF) || readJSON(folder.Name()+stateFile, &saved) != nil {
			err = filetree.ErrMalformed
		} else {
			return saved, nil
		}
	}
	if errors.Is(err, filetree.ErrMalformed) {
		return saved, &unfit{connect.CodeDataLoss, fmt.Sprintf("snapshot %s is damaged: %v", spec.SnapshotId, err)}
	}
	return saved, err
}

// resumeRuns awaits, as after a crash, the runs that a pause interrupted. It needs the lock.
func (s *Sandbox) resumeRuns(saved *state) (begin func()) {
	s.Credit = credit{Total: saved.Credit, Until: time.Now()}
	before := s.machine.Measure()
	for _, run := range saved.Runs {
		record := runRecord{ID: run.ID, Began: time.Now(), User: run.User, Timeout: run.Timeout, SpareChildren: run.SpareChildren, Cause: run.Cause, Before: before}
		if run.Timeout > 0 {
			record.Deadline = time.Now().Add(run.Left)
		}
		s.addRun(record)
	}
	return func() {
		for _, r := range s.runs {
			r.markStarted()
			r.begin(&guestv1.Request{Await: &guestv1.RunRef{RunId: r.ID}})
			if r.Cause != "" {
				go r.kill(r.Cause)
			}
		}
	}
}
