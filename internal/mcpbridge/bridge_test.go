package mcpbridge

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// test/mcp has the real tool layer. These are the failures of what may stand between it and the bridge.
func TestACallIsSentAgainOnlyIfItCannotHaveBegun(t *testing.T) {
	const answer = `{"jsonrpc":"2.0","id":1,"result":{"content":[]}}`
	for name, c := range map[string]struct {
		serve func(w http.ResponseWriter, try int32)
		tries int32
		want  string
	}{
		"nothing listens": {nil, 0, "check GLOVEBOX_TOOLS_URL"},
		"it is restarting": {func(w http.ResponseWriter, try int32) {
			if try == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			_, _ = io.WriteString(w, answer)
		}, 2, answer},
		"a proxy fails": {func(w http.ResponseWriter, _ int32) { http.Error(w, "no upstream", http.StatusBadGateway) }, 1, "502: no upstream"},
		"it is redirected": {func(w http.ResponseWriter, _ int32) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(http.StatusTemporaryRedirect)
		}, 1, "answered 307"},
		"the stream is cut": {func(w http.ResponseWriter, _ int32) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, ":\n\ndata: "+answer[:20])
		}, 1, `\"code\":\"unavailable\"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var tries atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { c.serve(w, tries.Add(1)) }))
			defer server.Close()
			config := Config{URL: server.URL, Header: http.Header{}, Patience: time.Minute, Warn: func(string) {}}
			if c.serve == nil {
				server.Close()
				config.Patience = 0
			}
			var output output
			input := io.NopCloser(strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}}` + "\n"))
			err := Run(t.Context(), &mcp.IOTransport{Reader: input, Writer: &output}, config)
			if got := output.String(); err != nil || tries.Load() != c.tries || !strings.Contains(got, c.want) || strings.Count(got, "\n") != 1 {
				t.Errorf("after %d tries: %s, %v", tries.Load(), got, err)
			}
		})
	}
}

type output struct{ strings.Builder }

func (*output) Close() error { return nil }
