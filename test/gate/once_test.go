package gate

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestAtMostOnce(t *testing.T) {
	inOneInstance(t, map[string]func(*world){
		"40000 identical writes":    identicalWrites,
		"40000 keys":                distinctKeys,
		"idempotency keys":          idempotencyKeys,
		"which replies are kept":    keptReplies,
		"a late reply is kept":      lateReply,
		"an unknown outcome":        unknownOutcome,
		"what is not sent is free":  notSent,
		"requests are limited":      requestLimit,
		"uploads are limited":       uploadLimit,
		"a policy can raise a risk": raisedRisk,
	})
}

// retryLoop posts 40,000 times from 16 threads, and prints how often each reply came.
const retryLoop = `
import collections, json, socket, ssl, sys, threading
seen, lock = collections.Counter(), threading.Lock()
def loop(thread):
    s = ssl.create_default_context().wrap_socket(socket.create_connection(("api.shop.example", 443)), server_hostname="api.shop.example")
    f = s.makefile("rb")
    for i in range(2500):
        key = b"Idempotency-Key: %d-%d\r\n" % (thread, i) if sys.argv[1] == "keys" else b""
        s.sendall(b"POST /charge HTTP/1.1\r\nHost: api.shop.example\r\nContent-Length: 8\r\n" + key + b"\r\namount=5")
        status = f.readline().split()[1].decode()
        while line := f.readline().strip():
            if line.startswith(b"Content-Length:"): length = int(line[15:])
        body = f.read(length).decode()
        with lock: seen[status if key else status + " " + body] += 1
threads = [threading.Thread(target=loop, args=(n,)) for n in range(16)]
for t in threads: t.start()
for t in threads: t.join()
print(json.dumps(seen, sort_keys=True))
`

func identicalWrites(w *world) {
	looped := w.box(charging).start("python3", "-c", retryLoop, "same")
	w.approve(w.pending().Id)
	stack.Equal(w.t, "replies", succeeded(w.t, looped()), `{"200 reply 1": 40000}`+"\n")
	stack.Equal(w.t, "arrivals", w.bodies(), "amount=5")
	stack.Equal(w.t, "approvals", len(w.approvals("")), 1)
}

func distinctKeys(w *world) {
	w.putRules(permitAll)
	looped := w.box(charging+"limits: {writes: 250}").start("python3", "-c", retryLoop, "keys")
	stack.Equal(w.t, "replies", succeeded(w.t, looped()), `{"200": 250, "429": 39750}`+"\n")
	stack.Equal(w.t, "arrivals", len(w.arrived()), 250)
}

func idempotencyKeys(w *world) {
	w.putRules(permitAll)
	b := w.box(charging + "limits: {writes: 6}")
	other := w.beside(b)
	b.curl(charge+" -H 'Idempotency-Key: a'").is(200, "reply 1").replayed(false)
	other.curl(charge+" -H 'Idempotency-Key: a' -H 'X-Retry: 1' --http1.1").is(200, "reply 1").replayed(true)
	other.curl(charge+"0 -H 'Idempotency-Key: a'").is(409, "Idempotency-Key")
	other.curl(charge+" -H 'Idempotency-Key: b'").is(200, "reply 2")
	b.curl(charge).is(200, "reply 3")
	b.curl(charge+" -X PUT").is(200, "reply 4")
	b.curl(charge+" -H 'X-Amz-Target: Start'").is(200, "reply 5")
	other.curl(charge+" -H 'X-Amz-Target: Stop'").is(200, "reply 6")
	b.curl(charge+"1").is(429, "limits.writes of 6")
	other.curl(charge).is(200, "reply 3").replayed(true)
	b.curl(shop+"/prices").is(200, "reply 7")
	w.box(charging).curl(charge).is(200, "reply 8") // Another task's.
}

func keptReplies(w *world) {
	w.putRules(permitAll)
	w.HandleFunc("/status/{status}", func(reply http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.PathValue("status"))
		reply.Header().Set("Glovebox-Replayed", "true")
		reply.Header().Set("Trailer", "X-Sum")
		reply.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
		reply.WriteHeader(status)
		_, _ = io.WriteString(reply, "you sent "+r.Header.Get("Authorization"))
		reply.Header().Set("X-Sum", "42")
	})
	w.HandleFunc("/large", func(reply http.ResponseWriter, _ *http.Request) { _, _ = reply.Write(make([]byte, 1<<20+1)) })
	w.HandleFunc("/odd", func(reply http.ResponseWriter, _ *http.Request) {
		reply.Header().Set("Content-Encoding", "odd")
		_, _ = io.WriteString(reply, "done")
	})
	w.HandleFunc("/broken", func(reply http.ResponseWriter, _ *http.Request) {
		reply.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(reply, "part")
	})
	b := w.box(charging)
	for status, kept := range map[int]bool{201: true, 400: true, 500: true, 401: false, 429: false} {
		before, request := len(w.arrived()), fmt.Sprint("--http1.1 --raw -d x ", shop, "/status/", status)
		for _, got := range []reply{b.curl(request).replayed(false), b.curl(request).replayed(kept)} {
			got.is(status, "you sent Bearer ***", "X-Sum: 42")
			stack.Equal(w.t, "cookies", got.get("Set-Cookie"), "a=1,b=2")
		}
		stack.Equal(w.t, fmt.Sprint("sent once with status ", status), len(w.arrived())-before == 1, kept)
	}
	before := len(w.arrived())
	stack.Equal(w.t, "a large reply's size", len(b.curl("-d x "+shop+"/large").is(200).body), 1<<20+1)
	b.curl("-d x "+shop+"/large").is(409, "status 200", "not kept")
	stack.Equal(w.t, "curl's exit code for a reply that broke off", b.curl("--http1.1 -d x "+shop+"/broken").run.ExitCode, 18)
	b.curl("-d x "+shop+"/broken").is(409, "status 200", "not kept")
	b.curl("-d x "+shop+"/odd").is(502, "was sent and answered with status 200", "apr_")
	stack.Equal(w.t, "arrivals", len(w.arrived())-before, 3)
}

func lateReply(w *world) {
	w.putRules(permitAll)
	arrived, answer := make(chan struct{}, 10), make(chan struct{})
	w.HandleFunc("/slow", func(reply http.ResponseWriter, _ *http.Request) {
		arrived <- struct{}{}
		<-answer
		_, _ = io.WriteString(reply, strings.Repeat("done", 1<<16))
	})
	b := w.box(charging)
	other := w.beside(b)
	for _, protocol := range []string{"--http1.1", "--http2"} {
		b.send(protocol + " -d" + protocol + " " + shop + "/slow")
		<-arrived
	}
	_, err := b.Kill(w.t.Context())
	check(w.t, err)
	first, second := other.send("-d--http1.1 "+shop+"/slow"), other.send("-d--http2 "+shop+"/slow")
	other.sh("sleep 0.3")
	close(answer)
	stack.Equal(w.t, "the replies' sizes", len(first().is(200).replayed(true).body)+len(second().is(200).replayed(true).body), 8<<16)
	stack.Equal(w.t, "arrivals", len(w.arrived()), 2)
}

func unknownOutcome(w *world) {
	w.putRules(permitAll)
	w.HandleFunc("/drop", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	b := w.box(charging)
	// Each is one that a transport would send again by itself, on a connection that it has used before.
	for i, how := range []string{"-d x", "-X POST", "-H 'X-HTTP-Method-Override: DELETE'"} {
		for _, protocol := range []string{"--http1.1", "--http2"} {
			b.curl("--http1.1 " + shop).is(200)
			b.curl("--http2 " + shop).is(200)
			before := len(w.arrived())
			for range 2 {
				got := b.curl(fmt.Sprintf("%s %s -H 'Idempotency-Key: %d%[2]s' %[4]s/drop", how, protocol, i, shop)).is(502, "unknown_outcome")
				stack.Equal(w.t, "the header", got.get("Glovebox-Outcome"), "unknown")
				w.awaitOutcome(got.get("Glovebox-Approval"), "unknown")
			}
			stack.Equal(w.t, "arrivals of "+how+" "+protocol, len(w.arrived())-before, 1)
		}
	}
}

func notSent(w *world) {
	w.greet.Store(new(func() error { return errors.New("closed today") }))
	b := w.box(charging + "limits: {writes: 1}")
	sent := b.send(charge)
	w.approve(w.pending().Id)
	for _, got := range []reply{sent(), b.curl(charge + " --http1.1")} {
		stack.Equal(w.t, "the outcome", got.is(502, "could not be reached").get("Glovebox-Outcome"), "")
	}
	w.greet.Store(nil)
	b.curl(charge).is(200, "reply 1")
	stack.Equal(w.t, "approvals", len(w.approvals("")), 1)
}

const reading = "egress: {allow: [{host: other.example}]}\n"

func requestLimit(w *world) {
	b := w.box(reading + "limits: {requests: 150}")
	const script = "curl -sZ -o /dev/null -w '%{http_code}\\n' 'https://other.example/[1-100]'"
	first, second := b.start("sh", "-c", script), w.beside(b).start("sh", "-c", script)
	statuses := first().Stdout + second().Stdout
	stack.Equal(w.t, "statuses", fmt.Sprint(strings.Count(statuses, "200"), strings.Count(statuses, "429")), "150 50")
	stack.Equal(w.t, "arrivals", len(w.arrived()), 150)
	b.curl("https://other.example/").is(429, "limits.requests of 150")
}

func uploadLimit(w *world) {
	const policy = reading + "limits: {upload_mib: 1}"
	b := w.box(policy)
	b.sh("head -c 600K /dev/zero > file")
	b.curl("-T file https://other.example/").is(200)
	b.curl("-T file https://other.example/").is(429, "limits.upload_mib of 1")
	stack.Equal(w.t, "arrivals", len(w.arrived()), 1)
	b.curl("--http1.1 -T - https://other.example/ < file").is(429, "limits.upload_mib of 1")
	if sent := len(w.bodies()); sent > 1<<20 {
		w.t.Errorf("%d bytes arrived", sent)
	}

	// A write that was held has a known length, however it is framed, so none of it goes out.
	w.putRules("permit: [{name: all, scope: shop}]")
	before, held := len(w.arrived()), w.box(charging+"limits: {upload_mib: 1}")
	held.sh("head -c 600K /dev/zero > file")
	held.curl("--http1.1 -T - " + shop + "/first < file").is(200)
	for _, protocol := range []string{"--http1.1", "--http2"} {
		held.curl(protocol+" -T - "+shop+"/second < file").is(429, "limits.upload_mib of 1")
	}
	stack.Equal(w.t, "held writes that arrived", len(w.arrived())-before, 1)

	inHeaders := w.box(policy).sh(`curl -s -o /dev/null -w '%{http_code}\n' --http1.1 -H "X-Data: $(printf %050000d 0)" 'https://other.example/[1-25]' | uniq -c | xargs`)
	stack.Equal(w.t, "statuses of large headers", inHeaders, "20 200 5 429\n")

	w.serveEcho()
	passthrough := "egress: {allow: [{host: other.example, tls: passthrough}]}\nrisk: [write]\nlimits: {upload_mib: 1}"
	for _, policy := range []string{policy, passthrough} {
		client := strings.Replace(echoClient, "create_default_context", "_create_unverified_context", 1)
		run := w.box(policy).start("python3", "-c", client, "other.example", "20000")()
		stack.Equal(w.t, "frames of 100 bytes that came back", succeeded(w.t, run), "101 10400\n")
		stack.Contains(w.t, fmt.Sprint(run.Denials), "limits.upload_mib")
	}
}

func raisedRisk(w *world) {
	w.store("read")
	b := w.box("egress: {allow: [" + shopRule + ", {host: other.example, risk: deploy}]}")
	b.curl(charge).is(200, "reply 1")
	b.curl(charge).is(200, "reply 2")
	sent := b.send("-d x https://other.example/")
	a := w.pending()
	stack.Equal(w.t, "risks", fmt.Sprint(a.Risks), "[deploy]")
	w.approve(a.Id)
	sent().is(200, "reply 3")

	// Raising it is no way around the rules for the ceiling's risk.
	ceiling := `egress: {allow: [{host: "*", scopes: ["*"], risk: billing}]}`
	_, err := w.Tenants.UpdateTenant(w.t.Context(), &v1.UpdateTenantRequest{Name: w.tenant, Settings: &v1.TenantSettings{Ceiling: &ceiling}})
	check(w.t, err)
	w.putRules("deny: [{name: frozen, risks: [billing]}]")
	b.curl("-d y https://other.example/").is(403, "frozen")
}
