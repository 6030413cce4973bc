package publicport

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"buf.build/go/protovalidate"
	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

// maxViolations is how many broken rules one error lists.
const maxViolations = 5

// checks is the interceptor that applies field rules on the way in, and makes errors fit to show on the way out.
type checks struct {
	validator protovalidate.Validator
	errors    Errors
}

// newChecks compiles the rules of every request now, so that no call waits for that.
func newChecks(methods []protoreflect.MethodDescriptor, shown Errors) (checks, error) {
	var requests []protoreflect.MessageDescriptor
	for _, method := range methods {
		requests = append(requests, method.Input())
	}
	validator, err := protovalidate.New(protovalidate.WithMessageDescriptors(requests...))
	if err != nil {
		return checks{}, fmt.Errorf("compile the field rules: %w", err)
	}
	return checks{validator, shown}, nil
}

func (c checks) validate(request any) error {
	message, ok := request.(proto.Message)
	if !ok {
		return fmt.Errorf("a request of type %T cannot be validated", request)
	}
	err := c.validator.Validate(message)
	invalid, ok := errors.AsType[*protovalidate.ValidationError](err)
	if !ok {
		return err
	}
	var problems []string
	for _, violation := range invalid.Violations[:min(len(invalid.Violations), maxViolations)] {
		problems = append(problems, protovalidate.FieldPathString(violation.Proto.GetField())+": "+inWords(violation))
	}
	return fault.New(connect.CodeInvalidArgument, "%s", strings.Join(problems, "; "))
}

func (c checks) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
		if err := c.validate(req.Any()); err != nil {
			return nil, c.errors.Public(ctx, err)
		}
		res, err := next(ctx, req)
		if err != nil {
			return nil, c.errors.Public(ctx, err)
		}
		noteCode(ctx, 0)
		return res, nil
	}
}

func (c checks) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		if err := next(ctx, checkedStream{conn, c}); err != nil {
			return c.errors.Public(ctx, err)
		}
		noteCode(ctx, 0)
		return nil
	}
}

func (checks) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}

type checkedStream struct {
	connect.StreamingHandlerConn
	checks checks
}

func (s checkedStream) Receive(message any) error {
	if err := s.StreamingHandlerConn.Receive(message); err != nil {
		return err
	}
	return s.checks.validate(message)
}
