package telemetry

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// collector receives OTLP over HTTP, and keeps all of it.
type collector struct {
	url string

	mu    sync.Mutex
	raw   []byte
	spans []span
}

type span struct {
	*tracepb.Span
	service string
}

func newCollector(t *testing.T) *collector {
	c, mux := new(collector), http.NewServeMux()
	mux.HandleFunc("POST /v1/traces", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The instance is stopping.
		}
		var batch tracepb.TracesData
		if err := proto.Unmarshal(body, &batch); err != nil || r.Header.Get("Content-Type") != "application/x-protobuf" {
			t.Errorf("a request is not OTLP: %v, %v", r.Header, err)
		}
		c.add(body, &batch)
		w.Header().Set("Content-Type", "application/x-protobuf")
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func (c *collector) add(body []byte, batch *tracepb.TracesData) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.raw = append(c.raw, body...)
	for _, process := range batch.ResourceSpans {
		var service string
		for _, attribute := range process.Resource.Attributes {
			if attribute.Key == "service.name" {
				service = strings.TrimPrefix(attribute.Value.GetStringValue(), "glovebox-")
			}
		}
		for _, scope := range process.ScopeSpans {
			for _, one := range scope.Spans {
				c.spans = append(c.spans, span{one, service})
			}
		}
	}
}

// String is the service, the method or step, and the decision if there is one.
func (s span) String() string {
	_, method, isCall := strings.Cut(s.Name, "/")
	switch {
	case s.Kind == tracepb.Span_SPAN_KIND_CLIENT:
		return s.service + " calls " + method
	case isCall:
		return s.service + " " + method
	}
	return strings.TrimSpace(s.service + " " + s.Name + " " + s.attribute("decision"))
}

func (s span) attribute(key string) string {
	for _, attribute := range s.Attributes {
		if attribute.Key == "glovebox."+key {
			return attribute.Value.GetStringValue()
		}
	}
	return ""
}

func ofRun(id string) func(span) bool {
	return func(s span) bool { return s.attribute("run.id") == id }
}

func linkedTo(traceID string) func(span) bool {
	return func(s span) bool { return len(s.Links) == 1 && hex.EncodeToString(s.Links[0].TraceId) == traceID }
}

// trace waits until the trace of the marked span is one tree that has all of the steps, and returns all that it has.
func (c *collector) trace(t *testing.T, marked func(span) bool, steps ...string) (found []string) {
	t.Helper()
	stack.Eventually(t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		mark := slices.IndexFunc(c.spans, marked)
		if mark < 0 {
			return fmt.Errorf("the span is not among %v", c.spans)
		}
		members := slices.DeleteFunc(slices.Clone(c.spans), func(s span) bool { return !bytes.Equal(s.TraceId, c.spans[mark].TraceId) })
		var tops []span
		found = nil
		for _, s := range members {
			found = append(found, s.String())
			if !slices.ContainsFunc(members, func(parent span) bool { return bytes.Equal(parent.SpanId, s.ParentSpanId) }) {
				tops = append(tops, s)
			}
		}
		if len(tops) != 1 || len(tops[0].ParentSpanId) > 0 {
			return fmt.Errorf("the spans without a parent are %v, of %q", tops, found)
		}
		for _, step := range steps {
			if !slices.Contains(found, step) {
				return fmt.Errorf("%q is not in %q", step, found)
			}
		}
		return nil
	})
	return found
}

func (c *collector) everything() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.raw)
}
