package handler

import (
	"context"
	"io"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/rpc"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/builds"
	"github.com/glovebox-dev/glovebox/services/api/internal/templates"
)

// Templates is glovebox.v1.TemplateService.
type Templates struct {
	Templates *templates.Service
	Builds    *builds.Service
}

func (h Templates) ListTemplates(ctx context.Context, _ *v1.ListTemplatesRequest) (*v1.ListTemplatesResponse, error) {
	all, err := h.Templates.List(ctx, auth.From(ctx))
	return &v1.ListTemplatesResponse{Items: all}, err
}

func (h Templates) GetTemplate(ctx context.Context, req *v1.GetTemplateRequest) (*v1.Template, error) {
	return h.Templates.Get(ctx, auth.From(ctx), req.Name)
}

func (h Templates) UploadLayer(ctx context.Context, stream *connect.ClientStream[v1.UploadLayerRequest]) (*v1.Layer, error) {
	receive := receiver(stream)
	return h.Templates.Upload(ctx, auth.From(ctx), rpc.Chunks(func() ([]byte, error) {
		piece, err := receive()
		if piece.GetDone() {
			err = io.EOF
		}
		return piece.GetData(), err
	}))
}

func (h Templates) ImportTemplate(ctx context.Context, req *v1.ImportTemplateRequest) (*v1.Template, error) {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return h.Templates.Import(ctx, auth.From(ctx), req, claim)
}

func (h Templates) BuildTemplate(ctx context.Context, req *v1.BuildTemplateRequest, stream *connect.ServerStream[v1.BuildEvent]) error {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return err
	}
	built, err := h.Builds.Build(ctx, auth.From(ctx), req, claim, stream.Send)
	if err != nil {
		return err
	}
	return stream.Send(&v1.BuildEvent{Event: &v1.BuildEvent_Template{Template: built}})
}

func (h Templates) DeleteTemplate(ctx context.Context, req *v1.DeleteTemplateRequest) (*v1.DeleteTemplateResponse, error) {
	return &v1.DeleteTemplateResponse{}, h.Templates.Delete(ctx, auth.From(ctx), req.Name)
}
