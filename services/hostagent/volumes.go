package hostagent

import (
	"cmp"
	"context"
	"io"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1/hostv1connect"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/rpc"
)

func (h handler) ReadVolume(ctx context.Context, request *hostv1.ReadVolumeRequest, stream *connect.ServerStream[hostv1.VolumePiece]) error {
	return h.table.ReadVolume(ctx, request, stream.Send)
}

func (h handler) DropVolumes(_ context.Context, request *hostv1.DropVolumesRequest) (*hostv1.DropVolumesResponse, error) {
	return &hostv1.DropVolumesResponse{}, h.table.Shelf.Drop(request.SandboxId)
}

// volumeFetcher returns the table's FetchVolume.
func volumeFetcher(api hostv1connect.VolumeSourceServiceClient, hostID string) func(context.Context, string, string) (io.ReadCloser, error) {
	if api == nil {
		return nil
	}
	return func(ctx context.Context, sandboxID, name string) (io.ReadCloser, error) {
		request := &hostv1.FetchVolumeRequest{HostId: hostID, SandboxId: sandboxID, Name: name}
		for until := time.Now().Add(apiPatience); ; {
			content, err := fetchVolume(ctx, api, request)
			if connect.CodeOf(err) != connect.CodeUnavailable || time.Now().After(until) || pace.Pause(ctx, 200*time.Millisecond) != nil {
				return content, err
			}
		}
	}
}

func fetchVolume(ctx context.Context, api hostv1connect.VolumeSourceServiceClient, request *hostv1.FetchVolumeRequest) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := api.FetchVolume(ctx, request)
	if err != nil {
		cancel()
		return nil, err
	}
	content := fetchedVolume{rpc.Bytes(stream, (*hostv1.VolumePiece).GetData), stream, cancel}
	if !stream.Receive() { // The first piece is empty.
		err = cmp.Or(stream.Err(), io.ErrUnexpectedEOF)
		_ = content.Close()
		return nil, err
	}
	return content, nil
}

type fetchedVolume struct {
	io.Reader
	stream io.Closer
	cancel context.CancelFunc
}

func (v fetchedVolume) Close() error {
	v.cancel() // Close would wait for the rest of the stream.
	return v.stream.Close()
}
