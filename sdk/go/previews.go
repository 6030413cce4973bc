package glovebox

import (
	"context"
	"iter"
	"time"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// PreviewTokenHeader carries a preview's token in a program's requests.
const PreviewTokenHeader = "Glovebox-Preview-Token"

// Preview is a private, expiring URL to a port of a sandbox.
type Preview = gloveboxv1.Preview

// PreviewOptions describe a preview to make.
type PreviewOptions struct {
	// TTL is how long the URL works, if the sandbox lives so long. Default 1 hour.
	TTL time.Duration
}

// Preview makes a URL to the HTTP server on a port. Only this reply has the URL and the token.
func (s *Sandbox) Preview(ctx context.Context, port int, options PreviewOptions) (*Preview, error) {
	if err := checkPort(port); err != nil {
		return nil, err
	}
	return repeat(forCreate(ctx), s.client, s.client.Ports.CreatePreview, &gloveboxv1.CreatePreviewRequest{
		SandboxId: s.ID, Port: uint32(port), Ttl: optionalDuration(options.TTL),
	})
}

// Previews yields the sandbox's previews that have not expired, newest first.
func (s *Sandbox) Previews(ctx context.Context) iter.Seq2[*Preview, error] {
	return pages(ctx, s.client, s.client.Ports.ListPreviews, func(token string) *gloveboxv1.ListPreviewsRequest {
		return &gloveboxv1.ListPreviewsRequest{SandboxId: s.ID, PageToken: token}
	})
}

// DeletePreview makes a preview's token useless, and cuts its open connections.
func (c *Client) DeletePreview(ctx context.Context, id string) error {
	_, err := c.Ports.DeletePreview(ctx, &gloveboxv1.DeletePreviewRequest{Id: id})
	return err
}
