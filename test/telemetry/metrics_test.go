package telemetry

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func (w *world) callsAreCounted(t *testing.T) {
	key, agent := "Bearer "+w.admin.Key, "Bearer "+w.admin.NewKey(t, "agent").GetKey()
	const list = "/glovebox.v1.WebhookService/ListWebhooks"
	for _, call := range [][4]string{
		{http.MethodPost, list, "{}", key},
		{http.MethodGet, "/v1/webhooks", "", key},
		{http.MethodPost, list, "{}", "Bearer " + private},
		{http.MethodPost, list, "{}", agent},
		{http.MethodGet, "/v1/webhooks", "", agent},
		{http.MethodPost, list, "{", key},
		{http.MethodGet, "/v1/artifacts/" + private + "/content", "", key},
		{http.MethodPost, "/glovebox.v1.WebhookService/" + private, "{}", ""},
		{http.MethodGet, "/v1/" + private, "", ""},
	} {
		send(t, http.DefaultClient, call[0], w.URL+call[1], call[2], "Authorization", call[3], "Content-Type", "application/json")
	}
	calls := func(procedure, code string, count int) string {
		return fmt.Sprintf(`glovebox_calls_total{code=%q,procedure=%q,service="api"} %d`, code, strings.TrimPrefix(procedure, "/"), count)
	}
	w.metrics.await(t, "/metrics", calls(list, "ok", 2), calls(list, "unauthenticated", 1), calls(list, "permission_denied", 2), calls(list, "invalid_argument", 1),
		calls("glovebox.v1.ArtifactService/ReadArtifact", "not_found", 1), calls("unknown", "unauthenticated", 2),
		`glovebox_call_duration_seconds_count{procedure="`+list[1:]+`",service="api"} 6`)
}

func (w *world) profiles(t *testing.T) {
	stack.Contains(t, w.metrics.get(t, "/gate/debug/pprof/goroutine?debug=1"), "200 goroutine profile", "services/gate")
	stack.Contains(t, w.metrics.get(t, "/debug/pprof/goroutine?debug=1"), "200 goroutine profile", "supervisor")
	for _, path := range []string{"/metrics", "/debug/pprof/"} {
		stack.Contains(t, send(t, http.DefaultClient, http.MethodGet, w.URL+path, ""), "404 ")
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	t.Parallel()
	program := stack.Prepare(t)
	for args, want := range map[string]string{
		"up --check --pprof":                             "--pprof needs --metrics-listen",
		"serve gate --check --trace-ratio=NaN":           "--trace-ratio must be from 0 to 1",
		"serve tools --otlp-endpoint=traces.example:431": "--otlp-endpoint: it must be a URL",
		"serve scheduler --metrics-listen=9581":          "--metrics-listen: ",
	} {
		stack.Contains(t, program.CLI(t, strings.Fields(args)...).Stderr, want)
	}
}
