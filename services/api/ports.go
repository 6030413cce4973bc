package api

import (
	"context"
	"net/http"

	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/handler"
	"github.com/glovebox-dev/glovebox/services/api/internal/server"
)

func (p *parts) addPorts(context.Context) error {
	p.routes = append(p.routes, func(routes *publicport.Routes) {
		routes.Add(gloveboxv1connect.NewPortServiceHandler(handler.Ports{Site: p.config.PreviewSite}, routes.Options()))
	})
	return nil
}

// servePreviews serves the preview port, if there is one, until stop is called.
func (p *parts) servePreviews() (failed <-chan error, stop func()) {
	if p.config.PreviewListener == nil {
		return nil, func() {}
	}
	routes := p.unclaimed
	if routes == nil {
		routes = http.NotFoundHandler()
	}
	port := publicport.Start(server.Name, p.config.PreviewListener, p.config.TLS, routes)
	return port.Failed(), func() { port.Stop(func() {}) }
}
