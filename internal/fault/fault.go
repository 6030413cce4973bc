// Package fault makes the errors that callers see. Any other error that
// reaches the edge of a service is logged and hidden from them.
package fault

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"connectrpc.com/connect"
)

// New returns an error with a Connect code.
func New(code connect.Code, format string, args ...any) *connect.Error {
	return connect.NewError(code, fmt.Errorf(format, args...))
}

// Invalid blames one field of the request.
func Invalid(field, format string, args ...any) error {
	return New(connect.CodeInvalidArgument, "%s: %s", field, fmt.Sprintf(format, args...))
}

// NotFound is the one answer both for an object that does not exist and for another tenant's.
func NotFound(kind, id string) error {
	return New(connect.CodeNotFound, "%s %q was not found", kind, id)
}

// Denied says that the caller's key may not do this.
func Denied(format string, args ...any) error {
	return New(connect.CodePermissionDenied, format, args...)
}

// Precondition says that an object is in the wrong state.
func Precondition(format string, args ...any) error {
	return New(connect.CodeFailedPrecondition, format, args...)
}

// Unavailable says that a later try may work.
func Unavailable(format string, args ...any) error {
	return New(connect.CodeUnavailable, format, args...)
}

// Throttled says that the same call will be admitted after a wait.
func Throttled(wait time.Duration, format string, args ...any) error {
	err := New(connect.CodeResourceExhausted, format, args...)
	err.Meta().Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(wait.Seconds())))))
	return err
}
