package glovebox

import (
	"context"
	"time"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// Sample is a sandbox's use at one moment.
type Sample = gloveboxv1.Sample

// Samples returns the sandbox's recent samples, oldest first, and last a fresh one. The zero time leaves none out.
func (s *Sandbox) Samples(ctx context.Context, since time.Time) ([]*Sample, error) {
	request := &gloveboxv1.ListSamplesRequest{SandboxId: s.ID, Since: timestampOf(since)}
	reply, err := repeat(ctx, s.client, s.client.Metrics.ListSamples, request)
	return reply.GetItems(), err
}
