package api

import (
	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/handler"
	"github.com/glovebox-dev/glovebox/services/api/internal/previews"
	"github.com/glovebox-dev/glovebox/services/api/internal/server"
)

// maxPortMessageBytes holds a forward's largest piece, also as base64 in JSON.
const maxPortMessageBytes = 2 << 20

func (p *parts) addPorts() (err error) {
	ports := compute.NewPorts(p.compute)
	if p.ports, err = previews.NewProxy(p.store, p.nc, p.keyring, ports); err != nil {
		return err
	}
	p.previews = &previews.Service{
		Site: p.config.PreviewSite, Store: p.store, Events: p.events, Folder: p.folder, Claims: p.claims, Compute: p.compute, Proxy: p.ports,
	}
	p.loops = append(p.loops, p.previews.Purge)
	p.routes = append(p.routes, func(routes *publicport.Routes) {
		small := connect.WithReadMaxBytes(maxPortMessageBytes)
		routes.Add(gloveboxv1connect.NewPortServiceHandler(handler.Ports{Ports: ports, Previews: p.previews}, routes.Options(), small))
		routes.Add(gloveboxv1connect.NewMetricServiceHandler(handler.Metrics{Compute: p.compute}, routes.Options()))
	})
	return nil
}

// servePreviews serves the preview port, if there is one, until stop is called.
func (p *parts) servePreviews() (failed <-chan error, stop func()) {
	if p.config.PreviewListener == nil {
		return nil, func() {}
	}
	port := publicport.Start(server.Name, p.config.PreviewListener, p.config.TLS, p.previews.Handler(p.unclaimed))
	return port.Failed(), func() { port.Stop(func() {}) }
}
