package e2b

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// caller speaks E2B's protocol over plain HTTP, with one key.
type caller struct {
	*stack.Stack
	t   *testing.T
	key string
}

type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// box is the reply to a create.
type box struct {
	ID      string `json:"sandboxID"`
	Domain  string `json:"domain"`
	Access  string `json:"envdAccessToken"`
	Traffic string `json:"trafficAccessToken"`
}

func (b box) path(rest string) string { return "/sandboxes/" + b.ID + rest }

// begin runs a test in parallel, as the admin of a new tenant.
func begin(t *testing.T) (caller, *stack.Tenant) {
	t.Parallel()
	s := stack.Shared(t)
	tenant := newTenant(t, s)
	return caller{s, t, tenant.Key}, tenant
}

func (c caller) as(key string) caller { return caller{c.Stack, c.t, key} }

// send takes headers as names and values in turn.
func send(t *testing.T, client *http.Client, method, url, body string, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	stack.Check(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	reply, err := client.Do(request)
	stack.Check(t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	stack.Check(t, err)
	return answer{t, reply.StatusCode, reply.Header, string(text)}
}

// call takes a route of the control plane, such as "GET /sandboxes".
func (c caller) call(route, body string, headers ...string) answer {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	return send(c.t, http.DefaultClient, method, c.URL+"/e2b"+path, body, append(headers, "X-API-Key", e2bKey(c.key))...)
}

// get addresses a sandbox.
func (c caller) get(id, path string, headers ...string) answer {
	c.t.Helper()
	return send(c.t, http.DefaultClient, http.MethodGet, c.PreviewURL+path, "", append(headers, "E2b-Sandbox-Id", id)...)
}

func (c caller) health(b box) answer {
	c.t.Helper()
	return c.get(b.ID, "/health", "X-Access-Token", b.Access)
}

func (c caller) create(body string) (b box) {
	c.t.Helper()
	c.call("POST /v2/sandboxes", body).is(201).into(&b)
	c.t.Cleanup(func() { killQuietly(c, b) })
	return b
}

func killQuietly(c caller, b box) {
	request, _ := http.NewRequest(http.MethodDelete, c.URL+"/e2b"+b.path(""), nil)
	request.Header.Set("X-API-Key", e2bKey(c.key))
	if reply, err := http.DefaultClient.Do(request); err == nil {
		_ = reply.Body.Close()
	}
}

// is checks the status and the body, and that an error has E2B's shape.
func (a answer) is(status int, phrases ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("got %d %s, want %d %q", a.status, a.body, status, phrases)
	}
	text := a.body
	if status >= 400 {
		var problem struct {
			Code    int
			Message string
		}
		if a.into(&problem); problem.Code != status || problem.Message == "" {
			a.t.Errorf("%s is not an error in E2B's shape", a.body)
		}
		text = problem.Message
	}
	stack.Contains(a.t, text, phrases...)
	return a
}

func (a answer) into(value any) {
	a.t.Helper()
	stack.Check(a.t, json.Unmarshal([]byte(a.body), value))
}
