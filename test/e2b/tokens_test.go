package e2b

import (
	"crypto/sha256"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestTokenOpensOneSandboxUntilItsKeyIsRevoked(t *testing.T) {
	admin, tenant := begin(t)
	key, other := tenant.NewKey(t, "runner"), tenant.NewKey(t, "admin")
	runner := admin.as(key.GetKey())
	mine, second := runner.create(`{"secure": false}`), runner.create(`{}`)
	runner.health(mine).is(204)
	for _, token := range []string{"", second.Access, mine.Traffic, strings.Replace(mine.Traffic, "gbxt", "gbxa", 1),
		strings.Replace(mine.Access, key.Id, other.Id, 1), strings.Replace(second.Access, second.ID, mine.ID, 1),
		mine.Access[:len(mine.Access)-1], e2bKey(key.GetKey())} {
		runner.get(mine.ID, "/health", "X-Access-Token", token, "E2b-Traffic-Access-Token", mine.Traffic).is(401, "access token")
	}
	for _, path := range []string{"/execute", "/contexts/../execute", "/contexts/%2e%2e/execute"} {
		got := send(t, http.DefaultClient, "POST", runner.PreviewURL+path, `{"code": "1"}`,
			"E2b-Sandbox-Id", mine.ID, "E2b-Sandbox-Port", "49999", "E2b-Traffic-Access-Token", mine.Traffic)
		if got.status < 400 {
			t.Errorf("the traffic token opened %s: %d %s", path, got.status, got.body)
		}
	}
	runner.get("", "/health", "X-Access-Token", mine.Access, "Host", "49983-"+mine.ID+"."+mine.Domain).is(204)
	runner.get("", "/health", "X-Access-Token", mine.Access).is(204)

	var admins box
	admin.call("POST "+mine.path("/connect"), "").is(200).into(&admins)
	_, err := tenant.Keys.RevokeKey(t.Context(), &gloveboxv1.RevokeKeyRequest{Id: key.Id})
	stack.Check(t, err)
	runner.health(mine).is(401, "revoked")
	runner.call("GET "+mine.path(""), "").is(401, "glovebox e2b env")
	admin.health(admins).is(204)
}

func TestKeysCanDoNoMoreThanInTheAPI(t *testing.T) {
	admin, tenant := begin(t)
	b := admin.create(`{}`)
	_, err := tenant.Sandbox(b.ID).WriteFile(t.Context(), "/home/user/secret", strings.NewReader("text"), 0o644)
	stack.Check(t, err)
	admin.get(b.ID, "/files?path=secret", "X-Access-Token", b.Access).is(200, "text")

	stranger := admin.as(newTenant(t, admin.Stack).Key)
	auditor, runner := admin.as(tenant.NewKey(t, "auditor").GetKey()), admin.as(tenant.NewKey(t, "runner").GetKey())
	for _, route := range []string{"DELETE ", "POST /connect", "POST /resume", "POST /pause", "POST /timeout", "POST /refreshes", "POST /fork", "POST /snapshots", "PUT /network"} {
		method, rest, _ := strings.Cut(route, " ")
		body := map[string]string{"/timeout": `{"timeout": 1}`}[rest]
		stranger.call(method+" "+b.path(rest), body).is(404)
		auditor.call(method+" "+b.path(rest), body).is(403)
		runner.call(method+" "+b.path(rest), body).is(403)
	}
	stranger.call("GET "+b.path(""), "").is(404)
	stranger.call("GET "+b.path("/metrics"), "").is(404)
	stranger.call("GET /v2/sandboxes", "").is(200, "[]")
	auditor.call("POST /sandboxes", "{}").is(403, "role")
	admin.as(tenant.NewKey(t, "agent").GetKey()).call("GET /sandboxes", "").is(403, "role")

	// Whoever may read of a sandbox gets tokens, which are worth what that key is.
	for _, reader := range []caller{auditor, runner} {
		var seen box
		reader.call("GET "+b.path(""), "").is(200).into(&seen)
		if got := reader.get(b.ID, "/files?path=secret", "X-Access-Token", seen.Access); got.status < 400 {
			t.Errorf("another key read a file: %d %s", got.status, got.body)
		}
		reader.get(b.ID, "/", "E2b-Sandbox-Port", "8000", "E2b-Traffic-Access-Token", seen.Traffic).is(403)
	}
}

func signedURL(c caller, b box, path, operation string) string {
	hash := sha256.Sum256([]byte(path + ":" + operation + "::" + b.Access))
	return c.PreviewURL + "/files?" + url.Values{"path": {path}, "signature": {"v1_" + base64.RawStdEncoding.EncodeToString(hash[:])}}.Encode()
}

func TestSignatureFindsItsSandbox(t *testing.T) {
	c, tenant := begin(t)
	// An address of its own keeps this test's misses from the others.
	client := &http.Client{Transport: &http.Transport{DialContext: (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}).DialContext}}
	defer client.CloseIdleConnections()
	fetch := func(method, url string, headers ...string) answer {
		return send(t, client, method, url, "", headers...)
	}
	var b, earlier box
	for range 2 {
		earlier, b = b, c.create(`{}`)
		_, err := tenant.Sandbox(b.ID).WriteFile(t.Context(), "/home/user/name", strings.NewReader(b.ID), 0o644)
		stack.Check(t, err)
		fetch("GET", signedURL(c, b, "name", "read")).is(200, b.ID)
	}
	good := signedURL(c, b, "name", "read")
	fetch("GET", good, "E2b-Sandbox-Id", b.ID).is(200, b.ID)
	fetch("GET", good, "E2b-Sandbox-Id", earlier.ID).is(401)
	fetch("POST", good).is(401)
	fetch("GET", good+"&username=root").is(401)
	fetch("GET", good+"&signature_expiration=99999999999").is(401)
	fetch("GET", good+"&signature_expiration=1").is(401, "expired")
	fetch("GET", strings.Replace(good, "path=name", "path=other", 1)).is(401)
	fetch("GET", strings.Replace(good, "/files", "/health", 1), "E2b-Sandbox-Id", b.ID).is(401)
	// This one's text is also that of a write to `name` by the user `user:read:`.
	fetch("POST", strings.Replace(signedURL(c, b, "name:write:user", "read"), "%3Awrite%3Auser", "&username=user:read:", 1)).is(401)

	wrong := signedURL(c, box{}, "name", "read")
	for range 1000 {
		if got := fetch("GET", wrong); got.status != http.StatusUnauthorized {
			got.is(429, "wrong signatures")
			send(t, http.DefaultClient, "GET", good, "").is(200)
			return
		}
	}
	t.Error("wrong signatures are never throttled")
}

func TestVisitorsCannotUseUpTheTenantsRate(t *testing.T) {
	c, tenant := begin(t)
	b := c.create(`{}`)
	update(t, c.Client, tenant.Name, &gloveboxv1.TenantSettings{RequestsPerSecond: new(uint32(2))})
	for _, visit := range []func() answer{
		func() answer {
			return c.get(b.ID, "/", "E2b-Sandbox-Port", "8000", "E2b-Traffic-Access-Token", b.Traffic)
		},
		func() answer {
			return c.get(b.ID, "/contexts/", "E2b-Sandbox-Port", "49999", "E2b-Traffic-Access-Token", b.Traffic)
		},
		func() answer { return send(t, http.DefaultClient, "GET", signedURL(c, b, "absent", "read"), "") },
	} {
		for tries := 0; visit().status != http.StatusTooManyRequests; tries++ {
			if tries == 1000 {
				t.Fatal("visitors are never throttled")
			}
		}
		c.health(b).is(204)
	}
}
