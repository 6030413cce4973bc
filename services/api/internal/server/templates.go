package server

import (
	"context"
	"errors"
	"io"
	"net/http"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/publicport"
	api "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/templates"
)

// layerUpload takes a layer as a plain HTTP body, for clients such as curl.
type layerUpload struct{ templates *templates.Service }

func (u layerUpload) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, err := u.store(r)
	if err != nil {
		writeError(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(reply)
}

func (u layerUpload) store(r *http.Request) ([]byte, error) {
	if _, err := authorizedQuery(r, api.TemplateServiceUploadLayerProcedure); err != nil {
		return nil, err
	}
	stored, err := u.templates.Upload(r.Context(), auth.From(r.Context()), r.Body)
	if err != nil {
		return nil, err
	}
	return publicport.MarshalJSON(stored)
}

// templateSource is glovebox.host.v1.TemplateSourceService.
type templateSource struct{ templates *templates.Service }

func (h templateSource) GetManifest(ctx context.Context, req *hostv1.GetManifestRequest) (*hostv1.GetManifestResponse, error) {
	template, err := h.templates.ForHost(ctx, req.HostId, req.Digest)
	return &hostv1.GetManifestResponse{Manifest: template.Manifest}, err
}

func (h templateSource) FindDeleted(ctx context.Context, req *hostv1.FindDeletedRequest) (*hostv1.FindDeletedResponse, error) {
	deleted, err := h.templates.Store.FindDeletedTemplates(ctx, req.Digests)
	return &hostv1.FindDeletedResponse{Digests: deleted}, err
}

func (h templateSource) ReadLayer(ctx context.Context, req *hostv1.ReadLayerRequest, stream *connect.ServerStream[hostv1.Piece]) error {
	if err := mustBeHost(ctx, req.HostId); err != nil { // The interceptor sees no streams.
		return err
	}
	object, err := h.templates.OpenForHost(ctx, req)
	if err != nil {
		return public(ctx, err)
	}
	defer object.Close()
	for buffer := make([]byte, 256<<10); ; {
		n, err := object.Read(buffer)
		if err := stream.Send(&hostv1.Piece{Data: buffer[:n]}); err != nil {
			return err
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return public(ctx, err)
		}
	}
}
