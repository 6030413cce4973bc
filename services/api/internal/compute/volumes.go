package compute

import (
	"context"
	"errors"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
	"github.com/glovebox-dev/glovebox/services/api/internal/volumes"
)

// admitVolumes completes an order and its plan with their volumes, and adds those volumes' labels to the ones that its task is about to get.
func (s *Service) admitVolumes(ctx context.Context, p *auth.Principal, o *order, plan admit.Plan, labels []string) (_ []string, err error) {
	if len(o.GetVolumes()) == 0 {
		return labels, nil
	} else if o.from != nil {
		return nil, fault.Invalid("volumes", "cannot go with snapshot_id, since a snapshot settles a sandbox's file systems")
	}
	if o.mounts, o.volumeMarks, err = s.Volumes.Admit(ctx, p, o.GetVolumes()); err != nil {
		return nil, err
	}
	plan.Shape.Volumes = o.mounts.ForHost()
	return admit.AddLabels("volumes", labels, o.volumeMarks.Labels...)
}

// withVolumes inserts a sandbox, and gives it its volumes.
func (s *Service) withVolumes(q *db.Queries, p *auth.Principal, o order, row db.InsertSandboxParams, insert func() error) error {
	if len(o.mounts) == 0 {
		return insert()
	}
	err := s.Volumes.Hold(s.life, q, db.Sandbox{Tenant: row.Tenant, ID: row.ID, TaskID: row.TaskID}, o.mounts, o.volumeMarks, p.KeyID, insert)
	if errors.Is(err, volumes.ErrChanged) {
		return refusal{fault.Unavailable("volumes: %v; try again", err), true}
	}
	return err
}

// saveVolumesOf makes the last saves of the sandbox that was made for a run, and notes in its result those that failed.
func (s *Service) saveVolumesOf(ctx context.Context, run db.Run, got outcome) {
	if !run.OwnsSandbox || !got.started.GetWritesVolumes() {
		return
	}
	failures := "its volumes are not saved yet" // The next mount sees to them, or the volumes' own upkeep.
	if sandbox, err := s.store.GetSandbox(s.life, run.Tenant, run.SandboxID); err == nil {
		s.Volumes.Close(ctx, sandbox)
		failures = s.Volumes.Unsaved(s.life, sandbox)
	}
	if failures != "" {
		if got.result.Message != "" {
			got.result.Message += "; "
		}
		got.result.Message += failures
	}
}

// withVolumeSizes explains a refusal for want of disk, which the scheduler puts down to a scratch disk.
func withVolumeSizes(err error, shape *hostv1.Shape) error {
	if known, ok := errors.AsType[*connect.Error](err); ok && strings.Contains(known.Message(), "disk") {
		return fault.New(known.Code(), "%s. Volumes count as disk, at their whole size, here %d MiB", known.Message(), fleet.VolumeMiB(shape))
	}
	return err
}
