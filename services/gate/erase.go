package gate

import (
	"context"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
)

func (s *service) EraseTenant(ctx context.Context, req *gatev1.EraseTenantRequest) (*gatev1.EraseTenantResponse, error) {
	if req.Tenant == "" {
		return nil, fail(connect.CodeInvalidArgument, "tenant: it is missing")
	}
	if _, err := s.Stop(ctx, &gatev1.StopRequest{Tenant: req.Tenant, Reason: "tenant " + req.Tenant + " was deleted"}); err != nil {
		return nil, err
	}
	// The log learns what became of a write before its record goes.
	if busy, err := database.Exists(ctx, s.pool, "approvals", "tenant = $1 AND open", req.Tenant); err != nil {
		return nil, err
	} else if busy {
		return nil, fail(connect.CodeAborted, "a write of the tenant is still being sent")
	}
	// Contents are found by their approvals, so they go first.
	if err := database.DeleteAll(ctx, s.pool, "contents", "id IN (SELECT id FROM approvals WHERE tenant = $1)", req.Tenant); err != nil {
		return nil, err
	}
	for _, table := range []string{"approvals", "counts", "uses", "rules"} {
		if err := database.DeleteAll(ctx, s.pool, table, "tenant = $1", req.Tenant); err != nil {
			return nil, err
		}
	}
	s.rules.Delete(req.Tenant)
	return &gatev1.EraseTenantResponse{}, s.relay.Flush(ctx)
}
