package egress

import (
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// The proxy resolves the names, so the instance looks up and dials nothing but loopback.
func TestThroughACorporateProxy(t *testing.T) {
	t.Parallel()
	s := newSite()
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := (&http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}).BasicAuth()
		if r.Method != http.MethodConnect || user != "glovebox" || password != "open: sesame" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		} else if r.Host != "api.shop.example:443" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		origin := must(net.Dial("tcp", s.secure.Addr().String()))
		defer origin.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(origin, client) }()
		_, _ = io.Copy(client, origin)
	}))
	proxy.StartTLS()
	defer proxy.Close()

	login, authority := filepath.Join(t.TempDir(), "login"), filepath.Join(t.TempDir(), "proxy.pem")
	check(t, os.WriteFile(login, []byte("glovebox:open: sesame\n"), 0o600))
	check(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw}), 0o600))
	w := settle(t, stack.Start(t, append(instanceFlags(), "--egress-ca="+authority,
		"--egress-proxy="+proxy.URL, "--egress-proxy-resolves", "--egress-proxy-login-file="+login)...), s)

	b := w.box(allow(shopRule, otherRule))
	b.want(sh(`get --http1.1 $SHOP/one; get --http2 $SHOP/two`), "GET /one\nGET /two\n")
	contains(t, b.run(sh(`get -i https://other.example/`)).Stdout, " 502", "the operator's proxy answered 403")
	stack.Equal(t, "arrivals", w.seen(target), "/one | /two")
}
