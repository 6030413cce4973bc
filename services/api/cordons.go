package api

import (
	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/cordons"
	"github.com/glovebox-dev/glovebox/services/api/internal/handler"
)

func (p *parts) addCordons() {
	service := cordons.New(p.store, p.fleet, p.events, p.compute)
	p.loops = append(p.loops, service.Run)
	p.routes = append(p.routes, func(routes *publicport.Routes) {
		routes.Add(gloveboxv1connect.NewFleetServiceHandler(handler.Fleet{Cordons: service, Joins: p.joins}, routes.Options()))
	})
}
