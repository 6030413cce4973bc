package signin

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	api "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestALinkSignsOneBrowserInAsItsKey(t *testing.T) {
	t.Parallel()
	s, ctx := stack.Shared(t), t.Context()
	tenant := s.NewTenant(t)
	key := tenant.NewKey(t, "approver")
	command := s.Command(t, "console")
	command.Env = append(command.Env, "GLOVEBOX_KEY="+key.GetKey())
	link := strings.TrimSpace(stack.Run(t, command).Stdout)
	stack.Contains(t, link, s.URL+"/console/_/signin#token=gbl_")

	newBrowser(s.URL).present(t, "peek", link).is(t, http.StatusOK, key.Id, tenant.Name, "approver")
	b := newBrowser(s.URL).open(t, link)
	me := stack.Must(b.identity(t))(t)
	stack.Equal(t, "identity", fmt.Sprint(me.KeyId, me.Role, me.Tenants), fmt.Sprint(key.Id, "approver", []string{tenant.Name}))
	stack.Equal(t, "it may approve", slices.Contains(me.Procedures, "glovebox.v1.ApprovalService/Approve"), true)
	stack.Equal(t, "it may list keys", slices.Contains(me.Procedures, "glovebox.v1.KeyService/ListKeys"), false)
	stack.Equal(t, "caching", b.get(t, "/v1/sandboxes").is(t, http.StatusOK).header.Get("Cache-Control"), "no-store")
	b.get(t, "/v1/keys").is(t, http.StatusForbidden, "role is approver")
	b.in("default").get(t, "/v1/sandboxes").is(t, http.StatusForbidden, "not signed in to tenant")
	logged(t, tenant.Client, "signin.link_created")
	logged(t, tenant.Client, "signin.succeeded", "method", "link", "role", "approver", "address", "127.0.0.1")

	for _, route := range []string{"peek", "redeem"} {
		newBrowser(s.URL).present(t, route, link).is(t, http.StatusUnauthorized, "used or has expired")
	}
	for _, body := range []string{"", "{}", `{"token": 1}`, `{"token": "` + strings.Repeat("a", 2000) + `"}`} {
		b.send(t, http.MethodPost, "/console/_/auth/redeem", body).is(t, http.StatusBadRequest, "body: must be")
	}
	logged(t, s.Client, "signin.refused", "reason", "link")

	contested := linkOf(t, tenant.Console)
	var racers sync.WaitGroup
	var winners atomic.Int32
	for range 12 {
		racers.Go(func() {
			if newBrowser(s.URL).present(t, "redeem", contested).status == http.StatusOK {
				winners.Add(1)
			}
		})
	}
	racers.Wait()
	stack.Equal(t, "browsers that one link let in", winners.Load(), 1)

	agent := s.ClientFor(t, tenant.NewKey(t, "agent").GetKey())
	stack.Refused(t, stack.ErrOf(agent.Console.CreateConsoleLink(ctx, &v1.CreateConsoleLinkRequest{})), connect.CodePermissionDenied)

	unused, ended := linkOf(t, b.console()), b.watch(t)
	stack.Must(tenant.Keys.RevokeKey(ctx, &v1.RevokeKeyRequest{Id: key.Id}))(t)
	stack.Refused(t, ended(), connect.CodeUnauthenticated)
	b.isSignedOut(t)
	newBrowser(s.URL).present(t, "redeem", unused).is(t, http.StatusUnauthorized)
}

func TestASignInKeepsItsKeysCeilingAndStop(t *testing.T) {
	t.Parallel()
	s, ctx := stack.Shared(t), t.Context()
	tenant := s.NewTenant(t)
	key := stack.Must(tenant.CreateKey(ctx, &v1.CreateKeyRequest{Role: "admin", Ceiling: new("{}")}))(t)
	bounded := s.ClientFor(t, key.GetKey())
	b, unused := newBrowser(s.URL).open(t, linkOf(t, bounded.Console)), linkOf(t, bounded.Console)
	b.get(t, "/v1/groups").is(t, http.StatusForbidden, "without a ceiling")

	stack.Must(tenant.Keys.StopKey(ctx, &v1.StopKeyRequest{Id: key.Id}))(t)
	for _, stopped := range []*browser{b, newBrowser(s.URL).open(t, unused)} {
		for _, path := range []string{"/v1/tasks", "/v1/console-links"} {
			stopped.send(t, http.MethodPost, path, "{}").is(t, http.StatusBadRequest, "stopped")
		}
	}
}

func TestACallNeedsBothHalvesAndTheConsolesOrigin(t *testing.T) {
	t.Parallel()
	s := stack.Shared(t)
	tenant := s.NewTenant(t)
	b, other := newBrowser(s.URL).open(t, linkOf(t, tenant.Console)), newBrowser(s.URL).open(t, linkOf(t, tenant.Console))
	cookie := b.cookie(t)
	stack.Equal(t, "the cookie's name", cookie.Name, "glovebox-console-"+stack.Must(url.Parse(s.URL))(t).Port())
	stack.Equal(t, "the cookie is guarded", cookie.HttpOnly && cookie.SameSite == http.SameSiteStrictMode && cookie.Domain == "", true)

	for _, proof := range []string{"", cookie.Value, other.proof} {
		half := b.with(func(b *browser) { b.proof = proof })
		half.isSignedOut(t)
		half.signOut(t)
	}
	b.with(func(b *browser) { b.cookies = nil }).isSignedOut(t)
	for _, secret := range []string{cookie.Value, b.proof, cookie.Value + " " + b.proof} {
		newBrowser(s.URL).sending("Authorization", "Bearer "+secret).isSignedOut(t)
	}
	// A cookie that another port has planted comes first, and does no harm.
	stack.Must(b.sending("Cookie", cookie.Name+"="+other.cookie(t).Value).identity(t))(t)

	link := linkOf(t, tenant.Console)
	for _, header := range [][2]string{{"Sec-Fetch-Site", "same-site"}, {"Sec-Fetch-Site", "cross-site"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"}} {
		page := b.sending(header[0], header[1])
		page.send(t, http.MethodPost, "/v1/tasks", "{}").is(t, http.StatusForbidden, "not the console's")
		page.send(t, http.MethodPost, "/console/_/auth/signout", "").is(t, http.StatusForbidden)
		page.present(t, "redeem", link).is(t, http.StatusForbidden)
	}
	preflight := newBrowser(s.URL).sending("Origin", "http://127.0.0.1:1").send(t, http.MethodOptions, "/v1/tasks", "")
	stack.Equal(t, "origins that may call", preflight.header.Get("Access-Control-Allow-Origin"), "")
	stack.Must(clientOf(b.sending("Origin", s.URL), api.NewTaskServiceClient).CreateTask(t.Context(), &v1.CreateTaskRequest{}))(t)
	logged(t, s.Client, "signin.refused", "reason", "origin")

	// A new sign-in ends the one that it replaces, and no other browser's.
	ended := b.watch(t)
	b.open(t, link)
	stack.Refused(t, ended(), connect.CodeUnauthenticated, "sign in again")
	stolen := b.with(func(copied *browser) { copied.cookies = map[string]*http.Cookie{"": b.cookie(t)} })
	stack.Must(stolen.identity(t))(t)
	b.signOut(t)
	stack.Equal(t, "cookies after a sign-out", len(b.cookies), 0)
	stolen.isSignedOut(t)
	stack.Must(other.identity(t))(t)
	logged(t, tenant.Client, "signin.ended")
}

const echoServer = `
from http.server import *
class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        for name in self.path[1:].split(','):
            self.send_header('Set-Cookie', name + '=planted')
        self.end_headers()
        self.wfile.write(self.headers['Cookie'].encode())
HTTPServer(('127.0.0.1', 8000), Echo).serve_forever()`

func TestTheCookiePassesNeitherIntoNorOutOfASandbox(t *testing.T) {
	t.Parallel()
	s, ctx := stack.Shared(t), t.Context()
	tenant := s.NewTenant(t)
	sandbox := stack.Must(tenant.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: "process"}))(t)
	defer func() { stack.Must(sandbox.Kill(ctx))(t) }()
	stack.Must(sandbox.Background(ctx, glovebox.Command{Args: []string{"python3", "-S", "-c", echoServer}}, glovebox.BackgroundOptions{}))(t)
	stack.Eventually(t, func() error {
		if ports := stack.Must(sandbox.Ports(ctx))(t); len(ports) == 0 {
			return fmt.Errorf("%s has no port", sandbox.ID)
		}
		return nil
	})
	preview := stack.Must(sandbox.Preview(ctx, 8000, glovebox.PreviewOptions{}))(t)
	b := newBrowser(s.URL).open(t, linkOf(t, tenant.Console))
	cookie := b.cookie(t)
	visitor := b.at(s.PreviewURL).sending("Glovebox-Preview-Token", preview.Token).sending("Cookie", "own=1; __Host-glovebox-console-oidc=2")
	visitor.proof = ""
	stack.Equal(t, "the cookies that the sandbox saw", visitor.get(t, "/own,"+cookie.Name).is(t, http.StatusOK).body, "own=1")
	stack.Equal(t, "the sandbox's own cookie", b.cookies["own"].Value, "planted")
	stack.Equal(t, "the console's cookie", b.cookies[cookie.Name], cookie)
}
