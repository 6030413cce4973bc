package handler

import (
	"cmp"
	"context"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
)

// Fleet is glovebox.v1.FleetService.
type Fleet struct{ Hosts *hosts.Fleet }

func (h Fleet) ListHosts(context.Context, *v1.ListHostsRequest) (*v1.ListHostsResponse, error) {
	return &v1.ListHostsResponse{Items: each(h.Hosts.Live(), (*hostv1.Heartbeat).GetHost)}, nil
}

func (h Fleet) ListTemplates(context.Context, *v1.ListTemplatesRequest) (*v1.ListTemplatesResponse, error) {
	var all []*v1.Template
	for _, heartbeat := range h.Hosts.Live() {
		all = append(all, heartbeat.GetHost().GetTemplates()...)
	}
	order := func(a, b *v1.Template) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest))
	}
	slices.SortFunc(all, order)
	return &v1.ListTemplatesResponse{Items: slices.CompactFunc(all, func(a, b *v1.Template) bool { return order(a, b) == 0 })}, nil
}
