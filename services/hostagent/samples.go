package hostagent

import (
	"context"
	"slices"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/sandbox"
)

// sampleHandler serves MetricService.
type sampleHandler struct{ table *sandbox.Table }

func (h sampleHandler) ListSamples(ctx context.Context, request *gloveboxv1.ListSamplesRequest) (*gloveboxv1.ListSamplesResponse, error) {
	s, err := h.table.Find(ctx, request.SandboxId)
	if err != nil {
		return nil, err
	}
	samples, err := s.Samples(ctx)
	early := func(sample *gloveboxv1.Sample) bool { return sample.Time.AsTime().Before(request.Since.AsTime()) }
	return &gloveboxv1.ListSamplesResponse{Items: slices.DeleteFunc(samples, early)}, err
}
