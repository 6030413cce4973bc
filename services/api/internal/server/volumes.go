package server

import (
	"context"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/volumes"
)

// volumeSource is glovebox.host.v1.VolumeSourceService.
type volumeSource struct{ volumes *volumes.Service }

func (h volumeSource) FetchVolume(ctx context.Context, req *hostv1.FetchVolumeRequest, stream *connect.ServerStream[hostv1.VolumePiece]) error {
	if err := mustBeHost(ctx, req.HostId); err != nil { // The interceptor sees no streams.
		return err
	}
	if err := h.volumes.Fetch(ctx, req, stream.Send); err != nil {
		return public(ctx, err)
	}
	return nil
}
