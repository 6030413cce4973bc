package api

import (
	"context"

	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/handler"
	"github.com/glovebox-dev/glovebox/services/api/internal/volumes"
)

// VolumeLimits bound each tenant's volumes.
type VolumeLimits = volumes.Limits

func (p *parts) addVolumes(ctx context.Context) {
	kept := volumes.New(ctx, volumes.Config{
		Store: p.store, Events: p.events, Claims: p.claims, Fleet: p.fleet, Bucket: p.artifacts.Staging, Keys: p.secrets.Values, Limits: p.config.VolumeLimits,
	})
	p.compute.Volumes = kept
	p.loops = append(p.loops, kept.Tend)
	p.routes = append(p.routes, func(routes *publicport.Routes) {
		routes.Add(gloveboxv1connect.NewVolumeServiceHandler(handler.Volumes{Volumes: kept}, routes.Options()))
	})
}
