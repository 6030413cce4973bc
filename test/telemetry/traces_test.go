package telemetry

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const (
	clientTrace  = "0af7651916cd43dd8448eb211c80319c"
	sandboxTrace = "4bf92f3577b34da6a3ce929d0e0e4736"
	// private is in the commands, paths, bodies and trace states of these tests.
	private = "private-words"
	shopURL = "https://" + shopHost + "/" + private
)

func traceparent(traceID string) string { return "00-" + traceID + "-b7ad6b7169203331-01" }

var buyingPack = `name: buy
version: 1.0.0
family: shop
description: Posts an order.
risk: billing
trust: code
input: {type: object, properties: {url: {type: string}}}
output: {type: object}
target: {argument: url, hosts: [` + shopHost + `]}
run: {command: [sh, /inputs/pack/main.sh]}
`

func (w *world) toolCallIsOneTrace(t *testing.T) {
	script := fmt.Sprintf("curl -fsS -d %s %s && curl -fsS -H 'traceparent: %s' %[2]s && ! env | grep -i traceparent && echo {}", private, shopURL, traceparent(sandboxTrace))
	stack.AddPack(t, w.admin.Tools, buyingPack, "main.sh", script)
	stack.ApprovePack(t, w.admin.Tools, "buy", &glovebox.Terms{TokenScope: "shop"})
	w.putRules(t, "permit: [{name: buying, kind: call, packs: [buy], risks: [billing]}, {name: requests, scope: shop}]")
	defer w.putRules(t, "permit: []")

	reply := send(t, http.DefaultClient, http.MethodPost, w.ToolsURL+"/mcp",
		`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "buy", "arguments": {"url": "`+shopURL+`"}}}`,
		"Authorization", "Bearer "+w.admin.Key, "Content-Type", "application/json", "Accept", "application/json, text/event-stream",
		"Traceparent", traceparent(clientTrace), "Tracestate", "vendor="+private)
	if !strings.HasPrefix(reply, "200 ") || strings.Contains(reply, "isError") {
		t.Fatal(reply)
	}
	w.collector.trace(t, linkedTo(clientTrace), "tools mcp", "tools call pack", "api BeginCall", "gate Ask", "api calls Place", "scheduler Place",
		"api run", "hostagent StartRun", "hostagent start sandbox", "egress calls GetPermit", "api LeaseSecret", "egress request allowed", "gate Settle", "api EndCall")

	w.mu.Lock()
	defer w.mu.Unlock()
	if want := []string{"", traceparent(sandboxTrace)}; !slices.Equal(w.arrived, want) {
		t.Errorf("the upstream got the trace headers %q, want only the program's own", w.arrived)
	}
	// Once as a link, and never as a span's own trace.
	for id, want := range map[string]int{clientTrace: 1, sandboxTrace: 0} {
		raw, _ := hex.DecodeString(id)
		if got := strings.Count(w.collector.everything(), string(raw)); got != want {
			t.Errorf("the collector got the trace %s %d times, want %d", id, got, want)
		}
	}
}

func (w *world) putRules(t *testing.T, rules string) {
	t.Helper()
	_, err := w.admin.Rules.PutRules(t.Context(), &v1.PutRulesRequest{Rules: rules})
	check(t, err)
}

func (w *world) runsHaveTheirOwnConnections(t *testing.T) {
	box, err := w.admin.CreateSandbox(t.Context(), glovebox.SandboxOptions{Isolation: "process", Policy: shopPolicy})
	check(t, err)
	w.metrics.await(t, "/metrics", `glovebox_sandboxes{service="hostagent"} 1`)
	curl := func(args ...string) string {
		run, err := box.Exec(t.Context(), glovebox.Command{Args: append([]string{"curl", "-s"}, args...)})
		check(t, err)
		return run.Id
	}
	allowed, many, denied := curl(shopURL), curl(shopURL+"?[1-150]"), curl("https://"+private+".example")
	_, err = box.Kill(t.Context())
	check(t, err)

	// Egress sends its spans in order, so those of the earlier runs have come by then.
	w.collector.trace(t, ofRun(denied), "egress request denied")
	count := func(steps []string, step string) int {
		return len(slices.DeleteFunc(steps, func(other string) bool { return other != step }))
	}
	if got := count(w.collector.trace(t, ofRun(many), "egress request allowed"), "egress request allowed"); got > 100 {
		t.Errorf("a sandbox added %d spans to a trace", got)
	}
	if steps := w.collector.trace(t, ofRun(allowed), "egress request allowed"); count(steps, "egress request allowed") != 1 {
		t.Errorf("the first run has the requests of later ones")
	}
	w.metrics.await(t, "/metrics", `glovebox_sandboxes{service="hostagent"} 0`,
		`glovebox_egress_decisions_total{decision="denied",service="egress"} 1`, `glovebox_egress_decisions_total{decision="allowed",service="egress"} 15[1-3]`)
}

func (w *world) approvedRunStaysInItsTrace(t *testing.T) {
	run, err := w.admin.Runs.CreateRun(t.Context(), &v1.CreateRunRequest{
		Isolation: "process", Policy: shopPolicy + "risk: [billing]", Command: []string{"sleep", "60"}, Timeout: durationpb.New(time.Second / 10),
	})
	check(t, err)
	w.metrics.await(t, "/metrics", `glovebox_approvals_pending{service="gate"} 1`, `glovebox_approvals_age_seconds{service="gate"} .*[1-9].*`)
	_, err = w.admin.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: run.ApprovalId})
	check(t, err)
	w.collector.trace(t, ofRun(run.Id), "api CreateRun", "gate Ask", "scheduler Place", "hostagent StartRun")
	w.metrics.await(t, "/metrics", `glovebox_approvals_pending{service="gate"} 0`, `glovebox_runs_total{ending="timeout",service="api"} 1`,
		`glovebox_sandbox_start_seconds_count{isolation="process",service="hostagent",start="(warm|cold)"} [1-9]\d*`)
}

func (w *world) nothingOfATenantIsExported(t *testing.T) {
	for what, text := range map[string]string{"spans": w.collector.everything(), "metrics": w.metrics.get(t, "/metrics")} {
		for _, word := range []string{tenantName, shopHost, shopSecret, w.admin.Key, private, "curl", "main.sh"} {
			if strings.Contains(text, word) {
				t.Errorf("the %s hold %q", what, word)
			}
		}
	}
}
