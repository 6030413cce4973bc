package e2b

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/services/api/internal/server"
)

var shown = publicport.Errors{Service: server.Name, Bug: database.Bug}

// statuses are what E2B's clients expect for the API's codes. Any other is 500.
var statuses = map[connect.Code]int{
	connect.CodeCanceled:           499,
	connect.CodeInvalidArgument:    http.StatusBadRequest,
	connect.CodeFailedPrecondition: http.StatusBadRequest,
	connect.CodeOutOfRange:         http.StatusBadRequest,
	connect.CodeUnauthenticated:    http.StatusUnauthorized,
	connect.CodePermissionDenied:   http.StatusForbidden,
	connect.CodeNotFound:           http.StatusNotFound,
	connect.CodeAlreadyExists:      http.StatusConflict,
	connect.CodeAborted:            http.StatusConflict,
	connect.CodeResourceExhausted:  http.StatusTooManyRequests,
	connect.CodeUnimplemented:      http.StatusNotImplemented,
	connect.CodeUnavailable:        http.StatusServiceUnavailable,
	connect.CodeDeadlineExceeded:   http.StatusGatewayTimeout,
}

// statusCause is the cause of an error whose HTTP status is not that of its code.
type statusCause struct {
	status  int
	message string
}

func (c statusCause) Error() string { return c.message }

// withStatus returns an error that is code in an RPC, and status elsewhere.
func withStatus(status int, code connect.Code, format string, args ...any) error {
	return connect.NewError(code, statusCause{status, fmt.Sprintf(format, args...)})
}

// errGone says, in the sandbox plane, that a sandbox does not run. Clients look for its first words.
func errGone(format string, args ...any) error {
	return withStatus(http.StatusBadGateway, connect.CodeUnavailable, "The sandbox was not found: %s", fmt.Sprintf(format, args...))
}

// unsupported refuses a feature of E2B's, and says what to do instead.
func unsupported(feature, instead string) error {
	return fault.New(connect.CodeUnimplemented, "Glovebox does not support %s; %s", feature, instead)
}

// problem is E2B's shape of an error.
type problem struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func problemOf(err *connect.Error) problem {
	if cause, ok := errors.AsType[statusCause](err); ok {
		return problem{cause.status, cause.message}
	}
	return problem{cmp.Or(statuses[err.Code()], http.StatusInternalServerError), err.Message()}
}

// writeError answers a request that is no RPC. It logs and hides an error that has no code.
func writeError(w http.ResponseWriter, r *http.Request, err error) {
	answer := shown.Public(r.Context(), err)
	if wait := answer.Meta().Get("Retry-After"); wait != "" {
		w.Header().Set("Retry-After", wait)
	}
	body := problemOf(answer)
	writeJSON(w, body.Code, body)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Del("Content-Length")
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// errConflict says that a sandbox is in the state that was asked for.
func errConflict(format string, args ...any) error {
	return fault.New(connect.CodeAlreadyExists, format, args...)
}
