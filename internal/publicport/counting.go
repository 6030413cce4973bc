package publicport

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

// unknownProcedure stands for every path that names none, since the caller chose those.
const unknownProcedure = "unknown"

type codeKey struct{}

// noteCode says how the call of ctx ends, unless a later note says otherwise. Success is 0.
func noteCode(ctx context.Context, code connect.Code) {
	if noted, ok := ctx.Value(codeKey{}).(*atomic.Uint32); ok {
		noted.Store(uint32(code))
	}
}

// Counted times, counts and traces a route that is no generated handler. It has succeeded unless [Errors] sees an error of it.
func (r *Routes) Counted(procedure string, next http.Handler) http.Handler {
	return r.counted(procedure, 0, next)
}

// counted takes the procedure from the path if it is given none. A call of which nothing is noted has the code unnoted.
func (r *Routes) counted(procedure string, unnoted connect.Code, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		name := procedure
		if name == "" && r.procedures[request.URL.Path] {
			name = request.URL.Path
		}
		join := telemetry.Root
		if r.config.FromService != nil && r.config.FromService(request) {
			join = telemetry.Continue
		}
		ctx, call := telemetry.BeginCall(join(request.Context(), request.Header), cmp.Or(name, unknownProcedure))
		var code atomic.Uint32
		code.Store(uint32(unnoted))
		defer func() { call.End(connect.Code(code.Load())) }()
		next.ServeHTTP(w, request.WithContext(context.WithValue(ctx, codeKey{}, &code)))
	})
}

// authorize notes a refusal, which no interceptor sees.
func (r *Routes) authorize(ctx context.Context, spec connect.Spec, peer connect.Peer, header http.Header) (context.Context, error) {
	authorized, err := r.config.Authorize(ctx, spec, peer, header)
	if err != nil {
		noteCode(ctx, telemetry.CodeOf(err))
	}
	return authorized, err
}
