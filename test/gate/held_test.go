package gate

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestHeldRequests(t *testing.T) {
	inOneInstance(t, map[string]func(*world){
		"the approver sees all but secrets": approverSees,
		"the history has the latest":        latestAttempts,
		"who may approve":                   whoMayApprove,
		"a denial holds for repeats":        denialHolds,
		"a retry joins":                     retryJoins,
		"a retry cannot change the header":  headerIsApproved,
		"large bodies":                      largeBodies,
		"clocks stop":                       clocksStop,
		"a changed policy cuts":             changedPolicy,
		"a stop denies":                     stopDenies,
		"a flood is capped":                 floodIsCapped,
		"pii reads are held and label":      piiReads,
		"standing rules":                    standingRules,
		"git":                               gitPush,
		"websocket":                         webSocket,
	})
}

const charge = shop + "/charge -d amount=5"

func approverSees(w *world) {
	t := w.t
	w.store("billing", "query:key", "body:key")
	b := w.box("egress: {allow: [{host: api.shop.example, token_scope: shop, token_env: TOKEN}]}")
	token := strings.TrimSpace(b.sh("echo $TOKEN"))
	b.curl(shop + "/prices").is(200)
	const request = `"` + shop + `/charge?key=$TOKEN" -H "Authorization: Bearer $TOKEN" -H 'X-Api-Key: own-secret' -H 'X-Note: hello' -d "key=$TOKEN&note=$(printf '\033[2J\377')"`
	sent := b.send(request)
	a := w.pending()
	stack.Equal(t, "summary", a.Summary, "POST https://api.shop.example/charge?key=gbxt_[shop]")
	stack.Equal(t, "who and why", fmt.Sprint(a.Owner, a.Risks, a.Reason, a.TaskId, a.SandboxId), fmt.Sprint("developer", []string{"billing"}, "secret shop has risk billing", b.Created.TaskId, b.ID))
	stack.Equal(t, "body", a.Request.Body, "key=gbxt_[shop]"+strings.Repeat("*", len(token)-len("gbxt_[shop]"))+"&note=\x1b[2J\uFFFD")
	shown := a.String()
	stack.Contains(t, shown, "hello", "[redacted, 10 bytes]", "echo $TOKEN", "GET api.shop.example:443/prices")
	for _, hidden := range []string{secret, token} {
		if strings.Contains(shown, hidden) || strings.Contains(a.Request.String(), "own-secret") {
			t.Errorf("a secret shows in %s", shown)
		}
	}
	stack.Equal(t, "arrivals before the approval", len(w.arrived()), 1)
	w.approve(a.Id)
	sent().is(200, "reply 2").replayed(false)
	got := w.arrived()[1]
	stack.Equal(t, "what arrived", fmt.Sprint(got.URL, got.Header["Authorization"], got.Header["X-Api-Key"], got.body),
		"/charge?key="+secret+" [Bearer "+secret+"] [own-secret]key="+secret+"&note=\x1b[2J\xff")
	w.awaitOutcome(a.Id, "answered")
	// Another sandbox has another token, and makes the same write.
	w.beside(b).curl(request).is(200, "reply 2").replayed(true)
}

func latestAttempts(w *world) {
	b := w.box(charging)
	denied := func(a *v1.Approval) (paths []string) {
		for _, step := range a.History.Steps {
			if _, path, found := strings.Cut(step.Summary, "GET other.example:443/"); found && step.Kind == "egress" {
				paths = append(paths, path)
			}
		}
		return paths
	}
	b.sh("curl -s 'https://other.example/[1-15]'")
	b.sh("curl -s 'https://other.example/[16-30]'")
	sent := b.send("https://other.example/31 --next " + charge)
	id := w.pending().Id
	const want = "[12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31]"
	stack.Equal(w.t, "while the sandbox lives", fmt.Sprint(denied(w.approval(id))), want)
	w.deny(id, "")
	sent()
	_, err := b.Kill(w.t.Context())
	check(w.t, err)
	// The denied write is the last now.
	stack.Equal(w.t, "once it has ended", fmt.Sprint(denied(w.approval(id))), strings.Replace(want, "12 ", "", 1))
}

func whoMayApprove(w *world) {
	t := w.t
	sent := w.box(charging).send(charge)
	id := w.pending().Id
	approveAs := func(client *glovebox.Client) error {
		_, err := client.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: id})
		return err
	}
	for _, client := range []*glovebox.Client{w.runner, w.key("runner", "other"), w.key("auditor", "other"), w.key("agent", "other")} {
		stack.Refused(t, approveAs(client), connect.CodePermissionDenied, "role")
	}
	for _, role := range []string{"admin", "approver"} {
		stack.Refused(t, approveAs(w.key(role, "developer")), connect.CodePermissionDenied, "two-person")
	}
	made, err := w.key("admin", "developer").CreateKey(t.Context(), &v1.CreateKeyRequest{Role: "approver"})
	check(t, err)
	stack.Refused(t, approveAs(w.stack.ClientFor(t, made.GetKey())), connect.CodePermissionDenied, "two-person")
	stack.Refused(t, approveAs(w.stack.Client), connect.CodeNotFound, id)

	stranger := w.key("runner", "other")
	_, err = stranger.GetApproval(t.Context(), id)
	stack.Refused(t, err, connect.CodeNotFound, id)
	stack.Equal(t, "approvals that another runner lists", len(stack.All(t, stranger.ListApprovals(t.Context(), glovebox.ApprovalFilter{}))), 0)
	stack.Equal(t, "approvals that the asker lists", len(stack.All(t, w.runner.ListApprovals(t.Context(), glovebox.ApprovalFilter{}))), 1)
	_, err = w.runner.Rules.PutRules(t.Context(), &v1.PutRulesRequest{Rules: permitAll})
	stack.Refused(t, err, connect.CodePermissionDenied, "admin")

	stack.Equal(t, "arrivals", len(w.arrived()), 0)
	check(t, approveAs(w.key("approver", "other")))
	sent().is(200)

	// An admin does not stop being the asker by using another's task.
	for how, act := range map[string]func(box) error{
		"a command": func(b box) error {
			_, err := w.Sandbox(b.ID).Exec(t.Context(), glovebox.Command{Args: []string{"true"}})
			return err
		},
		"a file": func(b box) error {
			_, err := w.Sandbox(b.ID).WriteFile(t.Context(), "a", strings.NewReader(""), 0)
			return err
		},
		"a sandbox": func(b box) error { w.boxOf(w.Client, glovebox.SandboxOptions{TaskID: b.Created.TaskId}); return nil },
	} {
		b := w.box(charging)
		check(t, act(b))
		sent = b.send(charge)
		a := w.pending()
		id = a.Id
		stack.Equal(t, "who else asks after "+how, fmt.Sprint(a.CoAskers), "[admin]")
		stack.Refused(t, approveAs(w.Client), connect.CodePermissionDenied, "two-person")
		w.deny(id, "")
		sent().is(403)
	}
}

func denialHolds(w *world) {
	b := w.box(charging)
	sent := b.send(charge)
	id := w.pending().Id
	w.deny(id, "too much")
	for _, got := range []reply{sent(), b.curl(charge)} {
		got.is(403, "too much")
		stack.Equal(w.t, "the approval named", got.get("Glovebox-Approval"), id)
		stack.Contains(w.t, got.get("Glovebox-Denied")+fmt.Sprint(got.run.Denials), id)
	}
	stack.Equal(w.t, "approvals", len(w.approvals("")), 1)
	stack.Equal(w.t, "arrivals", len(w.arrived()), 0)
}

// abandon sends a request until its approval is pending, and then hangs up.
func (w *world) abandon(b box, arguments string) *v1.Approval {
	w.t.Helper()
	process, err := b.Start(w.t.Context(), glovebox.Command{Args: []string{"sh", "-c", "exec curl -s " + arguments}})
	check(w.t, err)
	a := w.pending()
	check(w.t, process.Signal(w.t.Context(), "KILL"))
	_, err = process.Wait()
	check(w.t, err)
	stack.Eventually(w.t, func() error {
		if history := w.approval(a.Id).History.String(); strings.Count(history, "hung up") == 0 {
			return fmt.Errorf("egress has not noticed: %s", history)
		}
		return nil
	})
	return a
}

func retryJoins(w *world) {
	for i, protocol := range []string{" --http1.1", " --http2"} {
		b := w.box(charging)
		id := w.abandon(b, charge+protocol).Id
		b.curl(charge + protocol + " --max-time 0.3").is(0)
		b.sh("sleep 0.3")
		stack.Equal(w.t, "the approval after a retry", w.pending().Id, id)
		w.approve(id)
		b.sh("sleep 0.3")
		stack.Equal(w.t, "arrivals while no program waits", len(w.arrived()), i)
		w.beside(b).curl(charge + protocol).is(200).replayed(false)
		stack.Equal(w.t, "arrivals", len(w.arrived()), i+1)
	}
}

func headerIsApproved(w *world) {
	b := w.box(charging)
	w.approve(w.abandon(b, charge+" -H 'X-Account: small' -H 'X-Dry-Run: yes'").Id)
	overridden := b.send(charge + " -H 'X-HTTP-Method-Override: DELETE'")
	other := w.pending()
	stack.Contains(w.t, other.Summary, "POST (as DELETE)")
	w.deny(other.Id, "")
	overridden().is(403)
	b.curl(charge + " --http1.1 -H 'X-Account: large' -H 'X-Extra: 1' -H 'Connection: X-Dry-Run'").is(200)
	header := w.arrived()[0].Header
	stack.Equal(w.t, "the header that arrived", fmt.Sprint(header["X-Account"], header["X-Dry-Run"], header["X-Extra"]), "[small] [yes] []")
}

func largeBodies(w *world) {
	t := w.t
	b := w.box(charging)
	sum := b.sh("head -c 64M /dev/urandom > most; sha256sum < most | head -c 64")
	sent := b.send("-T most " + shop + "/upload")
	a := w.pending()
	stack.Equal(t, "the body shown", fmt.Sprint(a.Request.BodySize, a.Request.BodyTruncated, a.Request.BodySha256), fmt.Sprint(64<<20, true, sum))
	whole := sha256.New()
	check(t, w.ReadApprovalBody(t.Context(), a, whole))
	stack.Equal(t, "the body read", fmt.Sprintf("%x", whole.Sum(nil)), sum)
	w.approve(a.Id)
	sent().is(200)
	stack.Equal(t, "the body that arrived", fmt.Sprintf("%x", sha256.Sum256([]byte(w.bodies()))), sum)

	w.putRules(permitAll)
	b.sh("echo >> most")
	for _, how := range []string{"-T most", "--http1.1 -T - < most", "--http1.1 -H Expect: -T most"} {
		b.curl(shop+"/upload "+how).is(413, "64 MiB")
	}
	stack.Equal(t, "arrivals", len(w.arrived()), 1)
}

func clocksStop(w *world) {
	const limit = 4 * time.Second
	b := w.boxOf(w.runner, glovebox.SandboxOptions{Policy: charging, TTL: limit + time.Second})
	process, err := b.Start(w.t.Context(), glovebox.Command{Args: []string{"sh", "-c", "curl -s " + charge + "; sleep 1000"}, Timeout: limit})
	check(w.t, err)
	id := w.pending().Id
	time.Sleep(limit + 2*time.Second)
	w.approve(id)
	run, err := process.Wait()
	check(w.t, err)
	stack.Equal(w.t, "the run, whose clock goes on after the approval", run.Stdout+", "+run.Ending, "reply 1, timeout")
}

func changedPolicy(w *world) {
	b := w.box(charging)
	sent := b.send(charge)
	id := w.pending().Id
	_, err := w.Policies.ApplyPolicy(w.t.Context(), &v1.ApplyPolicyRequest{TaskId: b.Created.TaskId, Policy: "egress: {allow: [{host: other.example}]}"})
	check(w.t, err)
	w.approveAsAnother(id)
	sent().is(0)
	b.curl(charge).is(403, "no rule")
	stack.Equal(w.t, "arrivals", len(w.arrived()), 0)
}

func stopDenies(w *world) {
	b := w.box(charging)
	granted := w.abandon(b, charge).Id
	w.approve(granted)
	sent := b.send(charge + "0")
	waiting := w.pending().Id
	_, err := w.Tasks.StopTask(w.t.Context(), &v1.StopTaskRequest{Id: b.Created.TaskId})
	check(w.t, err)
	sent()
	stack.Equal(w.t, "states", w.approval(granted).State+" "+w.approval(waiting).State, "void denied")
	stack.Equal(w.t, "arrivals", len(w.arrived()), 0)
}

func floodIsCapped(w *world) {
	b := w.box(charging)
	sent := b.start("sh", "-c", "curl -sZ -o '#1' -w '%{http_code}\\n' -d x '"+shop+"/charge/[1-40]' | sort | uniq -c | xargs")
	stack.Eventually(w.t, func() error {
		if refused := b.sh("cat * 2>/dev/null | grep -c 'approvals pending' || true"); refused != "8\n" {
			return fmt.Errorf("%s were refused", refused)
		}
		return nil
	})
	for _, a := range w.approvals("pending") {
		w.deny(a.Id, "")
	}
	stack.Equal(w.t, "statuses", sent().Stdout, "32 403 8 429\n")
}

func piiReads(w *world) {
	t := w.t
	w.store("pii")
	cleared, err := w.stack.Client.CreateKey(t.Context(), &v1.CreateKeyRequest{Tenant: w.tenant, Role: "runner", Owner: "developer", Cleared: []string{"pii"}})
	check(t, err)
	w.runner = w.stack.ClientFor(t, cleared.GetKey())

	b := w.box("egress: {allow: [" + shopRule + ", {host: other.example}]}")
	b.curl("https://other.example/").is(200)
	sent := b.send(shop + "/customers")
	w.approve(w.pending().Id)
	sent().is(200, "reply 2")
	b.curl("https://other.example/").is(403, "pii")

	b = w.box("egress: {allow: [{host: api.shop.example, token_scope: shop, accepts: [pii]}]}")
	for _, want := range []string{"reply 3", "reply 4"} { // A read is never replayed.
		sent = b.send(shop + "/customers")
		w.approve(w.pending().Id)
		sent().is(200, want)
	}
	sent = b.send(shop + "/marker -d marker")
	id, uncleared := w.pending().Id, w.key("approver", "other")
	seen, err := uncleared.GetApproval(t.Context(), id)
	check(t, err)
	listed := stack.All(t, uncleared.ListApprovals(t.Context(), glovebox.ApprovalFilter{State: "pending"}))
	seen.History.Steps = slices.DeleteFunc(seen.History.Steps, func(s *v1.Step) bool { return s.Kind == "run" }) // The key's holder wrote those.
	if shown := fmt.Sprint(seen, listed); !seen.Withheld || strings.Contains(shown, "marker") || strings.Contains(shown, "customers") {
		t.Errorf("a key that is not cleared sees %s", shown)
	}
	_, err = uncleared.Approvals.ReadApprovalBody(t.Context(), &v1.ReadApprovalBodyRequest{Id: id})
	stack.Refused(t, err, connect.CodePermissionDenied, "cleared")
	_, err = uncleared.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: id})
	stack.Refused(t, err, connect.CodePermissionDenied, "cleared")
	_, err = uncleared.Approvals.Deny(t.Context(), &v1.DenyRequest{Id: id})
	check(t, err)
	sent().is(403)

	_, err = w.Tenants.UpdateTenant(t.Context(), &v1.UpdateTenantRequest{Name: w.tenant, Settings: &v1.TenantSettings{KeyWritesPerHour: new(uint32(1))}})
	check(t, err)
	b = w.box("egress: {allow: [{host: api.shop.example, token_scope: shop, accepts: [pii]}]}\nrisk: [pii]")
	stack.Equal(t, "statuses, after three reads of the key's ten", b.sh("curl -s -o /dev/null -w '%{http_code}\\n' '"+shop+"/[1-9]' | uniq -c | xargs"), "7 200 2 429\n")
}

func standingRules(w *world) {
	_, err := w.Rules.PutRules(w.t.Context(), &v1.PutRulesRequest{Rules: "permits: []"})
	stack.Refused(w.t, err, connect.CodeInvalidArgument, "line 1", "permit")
	w.putRules(`
permit: [{name: small, scope: shop, paths: [/charge], body: [{field: amount, max: 100}], count: 2, per: 1h}]
deny: [{name: no-refunds, paths: ["/refund/**"], reason: ask finance}]`)
	b := w.box(charging)
	pay := func(amount string) string { return shop + `/charge --json '{"amount": ` + amount + `}'` }
	b.curl(pay("100")).is(200)
	decision := w.approvals("approved")[0].Decisions[0]
	stack.Equal(w.t, "the decision", decision.Rule+" "+decision.Owner, "small admin")
	b.curl(shop+"/refund/1 -d x").is(403, "ask finance")
	asked := func(arguments string) {
		sent := b.send(arguments)
		w.deny(w.pending().Id, "")
		sent().is(403)
	}
	asked(pay("100.01"))
	asked(pay(`1, "amount": 500`))
	asked(pay("2") + " --http1.1 -H 'Connection: Content-Type'")
	b.curl(pay("3")).is(200)
	asked(pay("4"))
	stack.Equal(w.t, "arrivals", w.bodies(), `{"amount": 100} {"amount": 3}`)
}

func gitPush(w *world) {
	t := w.t
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal("git is missing; run `apt-get install git`")
	}
	root := t.TempDir()
	onServer := func(args ...string) string {
		return stack.Run(t, exec.Command(git, append([]string{"--git-dir", root + "/app.git"}, args...)...)).Stdout
	}
	onServer("init", "--bare", "-b", "main")
	w.Handle("/app.git/", &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=agent"}})
	b := w.box(charging)
	b.sh("git clone -q " + shop + "/app.git .; git checkout -qB main; git config user.name agent; git config user.email agent@shop.example")
	before := strings.Repeat("0", 40)
	for _, size := range []string{"1K", "3M"} { // Git sends a large push in chunks, after an empty one.
		commit := strings.TrimSpace(b.sh("head -c " + size + " /dev/urandom > file; git add file; git commit -qm change; git tag v" + size + "; git rev-parse HEAD"))
		pushed := b.start("git", "push", "origin", "main", "v"+size)
		a := w.pending()
		stack.Contains(t, a.Summary, "git push of refs/heads/main and 1 more")
		var refs []string
		for _, ref := range a.Request.Refs {
			refs = append(refs, ref.Name, ref.OldId, ref.NewId)
		}
		stack.Equal(t, "refs", fmt.Sprint(refs), fmt.Sprint([]string{"refs/heads/main", before, commit, "refs/tags/v" + size, strings.Repeat("0", 40), commit}))
		stack.Equal(t, "the tag before the approval", onServer("tag", "-l", "v"+size), "")
		w.approve(a.Id)
		succeeded(t, pushed())
		stack.Equal(t, "main on the server", onServer("rev-parse", "main"), commit+"\n")
		before = commit
	}
	stack.Equal(t, "a fetch", b.sh("git clone -q "+shop+"/app.git /tmp/copy; cd /tmp/copy; git fetch -q; git rev-parse HEAD"), before+"\n")
	stack.Equal(t, "approvals", len(w.approvals("")), 2)

	// Masking a token must not shift the lines after it.
	b = w.box("egress: {allow: [{host: api.shop.example, token_scope: shop, token_env: TOKEN}]}")
	b.sh(`line() { printf '%04x%s' $((${#1} + 4)) "$1"; }; ids="` + before + " " + before + `"
		{ line "$ids refs/heads/$TOKEN"; line "$ids refs/heads/main"; printf 0000; } > push`)
	sent := b.send(shop + `/app.git/git-receive-pack -H "Authorization: Bearer $TOKEN" --data-binary @push`)
	a := w.pending()
	stack.Equal(t, "refs", len(a.Request.Refs), 2)
	w.deny(a.Id, "")
	sent().is(403)
}

// serveEcho upgrades a request for /socket, and sends back what it gets.
func (w *world) serveEcho() {
	w.HandleFunc("/socket", func(reply http.ResponseWriter, _ *http.Request) {
		conn, buffered, err := http.NewResponseController(reply).Hijack()
		if err == nil {
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			_, _ = io.Copy(conn, buffered)
		}
	})
}

// echoClient sends frames of 100 bytes, and prints how many came back.
const echoClient = `
import socket, ssl, sys
s = ssl.create_default_context().wrap_socket(socket.create_connection((sys.argv[1], 443)), server_hostname=sys.argv[1])
s.sendall(b"GET /socket HTTP/1.1\r\nHost: %s\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Key: k\r\n\r\n" % sys.argv[1].encode())
f, frame, done = s.makefile("rb"), b"\x82\x62" + b"x" * 98, 0
print(f.readline().split()[1].decode(), end=" ")
while f.readline().strip(): pass
try:
    while done < int(sys.argv[2]):
        s.sendall(frame * 100)
        if f.read(10000) != frame * 100: break
        done += 100
except OSError: pass
print(done)
`

func webSocket(w *world) {
	w.serveEcho()
	b := w.box(charging)
	for range 2 { // It cannot be replayed, so each is asked about.
		talked := b.start("python3", "-c", echoClient, "api.shop.example", "100")
		a := w.pending()
		stack.Contains(w.t, a.Summary, "WebSocket")
		w.approve(a.Id)
		stack.Equal(w.t, "status and frames", succeeded(w.t, talked()), "101 100\n")
	}
	w.putRules("deny: [{name: large, body: [{field: amount, min: 100}]}]")
	b.curl(shop+"/socket --http1.1 -H 'Connection: Upgrade' -H 'Upgrade: websocket' -X GET --json '{\"amount\": 1}'").is(403, "large")
}

func TestSilenceIsADenial(t *testing.T) {
	inOneInstance(t, map[string]func(*world){
		"of a request": func(w *world) {
			b := w.box(charging)
			first := b.curl(charge).is(403, "expired").get("Glovebox-Approval")
			if again := b.curl(charge).is(403, "expired").get("Glovebox-Approval"); again == first {
				w.t.Error("a later retry must be asked about anew")
			}
			stack.Equal(w.t, "arrivals", len(w.arrived()), 0)
		},
		"of an execution": func(w *world) {
			_, err := w.runner.Run(w.t.Context(), glovebox.SandboxOptions{Isolation: "process", Policy: "risk: [deploy]"}, glovebox.Command{Args: []string{"true"}})
			stack.Contains(w.t, fmt.Sprint(err), "expired")
		},
	}, "--approval-timeout=1s")
}
