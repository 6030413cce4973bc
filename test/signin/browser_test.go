package signin

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"connectrpc.com/connect"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	api "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// browser keeps what a browser does, and sends what the console's script does.
type browser struct {
	url           string
	cookies       map[string]*http.Cookie
	proof, tenant string
	// header is added to each request.
	header http.Header
}

func newBrowser(url string) *browser {
	return &browser{url: url, cookies: map[string]*http.Cookie{}, header: http.Header{}}
}

// with returns a copy that shares the cookies.
func (b browser) with(change func(*browser)) *browser {
	b.header = b.header.Clone()
	change(&b)
	return &b
}

func (b *browser) at(url string) *browser    { return b.with(func(b *browser) { b.url = url }) }
func (b *browser) in(tenant string) *browser { return b.with(func(b *browser) { b.tenant = tenant }) }

func (b *browser) sending(name, value string) *browser {
	return b.with(func(b *browser) { b.header.Set(name, value) })
}

// Do follows no redirect.
func (b *browser) Do(r *http.Request) (*http.Response, error) {
	for name, values := range b.header {
		r.Header[name] = values
	}
	for _, cookie := range b.cookies {
		r.AddCookie(cookie)
	}
	if b.proof != "" {
		r.Header.Set("Glovebox-Console", b.proof)
		r.Header.Set("Glovebox-Tenant", b.tenant)
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	for _, cookie := range response.Cookies() {
		if b.cookies[cookie.Name] = cookie; cookie.MaxAge < 0 {
			delete(b.cookies, cookie.Name)
		}
	}
	return response, nil
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (b *browser) send(t testing.TB, method, path, body string) answer {
	t.Helper()
	response, err := b.Do(stack.Must(http.NewRequestWithContext(t.Context(), method, b.url+path, strings.NewReader(body)))(t))
	stack.Check(t, err)
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(stack.Must(io.ReadAll(response.Body))(t))}
}

func (b *browser) get(t testing.TB, path string) answer {
	t.Helper()
	return b.send(t, http.MethodGet, path, "")
}

func (a answer) is(t testing.TB, status int, phrases ...string) answer {
	t.Helper()
	if a.status != status {
		t.Fatalf("got %d, want %d: %s", a.status, status, a.body)
	}
	stack.Contains(t, a.body, phrases...)
	return a
}

func fragmentOf(t testing.TB, link string) url.Values {
	t.Helper()
	return stack.Must(url.ParseQuery(stack.Must(url.Parse(link))(t).EscapedFragment()))(t)
}

// present posts the token of a link to one of the sign-in's routes.
func (b *browser) present(t testing.TB, route, link string) answer {
	t.Helper()
	return b.send(t, http.MethodPost, "/console/_/auth/"+route, `{"token": "`+fragmentOf(t, link).Get("token")+`"}`)
}

func (b *browser) open(t testing.TB, link string) *browser {
	t.Helper()
	var reply struct{ Proof, Tenant string }
	stack.Check(t, json.Unmarshal([]byte(b.present(t, "redeem", link).is(t, http.StatusOK).body), &reply))
	b.proof, b.tenant = reply.Proof, reply.Tenant
	return b
}

func (b *browser) signOut(t testing.TB) {
	t.Helper()
	b.send(t, http.MethodPost, "/console/_/auth/signout", "").is(t, http.StatusOK)
}

// cookie returns the only one.
func (b *browser) cookie(t testing.TB) (only *http.Cookie) {
	t.Helper()
	stack.Equal(t, "cookies", len(b.cookies), 1)
	for _, only = range b.cookies {
		break
	}
	return only
}

func clientOf[Client any](b *browser, create func(connect.HTTPClient, string, ...connect.ClientOption) Client) Client {
	return create(b, b.url)
}

func (b *browser) console() api.ConsoleServiceClient { return clientOf(b, api.NewConsoleServiceClient) }

func (b *browser) identity(t testing.TB) (*v1.Identity, error) {
	return b.console().GetIdentity(t.Context(), &v1.GetIdentityRequest{})
}

func (b *browser) isSignedOut(t testing.TB) {
	t.Helper()
	stack.Refused(t, stack.ErrOf(b.identity(t)), connect.CodeUnauthenticated)
}

func linkOf(t testing.TB, console api.ConsoleServiceClient) string {
	t.Helper()
	return stack.Must(console.CreateConsoleLink(t.Context(), &v1.CreateConsoleLinkRequest{}))(t).Url
}

// watch opens a stream, and returns a function that waits for its end.
func (b *browser) watch(t testing.TB) (end func() error) {
	t.Helper()
	stream := stack.Must(clientOf(b, api.NewEventServiceClient).WatchEvents(patient(t), &v1.WatchEventsRequest{}))(t)
	t.Cleanup(func() { _ = stream.Close() })
	if !stream.Receive() {
		t.Fatal(stream.Err())
	}
	return func() error {
		for stream.Receive() {
			continue
		}
		return stream.Err()
	}
}
