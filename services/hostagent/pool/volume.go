package pool

import (
	"context"
	"errors"
	"io"
	"math"
	"syscall"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/filetree"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

// fillVolumes is for a guest with a kernel of its own.
func (m *Machine) fillVolumes(ctx context.Context, shape *hostv1.Shape) error {
	for index, volume := range shape.Volumes {
		err := runtime.FillVolume(ctx, volume, func(content io.Reader) error {
			_, err := m.Guest.Send(ctx, &guestv1.Request{Volume: &guestv1.VolumeCall{Name: volume.Name, Index: uint32(index)}}, content)
			if connect.CodeOf(err) == connect.CodeResourceExhausted {
				return syscall.ENOSPC
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// PackVolume writes what a volume holds, and returns the size of its files. A guest is believed
// in both, up to the length that a volume of that size can have: only another guest or [filetree] reads them.
func (m *Machine) PackVolume(ctx context.Context, name string, mib uint32, w io.Writer) (used int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, runtime.Patience(m.Runtime, runtime.VolumeTimeout(mib)))
	defer cancel()
	if keeper, ok := m.Instance.(runtime.VolumeKeeper); ok {
		return keeper.PackVolume(ctx, name, w)
	}
	w = filetree.Bounded(w, uint64(mib)<<20)
	err = m.Guest.Each(ctx, &guestv1.Request{Volume: &guestv1.VolumeCall{Name: name}}, func(reply *guestv1.Reply) error {
		for _, top := range reply.Files {
			used = int64(min(top.Size, math.MaxInt64))
		}
		_, err := w.Write(reply.Data)
		return err
	})
	if said, ok := errors.AsType[*connect.Error](err); ok {
		for _, limit := range filetree.Limits {
			if said.Message() == limit.Error() {
				return 0, limit
			}
		}
	}
	return used, err
}
