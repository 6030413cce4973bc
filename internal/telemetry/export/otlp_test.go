package export

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

var sampled = http.Header{"Traceparent": {"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}}

// call does what a public port and a client of another service do, and reports whether the trace went on.
func call(t *testing.T, sent http.Header) bool {
	ctx, call := telemetry.BeginCall(telemetry.Root(t.Context(), sampled), "test")
	defer call.End(0)
	ctx, span := telemetry.Start(ctx, "step")
	defer span.End()
	span.Set("key", "value")
	clear(sent)
	telemetry.Inject(ctx, sent)
	return len(sent) > 0
}

func TestAClientCannotForceATrace(t *testing.T) {
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer collector.Close()
	for ratio, want := range map[float64][2]int{0: {0, 0}, 0.25: {300, 700}, 1: {2000, 2000}} {
		stop, traced := Traces(t.Context(), collector.URL, ratio, "api", "test"), 0
		for range 2000 {
			if call(t, http.Header{}) {
				traced++
			}
		}
		stop()
		if traced < want[0] || traced > want[1] {
			t.Errorf("at ratio %v, %d of 2000 calls were traced", ratio, traced)
		}
	}
}

func TestACallThatIsNotTracedAllocatesNothingForIt(t *testing.T) {
	sent := http.Header{}
	expectNone := func(when string) {
		if allocations := testing.AllocsPerRun(1000, func() { call(t, sent) }); allocations > 0 {
			t.Errorf("%s, a call makes %v allocations", when, allocations)
		}
	}
	expectNone("with traces off")
	collector := httptest.NewServer(http.NotFoundHandler())
	defer collector.Close()
	defer Traces(t.Context(), collector.URL, 0, "api", "test")()
	expectNone("at ratio 0")
}

func TestASilentCollectorHoldsUpNoCallAndNoStop(t *testing.T) {
	asked, over := make(chan struct{}, 100), make(chan struct{})
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		asked <- struct{}{}
		<-over
	}))
	defer collector.Close()
	defer close(over)
	stop := Traces(t.Context(), collector.URL, 1, "api", "test")
	call(t, http.Header{})
	<-asked
	for range 2 * maxQueue {
		call(t, http.Header{})
	}
	// Calls that waited for room in the queue would have waited out a request for each 512 spans.
	if len(asked) >= maxQueue/512 {
		t.Errorf("the calls ended only after %d requests had timed out", len(asked))
	}
	stop()
}

func TestTracesURL(t *testing.T) {
	for endpoint, want := range map[string]string{
		"http://127.0.0.1:4318":               "http://127.0.0.1:4318/v1/traces",
		"https://traces.example/otlp/":        "https://traces.example/otlp/v1/traces",
		"https://traces.example/v1/traces":    "https://traces.example/v1/traces",
		"traces.example:4318":                 "",
		"grpc://traces.example:4317":          "",
		"https://user:secret@traces.example/": "",
		"https://traces.example/?key=secret":  "",
	} {
		if got, err := TracesURL(endpoint); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q and %v, want %q", endpoint, got, err, want)
		}
	}
}
