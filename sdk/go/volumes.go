package glovebox

import (
	"context"
	"iter"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type (
	// Volume is a tenant's named storage, which outlives sandboxes.
	Volume = gloveboxv1.Volume
	// VolumeMount gives a volume to a sandbox, at /volumes/NAME.
	VolumeMount = gloveboxv1.VolumeMount
)

// CreateVolume makes an empty volume, once, however often the call has to be repeated. A size of zero means 1 GiB.
func (c *Client) CreateVolume(ctx context.Context, name string, sizeMiB uint32) (*Volume, error) {
	return repeat(forCreate(ctx), c, c.Volumes.CreateVolume, &gloveboxv1.CreateVolumeRequest{Name: name, SizeMib: sizeMiB})
}

// GetVolume returns one volume.
func (c *Client) GetVolume(ctx context.Context, name string) (*Volume, error) {
	return repeat(ctx, c, c.Volumes.GetVolume, &gloveboxv1.GetVolumeRequest{Name: name})
}

// ListVolumes yields volumes by name.
func (c *Client) ListVolumes(ctx context.Context) iter.Seq2[*Volume, error] {
	return pages(ctx, c, c.Volumes.ListVolumes, func(token string) *gloveboxv1.ListVolumesRequest {
		return &gloveboxv1.ListVolumesRequest{PageToken: token}
	})
}

// SaveVolume stores what the sandbox that writes to a volume has there now. The sandbox's end does so too.
func (c *Client) SaveVolume(ctx context.Context, name string) (*Volume, error) {
	return repeat(ctx, c, c.Volumes.SaveVolume, &gloveboxv1.SaveVolumeRequest{Name: name})
}

// DeleteVolume erases a volume that no sandbox writes to.
func (c *Client) DeleteVolume(ctx context.Context, name string) error {
	_, err := c.Volumes.DeleteVolume(ctx, &gloveboxv1.DeleteVolumeRequest{Name: name})
	return err
}
