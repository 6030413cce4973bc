package handler

import (
	"context"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/snapshots"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

func (h Sandboxes) PauseSandbox(ctx context.Context, req *v1.PauseSandboxRequest) (*v1.Sandbox, error) {
	return reply(sandboxMessage)(h.Compute.PauseSandbox(ctx, auth.From(ctx), req.Id))
}

func (h Sandboxes) ResumeSandbox(ctx context.Context, req *v1.ResumeSandboxRequest) (*v1.Sandbox, error) {
	return reply(sandboxMessage)(h.Compute.ResumeSandbox(ctx, auth.From(ctx), req.Id))
}

func (h Sandboxes) ForkSandbox(ctx context.Context, req *v1.ForkSandboxRequest) (*v1.ForkSandboxResponse, error) {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return nil, err
	}
	forks, err := h.Compute.ForkSandbox(ctx, auth.From(ctx), req, claim)
	return &v1.ForkSandboxResponse{Items: each(forks, func(fork compute.Fork) *v1.Sandbox {
		if fork.Waiting != nil {
			return waitingSandbox(fork.Waiting)
		}
		return sandboxMessage(fork.Sandbox)
	})}, err
}

// Snapshots is glovebox.v1.SnapshotService.
type Snapshots struct {
	Compute   *compute.Service
	Snapshots *snapshots.Service
}

func (h Snapshots) CreateSnapshot(ctx context.Context, req *v1.CreateSnapshotRequest) (*v1.Snapshot, error) {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return reply(snapshotMessage)(h.Compute.CreateSnapshot(ctx, auth.From(ctx), req, claim))
}

func (h Snapshots) GetSnapshot(ctx context.Context, req *v1.GetSnapshotRequest) (*v1.Snapshot, error) {
	return reply(snapshotMessage)(h.Snapshots.Get(ctx, auth.From(ctx), req.Id))
}

func (h Snapshots) ListSnapshots(ctx context.Context, req *v1.ListSnapshotsRequest) (*v1.ListSnapshotsResponse, error) {
	if err := h.Compute.CheckFilter(ctx, auth.From(ctx), "", req.SandboxId); err != nil {
		return nil, err
	}
	rows, next, err := h.Snapshots.List(ctx, auth.From(ctx), req)
	return &v1.ListSnapshotsResponse{Items: each(rows, snapshotMessage), NextPageToken: next}, err
}

func (h Snapshots) DeleteSnapshot(ctx context.Context, req *v1.DeleteSnapshotRequest) (*v1.DeleteSnapshotResponse, error) {
	return &v1.DeleteSnapshotResponse{}, h.Snapshots.Delete(ctx, auth.From(ctx), req.Id)
}

func snapshotMessage(s db.Snapshot) *v1.Snapshot {
	return &v1.Snapshot{
		Id: s.ID, Name: s.Name, SandboxId: s.SandboxID, TaskId: s.TaskID, Preserves: s.Preserves, Labels: s.Labels, Size: uint64(s.Size), Format: s.Format,
		Trust: s.Trust, Isolation: s.Isolation, Template: s.Template, TemplateDigest: s.TemplateDigest,
		Cpus: float64(s.MilliCpus) / 1000, MemoryMib: uint32(s.MemoryMib), DiskMib: uint32(s.DiskMib), MaxProcesses: uint32(s.MaxProcesses),
		CreatedAt: timestamp(&s.CreatedAt), ExpiresAt: timestamp(&s.ExpiresAt),
	}
}
