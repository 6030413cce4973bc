package handler

import (
	"context"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
	"github.com/glovebox-dev/glovebox/services/api/internal/volumes"
)

// Volumes is glovebox.v1.VolumeService.
type Volumes struct{ Volumes *volumes.Service }

func (h Volumes) CreateVolume(ctx context.Context, req *v1.CreateVolumeRequest) (*v1.Volume, error) {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return reply(volumeMessage)(h.Volumes.Create(ctx, auth.From(ctx), req, claim))
}

func (h Volumes) GetVolume(ctx context.Context, req *v1.GetVolumeRequest) (*v1.Volume, error) {
	return reply(volumeMessage)(h.Volumes.Get(ctx, auth.From(ctx), req.Name))
}

func (h Volumes) ListVolumes(ctx context.Context, req *v1.ListVolumesRequest) (*v1.ListVolumesResponse, error) {
	rows, next, err := h.Volumes.List(ctx, auth.From(ctx), req)
	return &v1.ListVolumesResponse{Items: each(rows, volumeMessage), NextPageToken: next}, err
}

func (h Volumes) SaveVolume(ctx context.Context, req *v1.SaveVolumeRequest) (*v1.Volume, error) {
	return reply(volumeMessage)(h.Volumes.Save(ctx, auth.From(ctx), req.Name))
}

func (h Volumes) DeleteVolume(ctx context.Context, req *v1.DeleteVolumeRequest) (*v1.DeleteVolumeResponse, error) {
	return &v1.DeleteVolumeResponse{}, h.Volumes.Delete(ctx, auth.From(ctx), req.Name)
}

func volumeMessage(v db.Volume) *v1.Volume {
	return &v1.Volume{
		Name: v.Name, SizeMib: uint32(v.SizeMib), UsedBytes: uint64(v.UsedBytes), Labels: v.Labels, SandboxId: v.SandboxID,
		CreatedAt: timestamp(&v.CreatedAt), SavedAt: timestamp(v.SavedAt), Message: v.Message,
	}
}
