package compute

import (
	"context"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
)

// ListSamples returns what a live sandbox's host has kept of its use. One that is on no host has none.
// Commands choose how much they use, so the numbers must pass the screen.
func (s *Service) ListSamples(ctx context.Context, p *auth.Principal, req *v1.ListSamplesRequest) (*v1.ListSamplesResponse, error) {
	sandbox, err := s.GetSandbox(ctx, p, req.SandboxId)
	switch {
	case err != nil:
		return nil, err
	case sandbox.EndedAt != nil:
		return nil, fault.Precondition("sandbox %s has ended (%s), and its samples with it; `glovebox usage` has its totals", sandbox.ID, sandbox.Ending)
	case sandbox.HostID == "":
		return &v1.ListSamplesResponse{}, nil
	}
	screen := s.screen(p, sandbox.Tenant, sandbox.TaskID)
	samples, err := s.hostOf(sandbox).Metrics.ListSamples(ctx, req)
	if hosts.Unknown(err) { // It is on its way to the host, or from it.
		return &v1.ListSamplesResponse{}, nil
	} else if err != nil {
		return nil, screen.Explain(ctx, err)
	}
	if err := screen.Pass(ctx); err != nil {
		return nil, err
	}
	return samples, nil
}
