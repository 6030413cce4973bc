package handler

import (
	"context"
	"errors"
	"io"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/previews"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Ports is glovebox.v1.PortService.
type Ports struct {
	Ports    *compute.Ports
	Previews *previews.Service
}

func (h Ports) CreatePreview(ctx context.Context, req *v1.CreatePreviewRequest) (*v1.Preview, error) {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return nil, err
	}
	preview, token, err := h.Previews.Create(ctx, auth.From(ctx), req, claim)
	if err != nil {
		return nil, err
	}
	message := h.message(preview)
	message.Token, message.Url = token, h.Previews.Site.Link(preview.Label, token)
	return message, nil
}

func (h Ports) ListPreviews(ctx context.Context, req *v1.ListPreviewsRequest) (*v1.ListPreviewsResponse, error) {
	listed, next, err := h.Previews.List(ctx, auth.From(ctx), req)
	return &v1.ListPreviewsResponse{Items: each(listed, h.message), NextPageToken: next}, err
}

func (h Ports) DeletePreview(ctx context.Context, req *v1.DeletePreviewRequest) (*v1.DeletePreviewResponse, error) {
	return &v1.DeletePreviewResponse{}, h.Previews.Delete(ctx, auth.From(ctx), req.Id)
}

func (h Ports) GetPreviewSite(context.Context, *v1.GetPreviewSiteRequest) (*v1.PreviewSite, error) {
	return &v1.PreviewSite{Url: h.Previews.Site.URL(), Domain: h.Previews.Site.Domain()}, nil
}

func (h Ports) message(preview db.Preview) *v1.Preview {
	site := h.Previews.Site
	return &v1.Preview{
		Id: preview.ID, SandboxId: preview.SandboxID, Port: uint32(preview.Port), Origin: site.Origin(preview.Label), DirectUrl: site.URL(),
		CreatedAt: timestamp(&preview.CreatedAt), ExpiresAt: timestamp(&preview.ExpiresAt),
	}
}

func (h Ports) ListPorts(ctx context.Context, req *v1.ListPortsRequest) (*v1.ListPortsResponse, error) {
	return h.Ports.List(ctx, auth.From(ctx), req)
}

func (h Ports) ForwardPort(ctx context.Context, stream *connect.BidiStream[v1.ForwardPortRequest, v1.PortData]) error {
	first, err := stream.Receive()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if first.GetTarget() == nil {
		return fault.Invalid("target", "the first message must have it")
	}
	port, err := h.Ports.Find(ctx, auth.From(ctx), first.Target.SandboxId, uint16(first.Target.Port))
	if err != nil {
		return err
	}
	return port.Forward(ctx, &portClient{stream, first})
}

type portClient struct {
	stream *connect.BidiStream[v1.ForwardPortRequest, v1.PortData]
	// first is set until its data has been received.
	first *v1.ForwardPortRequest
}

func (c *portClient) Accepted() error        { return c.stream.Send(&v1.PortData{}) }
func (c *portClient) Send(data []byte) error { return c.stream.Send(&v1.PortData{Data: data}) }
func (c *portClient) Ended() error           { return c.stream.Send(&v1.PortData{Done: true}) }

func (c *portClient) Receive() ([]byte, error) {
	if first := c.first; first != nil {
		c.first = nil
		return first.Data, nil
	}
	next, err := c.stream.Receive()
	if next.GetTarget() != nil {
		return nil, fault.Invalid("target", "only the first message may have it")
	}
	return next.GetData(), err
}
