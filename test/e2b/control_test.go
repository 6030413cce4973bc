package e2b

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestBadCallsGetClearErrors(t *testing.T) {
	c, _ := begin(t)
	b := c.create(`{}`)
	for _, bad := range []struct {
		route, body string
		status      int
		phrase      string
	}{
		{"POST /sandboxes", `{`, 400, "JSON"},
		{"POST /sandboxes", `{"timeout": "soon"}`, 400, "timeout"},
		{"POST /sandboxes", `{"timeout": -1}`, 400, "negative"},
		{"POST /sandboxes", `{"timeout": 9999999}`, 400, "max_ttl"},
		{"POST /sandboxes", `{"memoryMB": 9999999}`, 400, "max_memory_mib"},
		{"POST /sandboxes", `{"templateID": "no\u0000such"}`, 404, "glovebox template build"},
		{"POST /sandboxes", `{"metadata": {"a": "` + strings.Repeat("x", 5<<20) + `"}}`, 413, "4 MiB"},
		{"POST /sandboxes", `{"network": {"denyOut": ["192.0.2.0/24"]}}`, 400, "match names"},
		{"POST /sandboxes", `{"network": {"allowOut": ["192.0.2.1"], "denyOut": ["0.0.0.0/0"]}}`, 400, "match names"},
		{"POST /sandboxes", `{"network": {"allowOut": ["https://shop.example/"]}}`, 400, "allowOut"},
		{"POST /sandboxes", `{"network": {"denyPorts": [22]}}`, 400, "denyPorts"},
		{"POST /sandboxes", `{"network": {"maskRequestHost": "a\r\nb"}}`, 400, "maskRequestHost"},
		{"POST /sandboxes", `{"network": {"rules": {"shop.example": [{}]}}}`, 501, "glovebox secret put"},
		{"POST /sandboxes", `{"network": {"egressProxy": {"address": "proxy.example:1080"}}}`, 501, "proxy"},
		{"POST /sandboxes", `{"volumeMounts": [{"name": "a", "path": "/a"}]}`, 501, "glovebox volume"},
		{"POST /sandboxes", `{"autoPause": true, "autoPauseMemory": false}`, 501, "memory"},
		{"POST " + b.path("/pause"), `{"memory": false}`, 501, "memory"},
		{"POST " + b.path("/connect"), `{"memoryMB": 4096}`, 501, "resizing"},
		{"POST " + b.path("/resume"), `{}`, 409, "running"},
		{"POST " + b.path("/timeout"), `{}`, 400, "required"},
		{"POST " + b.path("/fork"), `{"count": 65}`, 400, "count"},
		{"GET " + b.path("/metrics?start=now"), "", 400, "start"},
		{"GET /v2" + b.path("/logs"), "", 501, "glovebox audit"},
		{"GET /sandboxes/%ff%00", "", 404, "not found"},
		{"GET /v2/sandboxes?limit=0", "", 400, "limit"},
		{"GET /v2/sandboxes?state=asleep", "", 400, "state"},
		{"GET /v2/sandboxes?nextToken=x", "", 400, "nextToken"},
		{"GET /v2/sandboxes?metadata=a%3D%25ff", "", 400, "metadata"},
		{"POST /v3/templates", "{}", 501, "glovebox template build"},
		{"DELETE /templates/base", "", 501, "glovebox template"},
		{"GET /secrets", "", 501, "glovebox secret put"},
		{"GET /teams", "", 501, "glovebox tenant"},
		{"PATCH /anything", "", 501, "/openapi.yaml"},
	} {
		t.Run(bad.route, func(t *testing.T) { caller{c.Stack, t, c.key}.call(bad.route, bad.body).is(bad.status, bad.phrase) })
	}
	c.as("").call("GET /sandboxes", "").is(401, "E2B_API_KEY")
	c.get(b.ID, "/health", "E2b-Sandbox-Port", "65536").is(400, "port")
	c.get("nothing", "/health").is(502, "was not found")
	var live []box
	if c.call("GET /sandboxes", "").is(200).into(&live); len(live) != 1 {
		t.Errorf("%d sandboxes live after calls that were all refused", len(live))
	}
}

func TestRepeatedCreateMakesOneSandbox(t *testing.T) {
	c, _ := begin(t)
	var first, again box
	c.call("POST /v2/sandboxes", `{"newOption": 1}`, "Idempotency-Key", "once").is(201).into(&first)
	if c.call("POST /v2/sandboxes", `{}`, "Idempotency-Key", "once").is(201).into(&again); again != first {
		t.Errorf("got %v, then %v", first.ID, again.ID)
	}
	c.call("DELETE "+first.path(""), "").is(204)
}

func TestListPagesInBothOrders(t *testing.T) {
	c, _ := begin(t)
	var made []string
	for range 5 {
		made = append(made, c.create(`{"memoryMB": 64}`).ID)
	}
	for order, want := range map[string]string{"asc": "01 23 4 ", "desc": "43 21 0 "} {
		got := ""
		for token, more := "", true; more; more = token != "" {
			var page []box
			reply := c.call("GET /v2/sandboxes?limit=2&order="+order+"&nextToken="+token, "").is(200)
			reply.into(&page)
			for _, b := range page {
				got += b.ID
			}
			got, token = got+" ", reply.header.Get("X-Next-Token")
		}
		for i, id := range made {
			got = strings.ReplaceAll(got, id, fmt.Sprint(i))
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", order, got, want)
		}
	}
}

func shell(t *testing.T, tenant *stack.Tenant, b box, user, script string) string {
	t.Helper()
	run, err := tenant.Sandbox(b.ID).Exec(t.Context(), glovebox.Command{Args: []string{"sh", "-c", script}, User: user})
	stack.Check(t, err)
	return run.GetStdout() + run.GetStderr()
}

func TestCopiesKeepTheRootAndGetTheirOwnTokens(t *testing.T) {
	c, tenant := begin(t)
	source := c.create(`{"envVars": {"WORD": "kept"}}`)
	stack.Contains(t, shell(t, tenant, source, "root", `echo $WORD >/etc/note`)+shell(t, tenant, source, "", "pwd"), "/home/user")

	var forks []struct{ Sandbox box }
	c.call("POST "+source.path("/fork"), `{"count": 2}`).is(201).into(&forks)
	var snapshot struct{ SnapshotID string }
	c.call("POST "+source.path("/snapshots"), `{"name": "ready"}`).is(201).into(&snapshot)
	for _, b := range []box{forks[0].Sandbox, forks[1].Sandbox, c.create(`{"templateID": "ready"}`), c.create(`{"templateID": "` + snapshot.SnapshotID + `"}`)} {
		stack.Contains(t, shell(t, tenant, b, "", "cat /etc/note; pwd"), "kept\n/home/user")
		c.health(b).is(204)
		c.health(box{ID: b.ID, Access: source.Access}).is(401)
	}

	// A name is one key's own, so that no other can plant a snapshot under it.
	c.as(tenant.NewKey(t, "admin").GetKey()).call("POST /sandboxes", `{"templateID": "ready"}`).is(404)
	c.call("GET /snapshots?name=ready", "").is(200, snapshot.SnapshotID)
	c.call("DELETE /templates/ready", "").is(204)
	c.call("DELETE /templates/"+snapshot.SnapshotID, "").is(404)
}

func TestTimeoutPausesAndTrafficResumes(t *testing.T) {
	c, tenant := begin(t)
	b := c.create(`{"autoPause": true, "autoResume": {"enabled": true}, "network": {"allowPublicTraffic": true, "maskRequestHost": "app.example:${PORT}"}}`)
	_, err := tenant.Sandbox(b.ID).Background(t.Context(), glovebox.Command{Args: []string{"python3", "-c", `
import http.server
class Echo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(bytes(self.headers))
http.server.HTTPServer(("127.0.0.1", 8000), Echo).serve_forever()`}}, glovebox.BackgroundOptions{})
	stack.Check(t, err)
	visit := func(port string, headers ...string) answer {
		return c.get("", "/", append(headers, "Host", port+"-"+b.ID+"."+b.Domain)...)
	}
	until := func(status int, try func() answer) {
		t.Helper()
		stack.Eventually(t, func() error {
			if got := try(); got.status != status {
				return fmt.Errorf("got %d %s", got.status, got.body)
			}
			return nil
		})
	}
	until(200, func() answer { return visit("8000", "X-Access-Token", b.Access) })
	visit("8001", "X-Access-Token", b.Access).is(502, "port is not open")

	c.call("POST "+b.path("/timeout"), `{"timeout": 0}`).is(204)
	until(502, func() answer { return c.health(b) })
	visit("8000").is(403, "no port is public")
	c.call("GET "+b.path(""), "").is(200, `"state":"paused"`, `"onTimeout":"pause"`)
	seen := visit("8000", "E2b-Traffic-Access-Token", b.Traffic, "X-Access-Token", b.Access).is(200, "Host: app.example:8000")
	misplaced := visit("8000", "E2b-Traffic-Access-Token", b.Traffic, "X-Access-Token", b.Traffic, "Cookie", "glovebox-console-7070=gbx; own=1").is(200, "Cookie: own=1")
	if both := seen.body + misplaced.body; strings.Contains(both, "gbx") {
		t.Errorf("the sandbox saw a token:\n%s", both)
	}
	c.health(b).is(204)

	stack.Eventually(t, func() error {
		var metrics []struct{ MemUsed, MemTotal, DiskTotal int }
		c.call("GET "+b.path("/metrics"), "").is(200).into(&metrics)
		if n := len(metrics); n == 0 || metrics[n-1].MemUsed == 0 || metrics[n-1].MemTotal != 512<<20 {
			return fmt.Errorf("the metrics are %v", metrics)
		}
		return nil
	})
	c.get(b.ID, "/metrics", "X-Access-Token", b.Access).is(200, `"mem_total_mib":512`, `"cpu_count":1`)
	c.call("GET "+b.path("/metrics?end=1"), "").is(200, "[]")
	c.call("GET /sandboxes/metrics?sandbox_ids=gone,"+b.ID, "").is(200, b.ID)
}

func TestCreateWaitsAtTheGate(t *testing.T) {
	c, tenant := begin(t)
	_, err := tenant.PutPolicy(t.Context(), "e2b", "risk: [deploy]")
	stack.Check(t, err)
	update(t, c.Client, tenant.Name, &gloveboxv1.TenantSettings{TwoPerson: new(false)})
	for _, status := range []int{http.StatusCreated, http.StatusForbidden} {
		replied := make(chan answer, 1)
		go func() {
			defer close(replied)
			replied <- c.call("POST /sandboxes", `{}`)
		}()
		var pending []*glovebox.Approval
		stack.Eventually(t, func() error {
			if pending = stack.All(t, tenant.ListApprovals(t.Context(), glovebox.ApprovalFilter{State: "pending"})); len(pending) != 1 {
				return fmt.Errorf("%d approvals are pending", len(pending))
			}
			return nil
		})
		c.call("GET /sandboxes/"+pending[0].SandboxId, "").is(403, "glovebox approval approve "+pending[0].Id)
		if status == http.StatusForbidden {
			_, err = tenant.Approvals.Deny(t.Context(), &gloveboxv1.DenyRequest{Id: pending[0].Id})
			stack.Check(t, err)
			(<-replied).is(status, "denied")
			continue
		}
		_, err = tenant.Approvals.Approve(t.Context(), &gloveboxv1.ApproveRequest{Id: pending[0].Id})
		stack.Check(t, err)
		var b box
		(<-replied).is(status).into(&b)
		c.health(b).is(204)
	}
}

func TestEnvPrintsThreeVariables(t *testing.T) {
	t.Parallel()
	s := stack.Shared(t)
	tenant := s.NewTenant(t) // No host has its default isolation, so none begins to build a template.
	env := func(args ...string) string {
		cmd := s.Command(t, append([]string{"e2b", "env"}, args...)...)
		cmd.Env = append(cmd.Env, "GLOVEBOX_KEY="+tenant.Key)
		return stack.Run(t, cmd).Stdout
	}
	var values map[string]string
	stack.Check(t, json.Unmarshal([]byte(env("--json")), &values))
	want := fmt.Sprintf("E2B_API_URL=%s/e2b\nE2B_SANDBOX_URL=%s\nE2B_API_KEY=%s\n", s.URL, s.PreviewURL, e2bKey(tenant.Key))
	if got := env(); got != want || len(values) != 3 {
		t.Errorf("got\n%sand %v; want\n%s", got, values, want)
	}
	for name, value := range values {
		stack.Contains(t, want, name+"="+value+"\n")
	}
}
