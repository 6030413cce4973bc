package api

import (
	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/cells"
	"github.com/glovebox-dev/glovebox/services/api/internal/handler"
)

func (p *parts) addInterpreter() {
	interpreter := handler.Interpreter{Cells: &cells.Service{Compute: p.compute}}
	p.routes = append(p.routes, func(routes *publicport.Routes) {
		routes.Add(gloveboxv1connect.NewInterpreterServiceHandler(interpreter, routes.Options()))
	})
}
