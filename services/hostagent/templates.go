package hostagent

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"connectrpc.com/connect"
	"github.com/klauspost/compress/zstd"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1/hostv1connect"
	"github.com/glovebox-dev/glovebox/internal/layer"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// apiPatience covers a restart of the API.
const apiPatience = 10 * time.Second

// apiSource is a [template.Source].
type apiSource struct {
	api    hostv1connect.TemplateSourceServiceClient
	hostID string
}

func (s apiSource) Manifest(ctx context.Context, digest string) ([]byte, error) {
	for until := time.Now().Add(apiPatience); ; {
		reply, err := s.api.GetManifest(ctx, &hostv1.GetManifestRequest{HostId: s.hostID, Digest: digest})
		if connect.CodeOf(err) != connect.CodeUnavailable || time.Now().After(until) || pace.Pause(ctx, 200*time.Millisecond) != nil {
			return reply.GetManifest(), fetchFailure(digest, err)
		}
	}
}

func (s apiSource) Deleted(ctx context.Context, digests []string) ([]string, error) {
	reply, err := s.api.FindDeleted(ctx, &hostv1.FindDeletedRequest{HostId: s.hostID, Digests: digests})
	return reply.GetDigests(), err
}

func (s apiSource) Layer(ctx context.Context, templateDigest, layerDigest string) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := s.api.ReadLayer(ctx, &hostv1.ReadLayerRequest{HostId: s.hostID, TemplateDigest: templateDigest, LayerDigest: layerDigest})
	if err != nil {
		cancel()
		return nil, fetchFailure(templateDigest, err)
	}
	fetched := &fetchedLayer{digest: templateDigest, stream: stream, cancel: cancel}
	if fetched.plain, err = zstd.NewReader(rpc.Bytes(stream, (*hostv1.Piece).GetData), zstd.WithDecoderConcurrency(1)); err != nil {
		cancel()
		return nil, errors.Join(err, stream.Close())
	}
	return fetched, nil
}

type fetchedLayer struct {
	digest string
	stream *connect.ServerStreamForClient[hostv1.Piece]
	cancel context.CancelFunc
	plain  *zstd.Decoder
}

func (l *fetchedLayer) Read(p []byte) (int, error) {
	n, err := l.plain.Read(p)
	switch {
	case l.stream.Err() != nil:
		err = fetchFailure(l.digest, l.stream.Err())
	case err != nil && !errors.Is(err, io.EOF):
		err = &template.Error{Template: l.digest, Reason: "a stored layer is damaged (" + err.Error() + "); import or build it again"}
	}
	return n, err
}

func (l *fetchedLayer) Close() error {
	l.cancel() // Close would wait for the rest of the stream.
	l.plain.Close()
	_ = l.stream.Close()
	return nil
}

// fetchFailure drops the code of the API's answer, which is not that of the sandbox's start.
func fetchFailure(digest string, err error) error {
	if err == nil {
		return nil
	} else if connect.CodeOf(err) == connect.CodeNotFound {
		return fmt.Errorf("%w: %q", template.ErrNotFound, digest)
	}
	return fmt.Errorf("fetch template %s: %s", digest, err.Error())
}

// builtInHandler is glovebox.host.v1.BuiltInService.
type builtInHandler struct{ templates *template.Store }

type pieceWriter struct {
	stream *connect.ServerStream[hostv1.Piece]
}

func (w pieceWriter) Write(data []byte) (int, error) {
	return len(data), w.stream.Send(&hostv1.Piece{Data: data})
}

func (h builtInHandler) BuildBuiltIn(ctx context.Context, req *hostv1.BuildBuiltInRequest, stream *connect.ServerStream[hostv1.Piece]) error {
	if err := h.templates.Build(ctx, req.Name, pieceWriter{stream}); err != nil {
		return connect.NewError(connect.CodeFailedPrecondition, err)
	}
	built, err := h.templates.Peek(req.Name)
	if err != nil {
		return err
	}
	return stream.Send(describeBuiltIn(built))
}

func (h builtInHandler) ExportBuiltIn(_ context.Context, req *hostv1.ExportBuiltInRequest, stream *connect.ServerStream[hostv1.Piece]) error {
	found, err := h.templates.Peek(req.Name)
	if err != nil || found.Stored {
		return connect.NewError(connect.CodeNotFound, fmt.Errorf("this host has not built template %q", req.Name))
	}
	if err := stream.Send(describeBuiltIn(found)); err != nil {
		return err
	}
	pieces := bufio.NewWriterSize(pieceWriter{stream}, 256<<10)
	packer := layer.NewPacker(pieces, found.Root)
	if err := packer.AddBelow("."); err != nil {
		return err
	}
	return errors.Join(packer.Close(), pieces.Flush())
}

func describeBuiltIn(t template.Template) *hostv1.Piece {
	return &hostv1.Piece{BuiltIn: &hostv1.BuiltIn{Digest: t.Digest, Env: t.Env, Architecture: runtime.GOARCH}}
}
