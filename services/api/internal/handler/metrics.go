package handler

import (
	"context"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
)

// Metrics is glovebox.v1.MetricService.
type Metrics struct{ Compute *compute.Service }

func (h Metrics) ListSamples(ctx context.Context, req *v1.ListSamplesRequest) (*v1.ListSamplesResponse, error) {
	return h.Compute.ListSamples(ctx, auth.From(ctx), req)
}
