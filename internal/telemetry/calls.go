package telemetry

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
)

var (
	callsEnded = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: prefix + "calls_total", Help: "Calls that this service has answered.",
	}, []string{"procedure", "code"})
	callSeconds = NewTimer("call_duration_seconds", "Time from a call's arrival to its end. That of a run includes its command.", "procedure")
)

// Call is one that the service is answering.
type Call struct {
	procedure string
	began     time.Time
	span      Span
}

// BeginCall times a call, whose procedure must be one that the service has. Its context is [Root]'s or [Continue]'s.
func BeginCall(ctx context.Context, procedure string) (context.Context, Call) {
	call := Call{procedure: strings.TrimPrefix(procedure, "/"), began: time.Now()}
	ctx, call.span = start(ctx, call.procedure, trace.SpanKindServer)
	return ctx, call
}

// End counts the call. Its code is 0 if it succeeded.
func (c Call) End(code connect.Code) {
	callsEnded.WithLabelValues(c.procedure, codeName(code)).Inc()
	callSeconds.WithLabelValues(c.procedure).Observe(time.Since(c.began).Seconds())
	c.span.endWith(code)
}

// CodeOf is the code that a caller gets for err, and 0 for none.
func CodeOf(err error) connect.Code {
	known, isKnown := errors.AsType[*connect.Error](err)
	switch {
	case err == nil:
		return 0
	case isKnown:
		return known.Code()
	case errors.Is(err, context.Canceled):
		return connect.CodeCanceled
	case errors.Is(err, context.DeadlineExceeded):
		return connect.CodeDeadlineExceeded
	}
	return connect.CodeUnknown
}

func codeName(code connect.Code) string {
	switch {
	case code == 0:
		return "ok"
	case code > connect.CodeUnauthenticated: // A peer may send any number.
		return connect.CodeUnknown.String()
	}
	return code.String()
}

// Peers is the interceptor of calls between services. It counts those that are answered,
// and carries a trace on. It begins none, so the services' own chatter is never traced.
type Peers struct{}

// WrapUnary implements [connect.Interceptor].
func (Peers) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
		if req.Spec().IsClient {
			ctx, span := start(ctx, strings.TrimPrefix(req.Spec().Procedure, "/"), trace.SpanKindClient)
			Inject(ctx, req.Header())
			res, err := next(ctx, req)
			span.endWith(CodeOf(err))
			return res, err
		}
		ctx, call := BeginCall(Continue(ctx, req.Header()), req.Spec().Procedure)
		res, err := next(ctx, req)
		call.End(CodeOf(err))
		return res, err
	}
}

// WrapStreamingHandler implements [connect.Interceptor].
func (Peers) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		ctx, call := BeginCall(Continue(ctx, conn.RequestHeader()), conn.Spec().Procedure)
		err := next(ctx, conn)
		call.End(CodeOf(err))
		return err
	}
}

// WrapStreamingClient implements [connect.Interceptor].
func (Peers) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return func(ctx context.Context, spec connect.Spec) connect.StreamingClientConn {
		ctx, span := start(ctx, strings.TrimPrefix(spec.Procedure, "/"), trace.SpanKindClient)
		conn := next(ctx, spec)
		if span.recorded == nil {
			return conn
		}
		Inject(ctx, conn.RequestHeader())
		return tracedStream{conn, span}
	}
}

// tracedStream ends its span at the first failure, or when it is closed.
type tracedStream struct {
	connect.StreamingClientConn
	span Span
}

func (s tracedStream) Receive(message any) error {
	err := s.StreamingClientConn.Receive(message)
	if err != nil && !errors.Is(err, io.EOF) {
		s.span.endWith(CodeOf(err))
	}
	return err
}

func (s tracedStream) CloseResponse() error {
	s.span.endWith(0)
	return s.StreamingClientConn.CloseResponse()
}
