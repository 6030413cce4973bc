package call

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/pack"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
)

// Code is one of a closed set. Each calls for another next step.
type Code string

// The codes.
const (
	InvalidArguments Code = "invalid_arguments"
	NotFound         Code = "not_found"
	ApprovalPending  Code = "approval_pending"
	Denied           Code = "denied"
	Withheld         Code = "withheld"
	Limit            Code = "limit"
	Timeout          Code = "timeout"
	Unavailable      Code = "unavailable"
	Failed           Code = "failed"
	InvalidOutput    Code = "invalid_output"
	OutcomeUnknown   Code = "outcome_unknown"
)

var advice = map[Code]string{
	InvalidArguments: "Correct the arguments and call again.",
	NotFound:         "Check the name, list what exists, or make it first.",
	ApprovalPending:  "Call again with the same arguments to go on waiting. It happens at most once.",
	Denied:           "Do not repeat this call. Tell the user why it was denied.",
	Withheld:         "You may not see this result. Tell the user, who can review the artifacts.",
	Limit:            "Ask for less, close what you no longer need, or try later.",
	Timeout:          "Split the work into smaller steps, or allow more time if the tool lets you.",
	Unavailable:      "Wait a little and call again; tell the user if it goes on.",
	Failed:           "Read the message, and change your approach before you call again.",
	InvalidOutput:    "The tool is faulty, and may have acted. Tell the user.",
	OutcomeUnknown:   "It may have happened. Check before you repeat it with a new idempotency_key.",
}

// Advice tells a model what to try next.
func (c Code) Advice() string { return advice[c] }

// Effect is what became of a risky act that failed. Its values are those of EndCallRequest.
type Effect string

// The effects. Without one, the outcome of a risky act is unknown.
const (
	// Done means that repeats get the same error.
	Done Effect = "done"
	// None means that nothing happened, so the grant can be used again.
	None Effect = "none"
	// Again means that a repeat is a new write.
	Again Effect = "again"
)

// Error is a failed call, in words that its caller may read.
type Error struct {
	Code      Code
	Message   string
	Problems  []*toolsv1.SchemaProblem
	Artifacts []*toolsv1.CallArtifact
	Effect    Effect
	// Status is the upstream's, for a request.
	Status uint32
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// Errorf returns an error with a code.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Misfit is the error of a value that has problems. It names the first in its message, for a client that shows nothing else.
func Misfit(code Code, subject string, problems []pack.Problem) *Error {
	err := Errorf(code, "%s: at %q, expected %s", subject, problems[0].Pointer, problems[0].Expected)
	if len(problems) > 1 {
		err.Message += fmt.Sprintf(" (and %d more)", len(problems)-1)
	}
	for _, problem := range problems {
		err.Problems = append(err.Problems, &toolsv1.SchemaProblem{Pointer: problem.Pointer, Expected: problem.Expected})
	}
	return err
}

// With sets the effect.
func (e *Error) With(effect Effect) *Error {
	e.Effect = effect
	return e
}

var codes = map[connect.Code]Code{
	connect.CodeInvalidArgument:    InvalidArguments,
	connect.CodeNotFound:           NotFound,
	connect.CodePermissionDenied:   Denied,
	connect.CodeUnauthenticated:    Denied,
	connect.CodeResourceExhausted:  Limit,
	connect.CodeDeadlineExceeded:   Timeout,
	connect.CodeUnavailable:        Unavailable,
	connect.CodeAborted:            Unavailable,
	connect.CodeFailedPrecondition: Failed,
	connect.CodeAlreadyExists:      Failed,
	connect.CodeOutOfRange:         InvalidArguments,
}

// Explain gives any error a code. It passes on what the API said, and logs what no caller should read.
func Explain(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if denied, ok := errors.AsType[*glovebox.DeniedError](err); ok {
		return Errorf(Denied, "%s", denied.Reason)
	}
	if answer, ok := errors.AsType[*connect.Error](err); ok && connect.IsWireError(err) && codes[answer.Code()] != "" {
		return Errorf(codes[answer.Code()], "%s", answer.Message())
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return Errorf(Timeout, "the call took too long")
	case errors.Is(err, context.Canceled):
		return Errorf(Failed, "the call was canceled")
	}
	slog.Warn("a call failed", "error", err)
	return Errorf(Unavailable, "a part of Glovebox did not answer; the tool layer's log says which")
}
