// Package publicport serves a service's handlers to clients as Connect, gRPC and
// REST. Before each it puts the service's own checks of the key and its role,
// and then those of the request's size and its field rules.
package publicport

import (
	"context"
	"math"
	"net/http"
	"strings"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"
	"connectrpc.com/vanguard"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxOpenMessageBytes bounds a message to the services that need no key.
const maxOpenMessageBytes = 4 << 10

// Config is what differs between services.
type Config struct {
	// Package has the procedures that are served, and declares their REST routes.
	Package protoreflect.FullName
	Errors  Errors
	// Guard authenticates the calls of a route, which stands for procedure or, without one, for whichever its path names.
	Guard func(procedure string, next http.Handler) http.Handler
	// Authorize refuses a procedure to a caller, before any of the body is read.
	Authorize func(context.Context, connect.Spec, connect.Peer, http.Header) (context.Context, error)
	// RewriteJSON, if set, may change the JSON of a request before it is decoded.
	RewriteJSON func(protoreflect.MessageDescriptor, []byte) ([]byte, error)
	// Healthy returns an error when this replica cannot serve.
	Healthy func(context.Context) error
	// Ready, if set, answers /readyz.
	Ready http.Handler
	// FromService, if set, tells a request of another service, whose trace is carried on.
	FromService     func(*http.Request) bool
	OpenAPI         []byte
	MaxRequestBytes int
	// TooLargeAdvice says what to do about a request above that.
	TooLargeAdvice string
}

// Routes collects the handlers of a port.
type Routes struct {
	*http.ServeMux
	config     Config
	methods    []protoreflect.MethodDescriptor
	procedures map[string]bool
	checks     checks
	names      []string
	transcoded []*vanguard.Service
}

// NewRoutes returns routes without a service.
func NewRoutes(config Config) (*Routes, error) {
	methods := methodsOf(config.Package)
	checks, err := newChecks(methods, config.Errors)
	if err != nil {
		return nil, err
	}
	procedures := map[string]bool{}
	for _, method := range methods {
		procedures["/"+string(method.Parent().FullName())+"/"+string(method.Name())] = true
	}
	return &Routes{ServeMux: http.NewServeMux(), config: config, methods: methods, procedures: procedures, checks: checks}, nil
}

// Options are for each handler that goes to [Routes.Add].
func (r *Routes) Options() connect.HandlerOption {
	return connect.WithHandlerOptions(
		connect.WithRequestGate(r.authorize),
		connect.WithInterceptors(r.checks),
		connect.WithReadMaxBytes(r.config.MaxRequestBytes),
		// Compressing output and files would cost more time and memory than it saves.
		connect.WithCompressMinBytes(math.MaxInt),
		connect.WithCodec(jsonCodec{"json", r.config.RewriteJSON}),
		connect.WithCodec(jsonCodec{"json; charset=utf-8", r.config.RewriteJSON}),
	)
}

// Validate applies a request's field rules.
func (r *Routes) Validate(request any) error { return r.checks.validate(request) }

// Add serves a generated handler.
func (r *Routes) Add(path string, service http.Handler) {
	// Connect itself answers a request that it cannot read.
	r.Handle(path, r.counted("", connect.CodeInvalidArgument, r.config.Guard("", service)))
	r.names = append(r.names, strings.Trim(path, "/"))
	r.transcoded = append(r.transcoded, vanguard.NewService(path, service))
}

// Finish adds the REST routes of the services, and returns the handler of the port.
func (r *Routes) Finish() (http.Handler, error) {
	rest, err := newREST(r.transcoded, r.config)
	if err != nil {
		return nil, err
	}
	for _, route := range restRoutes(r.methods) {
		r.Handle(route.pattern, r.counted(route.procedure, connect.CodeInvalidArgument, r.config.Guard(route.procedure, rest.serve(route))))
	}
	r.Handle("/v1/", r.counted(unknownProcedure, connect.CodeUnimplemented, r.config.Guard("", r.config.Errors.unrouted(r.ServeMux))))
	r.addOpenRoutes()
	return r.ServeMux, nil
}

// addOpenRoutes adds what needs no key, and says nothing of any tenant.
func (r *Routes) addOpenRoutes() {
	small := connect.WithReadMaxBytes(maxOpenMessageBytes)
	reflector := grpcreflect.NewStaticReflector(append(r.names, grpchealth.HealthV1ServiceName)...)
	r.Handle(grpcreflect.NewHandlerV1(reflector, small))
	r.Handle(grpcreflect.NewHandlerV1Alpha(reflector, small))
	checker := health{r.names, r.config.Healthy, r.config.Errors}
	r.Handle(grpchealth.NewHandler(checker, small))
	r.Handle("GET /healthz", checker)
	if r.config.Ready != nil {
		r.Handle("GET /readyz", r.config.Ready)
	}
	r.HandleFunc("GET /openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(r.config.OpenAPI)
	})
	r.HandleFunc("/", r.config.Errors.noRoute)
}
