package publicport

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

// Errors decides what the callers of one service see of its errors.
type Errors struct {
	// Service names it in messages, as in "the API".
	Service string
	// Bug tells an error that a later try would meet again.
	Bug func(error) bool
	// Note, if set, sees each error.
	Note func(context.Context, error)
}

// Public returns the error that a caller may see. A call that was ended from
// outside reports why, whatever error that caused further in.
func (e Errors) Public(ctx context.Context, err error) *connect.Error {
	answer := e.shown(ctx, err)
	noteCode(ctx, answer.Code())
	return answer
}

func (e Errors) shown(ctx context.Context, err error) *connect.Error {
	if e.Note != nil {
		e.Note(ctx, err)
	}
	if ctx.Err() != nil {
		if cause, ok := errors.AsType[*connect.Error](context.Cause(ctx)); ok {
			return connect.NewError(cause.Code(), cause.Unwrap()) // A copy, since calls share a cause.
		}
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return connect.NewError(connect.CodeDeadlineExceeded, ctx.Err())
		}
		return connect.NewError(connect.CodeCanceled, ctx.Err())
	}
	if known, ok := errors.AsType[*connect.Error](err); ok {
		return known
	}
	slog.Error("a call failed", "error", err)
	if e.Bug(err) {
		return fault.New(connect.CodeInternal, "the call failed inside Glovebox; %s's log says why", e.Service)
	}
	return fault.New(connect.CodeUnavailable, "the call could not be completed, and %s's log says why; try again shortly", e.Service)
}

var rpcErrors = connect.NewErrorWriter()

// httpStatus is Connect's mapping. A code that is not here is 500.
var httpStatus = map[connect.Code]int{
	connect.CodeCanceled:           499,
	connect.CodeInvalidArgument:    http.StatusBadRequest,
	connect.CodeDeadlineExceeded:   http.StatusGatewayTimeout,
	connect.CodeNotFound:           http.StatusNotFound,
	connect.CodeAlreadyExists:      http.StatusConflict,
	connect.CodePermissionDenied:   http.StatusForbidden,
	connect.CodeResourceExhausted:  http.StatusTooManyRequests,
	connect.CodeFailedPrecondition: http.StatusBadRequest,
	connect.CodeAborted:            http.StatusConflict,
	connect.CodeOutOfRange:         http.StatusBadRequest,
	connect.CodeUnimplemented:      http.StatusNotImplemented,
	connect.CodeUnavailable:        http.StatusServiceUnavailable,
	connect.CodeUnauthenticated:    http.StatusUnauthorized,
}

// Write answers, in the caller's protocol, a request that no Connect handler has taken.
func (e Errors) Write(w http.ResponseWriter, r *http.Request, err error) {
	answer := e.Public(r.Context(), err)
	if answer.Code() == connect.CodeUnauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if strings.HasPrefix(r.URL.Path, "/glovebox.") && rpcErrors.IsSupported(r) {
		_ = rpcErrors.Write(w, r, answer)
		return
	}
	maps.Copy(w.Header(), answer.Meta())
	status, ok := httpStatus[answer.Code()]
	if !ok {
		status = http.StatusInternalServerError
	}
	writeJSONError(w, status, answer.Code(), answer.Message())
}

// writeJSONError writes the shape that Connect gives its errors.
func writeJSONError(w http.ResponseWriter, status int, code connect.Code, message string) {
	w.Header().Del("Content-Length")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(map[string]string{"code": code.String(), "message": message})
}

// unrouted answers a request that is for no route of mux, and tells a wrong method from a wrong path.
func (e Errors) unrouted(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); strings.HasPrefix(pattern, method+" ") {
				allowed = append(allowed, method)
			}
		}
		if len(allowed) == 0 {
			e.noRoute(w, r)
			return
		}
		list := strings.Join(allowed, ", ")
		w.Header().Set("Allow", list)
		writeJSONError(w, http.StatusMethodNotAllowed, connect.CodeUnimplemented, "this route does not take that method; it takes "+list)
	})
}

func (e Errors) noRoute(w http.ResponseWriter, r *http.Request) {
	e.Write(w, r, fault.New(connect.CodeNotFound, "there is no route %s %.200q; /openapi.yaml lists the routes", r.Method, r.URL.Path))
}
