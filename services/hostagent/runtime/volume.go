package runtime

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
)

// VolumeKeeper is an [Instance] whose volumes the host reads by itself. Those of any other, its guest does.
type VolumeKeeper interface {
	// PackVolume is as filetree.PackVolume. The instance must be frozen.
	PackVolume(ctx context.Context, name string, w io.Writer) (used int64, err error)
}

// VolumeFiller passes a volume's content to unpack. Its error says what failed in words for the tenant.
type VolumeFiller func(ctx context.Context, volume *hostv1.Volume, unpack func(io.Reader) error) error

type fillerKey struct{}

// WithVolumes gives a start the content of its shape's volumes.
func WithVolumes(ctx context.Context, fill VolumeFiller) context.Context {
	return context.WithValue(ctx, fillerKey{}, fill)
}

// FillVolume calls the filler that a start was given.
func FillVolume(ctx context.Context, volume *hostv1.Volume, unpack func(io.Reader) error) error {
	fill, ok := ctx.Value(fillerKey{}).(VolumeFiller)
	if !ok {
		return errors.New("a start was not given its volumes")
	}
	return fill(ctx, volume, unpack)
}

// VolumeTimeout bounds the filling, or the packing, of volumes of this size together.
func VolumeTimeout(mib uint32) time.Duration { return time.Minute + time.Duration(mib)*time.Second/8 }
