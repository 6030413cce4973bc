package connector

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/credentials"
	"github.com/glovebox-dev/glovebox/services/tools/packs"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
)

const secret = "made-up/secret+0123456789"

// rig calls http.request. Its resolver and its dialer are its own, so every connection ends at its server.
type rig struct {
	gloveboxv1connect.CallServiceClient
	t               *testing.T
	dialer          *netguard.Dialer
	risk            string
	dials, requests atomic.Int32
}

func newRig(t *testing.T, handler http.HandlerFunc) *rig {
	t.Parallel()
	r, certificate := &rig{t: t, risk: "write"}, selfsigned.New(t, "api.shop.example", "www.shop.example")
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		handler(w, request)
	}))
	server.TLS, server.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{certificate.TLS}, NextProtos: []string{"h2", "http/1.1"}}, true
	server.StartTLS()
	t.Cleanup(server.Close)
	r.dialer = &netguard.Dialer{
		Roots: x509.NewCertPool(),
		Lookup: func(_ context.Context, host string) ([]netip.Addr, error) {
			if host == "inner.shop.example" {
				return []netip.Addr{netip.MustParseAddr("10.0.0.7")}, nil
			}
			return []netip.Addr{netip.MustParseAddr("93.184.216.34")}, nil
		},
		Connect: func(ctx context.Context, _ string) (net.Conn, error) {
			r.dials.Add(1)
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		},
	}
	r.dialer.Roots.AppendCertsFromPEM(certificate.PEM)
	return r
}

func (r *rig) Describe(_ context.Context, _, name string) (credentials.Credential, error) {
	return credentials.Credential{Name: name, Scope: name, Risk: r.risk, Header: "X-Key: {}", Hosts: []string{"api.shop.example"}}, nil
}

func (r *rig) ValueFor(context.Context, string, credentials.Credential, string) (secretstore.Value, error) {
	return secretstore.NewValue(secret), nil
}

func (r *rig) CheckCallRequest(context.Context, *v1.CheckCallRequestRequest) (*v1.CheckCallRequestResponse, error) {
	return &v1.CheckCallRequestResponse{}, nil
}

func (r *rig) prepare(arguments map[string]any) (*call.Plan, error) {
	files, _ := pack.ReadFolder(packs.FS, "services/request")
	p, err := pack.LoadBuiltIn(files)
	if err != nil {
		r.t.Fatal(err)
	}
	p.Input.Fill(arguments)
	return New(r, r.dialer).Prepare(r.t.Context(), &call.Call{
		Caller:    &call.Caller{Caller: &v1.Caller{Tenant: "a"}, API: &glovebox.Client{Calls: r}},
		Pack:      call.Approved{Pack: p, Terms: &toolsv1.Terms{Hosts: []string{"*.shop.example"}, Secrets: []string{"shop"}}},
		Arguments: arguments,
	})
}

// outcome is a call's output as JSON with its media, or its error's code, effect and message.
func (r *rig) outcome(ctx context.Context, method, url string) string {
	plan, err := r.prepare(map[string]any{"method": method, "url": url, "headers": map[string]any{"Idempotency-Key": "a"}})
	if err != nil {
		r.t.Fatal(err)
	}
	result, err := plan.Do(ctx)
	if err != nil {
		failure := call.Explain(err)
		return fmt.Sprintf("%s/%s: %s", failure.Code, failure.Effect, failure.Message)
	}
	output, _ := json.Marshal(result.Output)
	for _, media := range result.Media {
		output = fmt.Appendf(output, " %s %q", media.MediaType, media.Data)
	}
	return string(output)
}

func (r *rig) expect(method, path, want string) string {
	r.t.Helper()
	got := r.outcome(r.t.Context(), method, "https://api.shop.example"+path)
	if !strings.Contains(got, want) {
		r.t.Errorf("%s %s\n got: %.500s\nwant: %s", method, path, got, want)
	}
	return got
}

func rawReply(w http.ResponseWriter, text string) {
	conn, _, _ := http.NewResponseController(w).Hijack()
	_, _ = io.WriteString(conn, text)
	_ = conn.Close()
}

func zipped(content string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, content)
	_ = writer.Close()
	return packed.String()
}

func reply(status int, header, body string) string {
	return fmt.Sprintf("HTTP/1.1 %d X\r\n%s\r\nContent-Length: %d\r\n\r\n%s", status, header, len(body), body)
}

func TestAnEchoedCredentialIsMaskedInEveryForm(t *testing.T) {
	spelled := func(format string) (text string) {
		for _, c := range secret {
			text += fmt.Sprintf(format, c)
		}
		return text
	}
	const isJSON, isText, masked = "Content-Type: application/json", "Content-Type: text/plain", "**********"
	cases := []struct{ reply, want string }{
		{reply(200, "X-Echo: "+secret+"\r\nSet-Cookie: session=0123456789", ""), `"headers":{"x-echo":"` + masked},
		{reply(200, "X-Echo: "+spelled("%%%02x"), ""), masked},
		{reply(200, isJSON, `{"a": ["`+spelled(`\u%04x`)+`"]}`), `{"a":["` + masked},
		{reply(200, isJSON, `{"`+spelled(`\u%04X`)+`": 1}`), `"body":{"` + masked},
		{reply(200, isJSON, `{"a": "`+spelled(`\\u%04x`)+`"}`), masked},
		{reply(200, isJSON, `{"a": 1, "a": "`+spelled(`\u%04x`)+`"}`), masked},
		{reply(200, isText, spelled("&#%d;")), masked},
		{reply(200, isText, base64.StdEncoding.EncodeToString([]byte("me:"+secret))), masked},
		{reply(200, isText+"; charset=utf-16le", spelled("%c\x00")), masked},
		{reply(200, "Content-Type: application/octet-stream", "\xff"+spelled("%c\x00")), "cannot be masked"},
		{reply(200, "Content-Type: image/png", "\x89"+secret), `image/png "\x89` + masked},
		{reply(200, "Content-Encoding: gzip", zipped(secret)), masked},
		{reply(200, "Content-Encoding: gzip, gzip", zipped(zipped(secret))), "cannot be checked"},
		{reply(401, isText, strings.Repeat("a", 990)+secret), "aaa" + masked},
		{reply(302, "Location: https://api.shop.example/?key="+secret, ""), "denied/again: a redirect from api.shop.example was not followed: its URL holds a credential"},
		{"HTTP/1.1 " + secret + "\r\n\r\n", "the reply was malformed"},
		{"HTTP/1.1 429 " + secret + "\r\n\r\n", "answered 429 Too Many Requests"},
	}
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		var i int
		if _, _ = fmt.Sscan(request.URL.Path[1:], &i); request.Header.Get("X-Key") == secret {
			rawReply(w, cases[i].reply)
		}
	})
	for i, c := range cases {
		if got := r.expect("GET", fmt.Sprint("/", i), c.want); strings.Contains(got, "made-up") || strings.Contains(got, "0123456789") {
			t.Errorf("case %d gave %s", i, got)
		}
	}
}

func TestAWriteIsSentOnceAndItsEffectIsTold(t *testing.T) {
	replies := map[string]string{
		"/ok": reply(201, "Content-Type: text/plain; charset=iso-8859-1", "\xe9"), "/silent": "",
		"/cut": "HTTP/1.1 201 X\r\nContent-Length: 9\r\n\r\na", "/401": reply(401, "A: b", "who?"), "/429": reply(429, "Retry-After: 5", ""),
		"/moved": reply(307, "Location: /ok", ""), "/switch": "HTTP/1.1 101 X\r\nConnection: upgrade\r\nUpgrade: a\r\n\r\n",
		"/large": reply(201, "A: b", strings.Repeat("a", maxReplyBytes+1)), "/bomb": reply(201, "Content-Encoding: gzip", zipped(strings.Repeat("a", maxReplyBytes+1))),
		"/header": reply(201, "A: "+strings.Repeat("a", maxReplyHeaderBytes), ""),
	}
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/warm" {
			rawReply(w, replies[request.URL.Path])
		}
	})
	for path, want := range map[string]string{
		"/ok": `"body":"é"`, "/silent": "unavailable/: the request to", "/cut": "had begun with status 201", "/header": "unavailable/: ", "/switch": "failed/: ",
		"/401": "denied/again: api.shop.example answered 401 Unauthorized: who?", "/429": "limit/again: api.shop.example answered 429 Too Many Requests (retry-after: 5)",
		"/moved": `"status":307`, "/large": "limit/done: api.shop.example answered 201", "/bomb": "limit/done: ",
	} {
		// Go's transport would send this again if it found a connection to reuse.
		r.expect("GET", "/warm", `"status":200`)
		r.requests.Store(0)
		if r.expect("POST", path, want); r.requests.Load() != 1 {
			t.Errorf("%s arrived %d times", path, r.requests.Load())
		}
	}
	r.requests.Store(0)
	if got := r.outcome(t.Context(), "POST", "https://other.shop.example/"); !strings.HasPrefix(got, "unavailable/none: ") || !strings.Contains(got, "certificate") || r.requests.Load() != 0 {
		t.Error(got)
	}
}

func TestASilentServiceEndsAtTheTimeout(t *testing.T) {
	r := newRig(t, func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() })
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if got := r.outcome(ctx, "GET", "https://api.shop.example/"); !strings.HasPrefix(got, "timeout/") {
		t.Error(got)
	}
}

func TestEachHopMeetsTheAddressGuard(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Location", request.URL.Query().Get("to"))
		w.WriteHeader(http.StatusFound)
	})
	if got := r.outcome(t.Context(), "POST", "https://inner.shop.example/"); !strings.HasPrefix(got, "denied/none: ") || r.dials.Load() != 0 {
		t.Error(got)
	}
	for to, want := range map[string]string{
		"https://inner.shop.example/": "resolves to a private address", "https://10.0.0.7/": "has an IP address", "//0x0a000007/": "has an IP address",
		"http://www.shop.example/": "from https to http", "https://evilshop.example/": "is not among the hosts", "file:///etc/passwd": "does not start with https",
		"https://api.shop.example@evil.example/": "has a login", "/%3F_method=DELETE": "needs an approval of its own",
	} {
		r.dials.Store(0)
		if got := r.expect("GET", "/?to="+to, want); !strings.HasPrefix(got, "denied/") || r.dials.Load() != 1 {
			t.Errorf("%s: %s after %d dials", to, got, r.dials.Load())
		}
	}
	if got := r.outcome(t.Context(), "GET", "https://www.shop.example/?to=https://api.shop.example/"); !strings.Contains(got, "take a credential to another host") {
		t.Error(got)
	}
	r.dials.Store(0)
	if r.expect("GET", "/?to=%23again", "more than 5 times"); r.dials.Load() != maxRedirects+1 {
		t.Errorf("%d dials", r.dials.Load())
	}
}

func TestPlanOfAWholeRequest(t *testing.T) {
	r := newRig(t, nil)
	for _, c := range []struct{ risk, arguments, want string }{
		{"billing", `"url": "HTTPS://API.shop.example.:443/a%2Fb c/é?q=a b#f"`, "GET https://api.shop.example/a%2Fb%20c/%C3%A9?q=a%20b [] [shop]"},
		{"billing", `"url": "https://api.shop.example", "method": "PUT"`, "PUT https://api.shop.example/ [write billing] [shop]"},
		{"billing", `"url": "http://www.shop.example:8080", "method": "PUT"`, "PUT http://www.shop.example:8080/ [write] []"},
		{"read", `"url": "https://api.shop.example", "method": "POST"`, "[write] [shop]"},
		{"pii", `"url": "https://api.shop.example"`, "[pii] [shop]"},
		{"deploy", `"url": "https://api.shop.example?a=1;%5FMethod=delete"`, "with a method override [write deploy]"},
		{"deploy", `"url": "https://api.shop.example?.method[]=delete"`, "[write deploy]"},
		{"deploy", `"url": "https://api.shop.example?payment_method=a&_methods=b"`, "[] [shop]"},
		{"deploy", `"url": "https://api.shop.example", "headers": {"x_http_method_override": "DELETE"}`, "[write deploy]"},
		{"read", `"url": "https://api.shop.example", "body": "_method=DELETE"`, `at "/method"`},
		{"read", `"url": "https://api.shop.example", "method": "PUT", "body": "", "json": 1`, `at "/json"`},
		{"read", `"url": "http://api.shop.example"`, "only over TLS"},
		{"read", `"url": "https://shop.example"`, "is not among the hosts"},
		{"read", `"url": "https://evil.example\\@api.shop.example"`, `at "/url"`},
		{"read", `"url": "https://api.shop.example/a\r\nHost: b"`, `at "/url"`},
		{"read", `"url": "https://*.shop.example"`, `at "/url"`},
		{"read", `"url": "api.shop.example"`, "does not start with https://"},
	} {
		r.risk = c.risk
		arguments, _ := pack.Decode([]byte("{" + c.arguments + "}"))
		plan, err := r.prepare(arguments.(map[string]any))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintln(plan.Effect, plan.Risks, plan.Scopes)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s\n got: %s\nwant: %s", c.arguments, got, c.want)
		}
	}
	for _, name := range []string{"x-key", "X_Key", "authorization", "Range", "Host", "Content-Length", "Transfer-Encoding", "Connection", "Upgrade", "Accept-Encoding", "Proxy-Authorization", "X-Forwarded-Host", "X-Original-URL", "a b", "a\r\nb", ""} {
		_, err := r.prepare(map[string]any{"url": "https://api.shop.example", "headers": map[string]any{name: "a"}})
		if err == nil || call.Explain(err).Problems[0].Pointer != "/headers/"+name {
			t.Errorf("%q: %v", name, err)
		}
	}
	// Escapes for HTML would make a body six times its arguments.
	if plan, err := r.prepare(map[string]any{"url": "https://api.shop.example", "method": "PUT", "json": "<"}); err != nil || string(plan.Request.Body) != `"<"` {
		t.Error(plan, err)
	}
	if r.dials.Load() != 0 {
		t.Error("a plan made a connection")
	}
}

func TestAFixedMethodStopsAtItsPacksRisk(t *testing.T) {
	deploy := []credentials.Credential{{Risk: "deploy"}}
	for want, got := range map[string][]string{
		"[billing]": risks("billing", true, false, deploy), "[]": risks("billing", false, false, deploy),
		"[deploy]": risks("read", true, true, deploy), "[pii]": risks("pii", false, false, deploy),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
