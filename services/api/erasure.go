package api

import (
	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/services/api/internal/approvals"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/erasure"
)

func (p *parts) addErasure(gate *approvals.Service, tools auth.ToolTokens) {
	service := &erasure.Service{Store: p.store, Events: p.events, Gate: gate, Tools: tools}
	p.loops = append(p.loops, service.Run)
	p.routes = append(p.routes, func(routes *publicport.Routes) { routes.Handle(erasure.ToolsRoute, service) })
}
