package handler

import (
	"context"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/previews"
)

// Ports is glovebox.v1.PortService.
type Ports struct {
	gloveboxv1connect.UnimplementedPortServiceHandler
	Site previews.Site
}

func (h Ports) GetPreviewSite(context.Context, *v1.GetPreviewSiteRequest) (*v1.PreviewSite, error) {
	return &v1.PreviewSite{Url: h.Site.URL(), Domain: h.Site.Domain()}, nil
}
