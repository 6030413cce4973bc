package handler

import (
	"context"
	"time"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/cordons"
	"github.com/glovebox-dev/glovebox/services/api/internal/joins"
)

// Fleet is glovebox.v1.FleetService.
type Fleet struct {
	Cordons *cordons.Service
	Joins   *joins.Service
}

func (h Fleet) ListHosts(ctx context.Context, _ *v1.ListHostsRequest) (*v1.ListHostsResponse, error) {
	live, down, err := h.Cordons.ListHosts(ctx)
	return &v1.ListHostsResponse{Items: live, Down: down}, err
}

func (h Fleet) GetHost(ctx context.Context, req *v1.GetHostRequest) (*v1.Host, error) {
	return h.Cordons.GetHost(ctx, req.Host)
}

func (h Fleet) CordonHost(ctx context.Context, req *v1.CordonHostRequest) (*v1.Host, error) {
	return h.Cordons.Change(ctx, auth.From(ctx), req.Host, cordons.Order{Cordon: true, Comment: req.Comment})
}

func (h Fleet) DrainHost(ctx context.Context, req *v1.DrainHostRequest) (*v1.Host, error) {
	var killAfter *time.Duration
	if req.KillAfter != nil {
		killAfter = new(req.KillAfter.AsDuration())
	}
	return h.Cordons.Change(ctx, auth.From(ctx), req.Host, cordons.Order{Cordon: true, Drain: true, KillAfter: killAfter, Comment: req.Comment})
}

func (h Fleet) UncordonHost(ctx context.Context, req *v1.UncordonHostRequest) (*v1.Host, error) {
	return h.Cordons.Change(ctx, auth.From(ctx), req.Host, cordons.Order{})
}

func (h Fleet) CreateHostToken(ctx context.Context, req *v1.CreateHostTokenRequest) (*v1.HostToken, error) {
	return h.Joins.CreateToken(ctx, auth.From(ctx), req)
}

func (h Fleet) RemoveHost(ctx context.Context, req *v1.RemoveHostRequest) (*v1.RemoveHostResponse, error) {
	if err := h.Joins.Remove(ctx, auth.From(ctx), req.Host); err != nil {
		return nil, err
	}
	return &v1.RemoveHostResponse{}, h.Cordons.Forget(ctx, auth.From(ctx), req.Host)
}
