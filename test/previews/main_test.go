// Package previews tests previews and forwarded ports, against real servers in real sandboxes.
package previews

import (
	"cmp"
	"context"
	"crypto/tls"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/websocket"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// Under this domain, as under any but `localhost` itself, a browser takes all previews for one site.
func TestMain(m *testing.M) { stack.Main(m, "--preview-domain=previews.localhost") }

//go:embed testdata/server.py
var serverScript string

const port = 5173

// site is a dev server in the sandbox of a runner's key, with a preview.
type site struct {
	*glovebox.Preview
	t       *testing.T
	ctx     context.Context
	admin   *stack.Tenant
	key     *v1.Key
	client  *glovebox.Client
	sandbox *glovebox.Sandbox
	http    *http.Client
}

func newSite(t *testing.T) site { return newSiteWith(t, glovebox.SandboxOptions{}) }

func newSiteWith(t *testing.T, options glovebox.SandboxOptions) site {
	t.Parallel()
	s := site{t: t, admin: stack.Shared(t).NewTenant(t)}
	s.key = stack.Must(s.admin.CreateKey(t.Context(), &v1.CreateKeyRequest{Role: "runner"}))(t)
	s.client = stack.Shared(t).ClientFor(t, s.key.GetKey())
	return s.start(options)
}

func (s site) start(options glovebox.SandboxOptions) site {
	t := s.t
	ctx, cancel := context.WithTimeout(t.Context(), 2*stack.Patience)
	t.Cleanup(cancel)
	s.ctx = ctx
	options.Isolation = "process"
	s.sandbox = stack.Must(s.client.CreateSandbox(ctx, options))(t)
	t.Cleanup(func() { _, _ = s.admin.Sandbox(s.sandbox.ID).Kill(context.Background()) })
	s.serve(fmt.Sprint(port))
	s = s.another(glovebox.PreviewOptions{})
	transport := &http.Transport{
		DialContext:     func(context.Context, string, string) (net.Conn, error) { return s.dial() },
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, ForceAttemptHTTP2: true,
	}
	t.Cleanup(transport.CloseIdleConnections)
	s.http = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return s
}

// serve starts the server as a daemon, which does not keep the sandbox from being idle.
func (s site) serve(port string) {
	run := stack.Must(s.sandbox.Exec(s.ctx, glovebox.Command{Args: []string{"sh", "-c",
		`setsid python3 -c "$0" "$1" >$1 2>&1 & until test -s $1; do sleep 0.02; done; cat $1`, serverScript, port}}))(s.t)
	stack.Equal(s.t, "the server's output", run.Stdout, "ready\n")
}

// another returns the same server with a new preview.
func (s site) another(options glovebox.PreviewOptions) site {
	s.Preview = stack.Must(s.sandbox.Preview(s.ctx, port, options))(s.t)
	return s
}

// dial reaches the preview port, so that no name is looked up.
func (s site) dial() (net.Conn, error) {
	return net.Dial("tcp", stack.Must(url.Parse(s.DirectUrl))(s.t).Host)
}

type header map[string]string

func (s site) token() header { return header{glovebox.PreviewTokenHeader: s.Token} }

// opening is how a browser without TLS asks for a page.
var opening = header{"Accept": "text/html,*/*"}

type reply struct {
	status int
	header http.Header
	body   string
}

func (s site) open(method, url string, headers header, body string) (*http.Response, error) {
	request := stack.Must(http.NewRequestWithContext(s.ctx, method, url, strings.NewReader(body)))(s.t)
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	return s.http.Do(request)
}

func (s site) do(method, url string, headers header, body string) reply {
	s.t.Helper()
	response, err := s.open(method, url, headers, body)
	stack.Check(s.t, err)
	defer response.Body.Close()
	return reply{response.StatusCode, response.Header, string(stack.Must(io.ReadAll(response.Body))(s.t))}
}

// get is a program's request.
func (s site) get(path string) reply {
	s.t.Helper()
	return s.do(http.MethodGet, s.Origin+path, s.token(), "")
}

func (r reply) want(t testing.TB, status int, phrases ...string) reply {
	t.Helper()
	if r.status != status {
		t.Errorf("got %d %.300q, want %d %q", r.status, r.body, status, phrases)
	}
	stack.Contains(t, r.body, phrases...)
	return r
}

// seen is a request as the server got it.
type seen struct {
	Path    string
	Headers header
	Peer    int
}

func (r reply) seen(t testing.TB) (request seen) {
	t.Helper()
	stack.Check(t, json.Unmarshal([]byte(r.want(t, http.StatusOK).body), &request))
	return request
}

// requests is all that has reached the server.
func (s site) requests() string {
	return stack.Must(s.admin.Sandbox(s.sandbox.ID).Exec(s.ctx, glovebox.Command{Args: []string{"cat", "requests"}}))(s.t).Stdout
}

// socket opens a WebSocket from a page at the preview's origin, unless headers name another.
func (s site) socket(query string, headers header) (*websocket.Conn, error) {
	config := stack.Must(websocket.NewConfig("ws"+strings.TrimPrefix(s.Origin, "http")+"/socket"+query, cmp.Or(headers["Origin"], s.Origin)))(s.t)
	for name, value := range headers {
		config.Header.Set(name, value)
	}
	conn := stack.Must(s.dial())(s.t)
	s.t.Cleanup(func() { _ = conn.Close() })
	deadline, _ := s.ctx.Deadline()
	stack.Check(s.t, conn.SetDeadline(deadline))
	if strings.HasPrefix(s.Origin, "https") {
		return websocket.NewClient(config, tls.Client(conn, &tls.Config{InsecureSkipVerify: true}))
	}
	return websocket.NewClient(config, conn)
}

func wantEcho(t testing.TB, socket *websocket.Conn) {
	t.Helper()
	var answer string
	stack.Check(t, websocket.Message.Send(socket, "ping"))
	stack.Check(t, websocket.Message.Receive(socket, &answer))
	stack.Equal(t, "the echo", answer, "echo ping")
}

// events opens the stream, and reads its first event.
func (s site) events() io.Reader {
	s.t.Helper()
	response, err := s.open(http.MethodGet, s.Origin+"/events", s.token(), "")
	stack.Check(s.t, err)
	s.t.Cleanup(func() { _ = response.Body.Close() })
	const first = "data: first\n\n"
	stack.Equal(s.t, "the first event", string(stack.Must(io.ReadAll(io.LimitReader(response.Body, int64(len(first)))))(s.t)), first)
	return response.Body
}

// next makes the streams send text, and end.
func (s site) next(text, label string) {
	s.t.Helper()
	stack.Must(s.admin.Sandbox(s.sandbox.ID).AddInputWith(s.ctx, "next", strings.NewReader(text), glovebox.InputOptions{Label: label}))(s.t)
}
