package telemetry

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync/atomic"

	"connectrpc.com/connect"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const traceHeader = "Traceparent"

type tracing struct {
	tracer trace.Tracer
	ratio  float64
}

// active is nil while traces are off.
var active atomic.Pointer[tracing]

// TraceWith records, until stop is called, that share of the calls to a public port, and every trace that a peer carries here.
func TraceWith(tracer trace.Tracer, ratio float64) (stop func()) {
	active.Store(&tracing{tracer, ratio})
	return func() { active.Store(nil) }
}

// Trace is a place in a trace, for work that outlives the call which caused it. The zero Trace is none.
type Trace struct {
	parent trace.SpanContext
	// root is set until the first span of a new trace is made, which links to what its client sent.
	root   bool
	client trace.SpanContext
}

type traceKey struct{}

// TraceOf returns the place of ctx.
func TraceOf(ctx context.Context) Trace {
	if active.Load() == nil {
		return Trace{}
	}
	t, _ := ctx.Value(traceKey{}).(Trace)
	return t
}

// Recorded reports whether t is in a trace.
func (t Trace) Recorded() bool { return t.root || t.parent.IsValid() }

// Onto returns ctx with t as its place, unless t is none.
func (t Trace) Onto(ctx context.Context) context.Context {
	if !t.Recorded() {
		return ctx
	}
	return context.WithValue(ctx, traceKey{}, t)
}

// Root draws whether a client's call is traced. Its traceparent only becomes
// a link, so a client can neither force a trace nor write into another's.
func Root(ctx context.Context, header http.Header) context.Context {
	if on := active.Load(); on == nil || TraceOf(ctx).Recorded() || rand.Float64() >= on.ratio {
		return ctx
	}
	return Trace{root: true, client: sent(header)}.Onto(ctx)
}

// Continue joins the trace that another service has sent, if it has.
func Continue(ctx context.Context, header http.Header) context.Context {
	if active.Load() == nil {
		return ctx
	}
	if parent := sent(header); parent.IsSampled() {
		return Trace{parent: parent}.Onto(ctx)
	}
	return ctx
}

// sent leaves out tracestate, which is free text.
func sent(header http.Header) trace.SpanContext {
	value := header.Get(traceHeader)
	if value == "" {
		return trace.SpanContext{}
	}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{"traceparent": value}))
}

// Inject passes the trace of ctx on. The request must be to a service of the cell.
func Inject(ctx context.Context, header http.Header) {
	if t := TraceOf(ctx); t.parent.IsValid() {
		propagation.TraceContext{}.Inject(trace.ContextWithSpanContext(ctx, t.parent), propagation.HeaderCarrier(header))
	}
}

// Span is a step in a trace. The zero Span records nothing.
type Span struct{ recorded trace.Span }

// Start begins a span if ctx is in a trace.
func Start(ctx context.Context, name string) (context.Context, Span) {
	return start(ctx, name, trace.SpanKindInternal)
}

func start(ctx context.Context, name string, kind trace.SpanKind) (context.Context, Span) {
	on, t := active.Load(), TraceOf(ctx)
	if on == nil || !t.Recorded() {
		return ctx, Span{}
	}
	options := []trace.SpanStartOption{trace.WithSpanKind(kind)}
	if t.client.IsValid() {
		options = append(options, trace.WithLinks(trace.Link{SpanContext: t.client}))
	}
	_, span := on.tracer.Start(trace.ContextWithSpanContext(context.Background(), t.parent), name, options...)
	return Trace{parent: span.SpanContext()}.Onto(ctx), Span{span}
}

// Set adds the attribute glovebox.KEY: an id that Glovebox made, or a word from a list in the code.
func (s Span) Set(key, value string) {
	if s.recorded != nil {
		s.recorded.SetAttributes(attribute.String("glovebox."+key, value))
	}
}

// End ends the span. Later calls do nothing.
func (s Span) End() {
	if s.recorded != nil {
		s.recorded.End()
	}
}

func (s Span) endWith(code connect.Code) {
	if s.recorded == nil {
		return
	}
	s.Set("code", codeName(code))
	switch code {
	case connect.CodeUnknown, connect.CodeInternal, connect.CodeUnavailable, connect.CodeDataLoss, connect.CodeDeadlineExceeded:
		s.recorded.SetStatus(codes.Error, "")
	}
	s.End()
}
