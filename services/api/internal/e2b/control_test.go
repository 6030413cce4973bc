package e2b

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

func TestALateRefusalIsNotToBeTriedAgain(t *testing.T) {
	for _, c := range []struct {
		what   string
		took   time.Duration
		code   connect.Code
		status int
		header string
	}{
		{"a service that restarts", time.Second, connect.CodeUnavailable, 503, ""},
		{"a full queue", 0, connect.CodeResourceExhausted, 429, ""},
		{"a host that stays full", 30 * time.Second, connect.CodeResourceExhausted, 429, "false"},
		{"a template that is still being built", patience, connect.CodeUnavailable, 503, "false"},
	} {
		synctest.Test(t, func(t *testing.T) {
			reply := httptest.NewRecorder()
			route(func(http.ResponseWriter, *http.Request) error {
				time.Sleep(c.took)
				return fault.New(c.code, "%s", c.what)
			}).ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/e2b/sandboxes", nil))
			if header := reply.Header().Get("Should-Retry"); reply.Code != c.status || header != c.header {
				t.Errorf("%s: got %d with Should-Retry %q, want %d with %q", c.what, reply.Code, header, c.status, c.header)
			}
		})
	}
}
