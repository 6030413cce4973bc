package handler

import (
	"context"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
)

// Fleet is glovebox.v1.FleetService.
type Fleet struct{ Hosts *hosts.Fleet }

func (h Fleet) ListHosts(context.Context, *v1.ListHostsRequest) (*v1.ListHostsResponse, error) {
	return &v1.ListHostsResponse{Items: each(h.Hosts.Live(), (*hostv1.Heartbeat).GetHost)}, nil
}
