package secrets_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/netguard"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets/storetest"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const clientSecret = "client-secret-12345"

func TestOAuth(t *testing.T) {
	database := storetest.NewDatabase(t)
	for name, test := range map[string]func(fixture){
		"callers share a token until the secret changes":  fixture.sharesTokens,
		"a token is replaced before it expires":           fixture.refreshesTokens,
		"rejections replace a token, but not without end": fixture.limitsRejections,
		"a bad answer is named and never repeated":        fixture.explainsTokenURLs,
		"a guarded address is never dialed":               fixture.guardsTokenURLs,
	} {
		t.Run(name, func(t *testing.T) { test(newFixture(t, database)) })
	}
}

func (f fixture) putClient() {
	f.Helper()
	req := request(clientSecret, "api.tickets.example")
	req.Oauth = &v1.OauthClient{TokenUrl: "https://login.example/token", ClientId: "agent", Scopes: []string{"read", "list"}}
	f.put(req)
}

// serveTokens stores an OAuth client whose token URL leads to answer, on loopback.
func (f fixture) serveTokens(answer http.HandlerFunc) {
	certificate := selfsigned.New(f.T, "login.example")
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		answer(w, r)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate.TLS}}
	server.StartTLS()
	f.Cleanup(server.Close)
	f.Dialer = &netguard.Dialer{
		Roots:  certificate.Roots,
		Routes: []netguard.Route{{Tenant: f.tenant, Host: "login.example", Port: 443, To: server.Listener.Addr().String()}},
		Lookup: func(context.Context, string) ([]netip.Addr, error) { return nil, errors.New("no name is looked up") },
	}
	f.putClient()
}

// tokenServer numbers its tokens.
type tokenServer struct {
	life   int
	minted atomic.Int32
	down   atomic.Bool
}

func (s *tokenServer) answer(w http.ResponseWriter, r *http.Request) {
	id, password, _ := r.BasicAuth()
	switch {
	case s.down.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
	case id != "agent" || password != clientSecret || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != "read list":
		w.WriteHeader(http.StatusUnauthorized)
	default:
		fmt.Fprintf(w, `{"access_token": "access-token-%d", "token_type": "Bearer", "expires_in": %d}`, s.minted.Add(1), s.life)
	}
}

func (f fixture) sharesTokens() {
	f.serveTokens((&tokenServer{life: 3600}).answer)
	f.equal("tokens", leaseAtOnce("sbx_1", f), "map[access-token-1:true]")
	f.equal("another sandbox's", f.lease("sbx_2", false).Value, "access-token-1")
	f.putClient()
	f.equal("after a rotation", f.lease("sbx_1", false).Value, "access-token-2")
}

func (f fixture) refreshesTokens() {
	server := &tokenServer{life: 6}
	f.serveTokens(server.answer)
	began := time.Now()
	f.equal("it is good for half its life at most", f.lease("sbx_1", false).GoodFor.AsDuration() <= 3*time.Second, true)
	f.await("token", func() any { return f.lease("sbx_1", false).Value }, "access-token-2")
	if after := time.Since(began); after < 4*time.Second || after > 6*time.Second {
		f.Errorf("it was replaced after %v", after)
	}

	server.down.Store(true)
	began = time.Now()
	f.await("it fails", func() any { return f.tryLease("sbx_1", false) != nil }, true)
	f.equal("the last token served to its end", time.Since(began) > 5*time.Second, true)
	server.down.Store(false)
	f.await("it works", func() any { return f.tryLease("sbx_1", false) == nil }, true)
	f.equal("token", f.lease("sbx_1", false).Value, "access-token-3")
}

func (f fixture) limitsRejections() {
	server := &tokenServer{life: 3600}
	f.serveTokens(server.answer)
	f.lease("sbx_1", false)
	f.equal("token", f.lease("sbx_1", true).Value, "access-token-2")
	for range 20 {
		f.lease("sbx_1", true)
	}
	f.equal("tokens minted", server.minted.Load(), 4)

	f.putClient()
	shared := f.lease("sbx_1", false).Value
	server.down.Store(true)
	stack.Refused(f.T, f.tryLease("sbx_1", true), connect.CodeUnavailable, "503")
	f.equal("another sandbox's token", f.lease("sbx_2", false).Value, shared)
}

func (f fixture) explainsTokenURLs() {
	for _, c := range []struct {
		status       int
		body, reason string
	}{
		{401, `{"error": "invalid_client", "error_description": "` + clientSecret + `"}`, "401, invalid_client"},
		{400, `{"error": "` + clientSecret + `"}`, "answered 400"},
		{307, ``, "no redirect is followed"},
		{200, clientSecret, "no access_token"},
		{200, `{"access_token": "token-12345\r\nX-Other: 1"}`, "control character"},
		{200, `{"access_token": "token-12345", "expires_in": -1}`, "has expired"},
	} {
		var calls atomic.Int32
		f.serveTokens(func(w http.ResponseWriter, r *http.Request) {
			f.equal("path", r.URL.Path, "/token")
			calls.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		for range 5 {
			err := f.tryLease("sbx_1", false)
			stack.Refused(f.T, err, connect.CodeUnavailable, c.reason)
			f.equal("the error holds the client secret", strings.Contains(fmt.Sprint(err), clientSecret), false)
		}
		// One mint offers the client's login in the header, then in the body.
		f.equal(c.reason+": it was asked for one token", calls.Load() <= 2, true)
	}
	f.Dialer.Roots = selfsigned.New(f.T, "login.example").Roots
	f.putClient()
	stack.Refused(f.T, f.tryLease("sbx_1", false), connect.CodeUnavailable, "certificate")
}

func (f fixture) guardsTokenURLs() {
	for _, address := range []string{"127.0.0.1", "10.0.0.1", "169.254.169.254"} {
		f.Dialer = &netguard.Dialer{
			Routes: []netguard.Route{{Tenant: "another", Host: "login.example", Port: 443, To: "127.0.0.1:1"}},
			Lookup: func(context.Context, string) ([]netip.Addr, error) {
				return []netip.Addr{netip.MustParseAddr(address)}, nil
			},
			Connect: func(_ context.Context, address string) (net.Conn, error) {
				f.Errorf("%s would have been dialed", address)
				return nil, errors.New("nothing is dialed")
			},
		}
		f.putClient()
		stack.Refused(f.T, f.tryLease("sbx_1", false), connect.CodeUnavailable, "token URL", "login.example")
	}
}
