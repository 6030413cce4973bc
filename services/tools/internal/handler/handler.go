// Package handler serves PackService and ConnectorService. It translates, and
// says which roles may call what.
package handler

import (
	"context"
	"net/http"
	"path"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/publicport"
	api "github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1/toolsv1connect"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/callers"
	"github.com/glovebox-dev/glovebox/services/tools/internal/credentials"
	"github.com/glovebox-dev/glovebox/services/tools/internal/dispatch"
	"github.com/glovebox-dev/glovebox/services/tools/internal/erasure"
	"github.com/glovebox-dev/glovebox/services/tools/internal/load"
	"github.com/glovebox-dev/glovebox/services/tools/internal/registry"
)

const (
	maxRequestBytes = 16 << 20
	// timeout bounds every procedure but CallPack, which its wait and its pack bound.
	timeout = 25 * time.Second
)

// Config is what the routes lead to.
type Config struct {
	Callers     *callers.Callers
	Registry    *registry.Registry
	Credentials *credentials.Service
	Dispatcher  *dispatch.Dispatcher
	Erasure     *erasure.Service
	// MCP authenticates its own requests.
	MCP http.Handler
	// Healthy returns an error when this replica cannot serve.
	Healthy func(context.Context) error
	// Ready answers /readyz.
	Ready   http.Handler
	OpenAPI []byte
}

// Routes returns the handler of the tool layer's port.
func Routes(config Config) (http.Handler, error) {
	var requests load.Meter
	routes, err := publicport.NewRoutes(publicport.Config{
		Package: "glovebox.tools.v1", Errors: callers.Errors, Authorize: authorize, RewriteJSON: exactArguments,
		Guard:   func(_ string, next http.Handler) http.Handler { return config.Callers.Guard(metered(&requests, next)) },
		Healthy: config.Healthy, Ready: config.Ready, OpenAPI: config.OpenAPI,
		MaxRequestBytes: maxRequestBytes, TooLargeAdvice: "send less in one call",
	})
	if err != nil {
		return nil, err
	}
	// A compressed request would count as less than it takes.
	options := connect.WithHandlerOptions(connect.WithCompression("gzip", nil, nil), connect.WithInterceptors(connect.UnaryInterceptorFunc(bounded)), routes.Options())
	routes.Add(api.NewPackServiceHandler(packs{config.Registry, config.Erasure, config.Dispatcher}, options))
	routes.Add(api.NewConnectorServiceHandler(connectors{config.Credentials}, options))
	routes.Handle("/mcp", routes.Counted("mcp", config.MCP))
	return routes.Finish()
}

func bounded(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
		if req.Spec().Procedure == api.PackServiceCallPackProcedure {
			return next(ctx, req)
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return next(ctx, req)
	}
}

// rule says which keys may call a procedure, and names them for the others.
type rule struct {
	admits func(*call.Caller) bool
	who    string
}

var (
	everyone  = rule{admits: func(*call.Caller) bool { return true }}
	callsPack = rule{func(c *call.Caller) bool { return callers.Calls(c.Role) }, "a key with role admin, runner or agent"}
	admins    = rule{(*call.Caller).GetAdministers, "an admin's key without a ceiling"}
	operators = rule{func(c *call.Caller) bool { return c.Administers && c.Operator }, "an operator's key"}
)

// rules is the whole of role-based access: a procedure that is missing here is refused to everyone.
var rules = map[string]rule{
	api.PackServiceListPacksProcedure:    everyone,
	api.PackServiceGetPackProcedure:      everyone,
	api.PackServiceCallPackProcedure:     callsPack,
	api.PackServiceAddPackProcedure:      admins,
	api.PackServiceApprovePackProcedure:  admins,
	api.PackServiceRevokePackProcedure:   admins,
	api.PackServiceDeletePackProcedure:   admins,
	api.PackServiceForgetTenantProcedure: operators,

	api.ConnectorServicePutCredentialProcedure:    admins,
	api.ConnectorServiceGetCredentialProcedure:    admins,
	api.ConnectorServiceListCredentialsProcedure:  admins,
	api.ConnectorServiceDeleteCredentialProcedure: admins,
}

// authorize leaves a stopped key to the API, which refuses to record its calls and its changes.
func authorize(ctx context.Context, spec connect.Spec, _ connect.Peer, _ http.Header) (context.Context, error) {
	caller, method := callers.From(ctx), path.Base(spec.Procedure)
	switch need, known := rules[spec.Procedure]; {
	case caller == nil || !known:
		return ctx, fault.Denied("no key may call %s", method)
	case !need.admits(caller):
		return ctx, fault.Denied("%s needs %s; this key's role is %s", method, need.who, caller.Role)
	}
	return ctx, nil
}
