// Package oidctest is an OpenID provider on loopback, for tests. It has one client, and the
// code flow alone. It is strict: it wants the client's secret, PKCE by S256, a state and a nonce.
package oidctest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/glovebox-dev/glovebox/test/selfsigned"
)

// The one client.
const (
	ClientID     = "glovebox-console"
	ClientSecret = "the-secret-of-the-one-test-client"
)

// Account is someone who can sign in.
type Account struct {
	Email, Name string
	Groups      []string
	// Claims replace those of the account's ID tokens, such as `sub`, `iss`, `aud`, `exp`,
	// `nonce` or `email_verified`. A nil value leaves its claim out.
	Claims map[string]any
	Fault  Fault
}

// Fault is a wrong answer that an account's sign-ins get.
type Fault string

const (
	// Denied sends the browser back with `error=access_denied`.
	Denied Fault = "denied"
	// WrongState sends it back with a state that the client did not choose.
	WrongState Fault = "wrong-state"
	// TokenFailure answers the token request with a 500.
	TokenFailure Fault = "token-failure"
	// NoIDToken answers it with an access token alone.
	NoIDToken Fault = "no-id-token"
	// ForeignKey signs with a key that is not published, under the id of the one that is.
	ForeignKey Fault = "foreign-key"
	// Unsigned gives a token with `"alg": "none"`.
	Unsigned Fault = "unsigned"
	// SharedSecret signs by HS256, with the client's secret.
	SharedSecret Fault = "shared-secret"
)

// Provider is safe for concurrent use.
type Provider struct {
	// Issuer is at `localhost`, which to a browser is another site than 127.0.0.1.
	Issuer string

	server *http.Server
	// transport trusts the provider's certificate.
	transport http.RoundTripper

	mu       sync.Mutex
	key      jose.JSONWebKey
	down     bool
	accounts map[string]Account // by email
	codes    map[string]grant
}

// Start returns a provider that ends with the test.
func Start(t testing.TB, accounts ...Account) *Provider {
	t.Helper()
	p, err := New()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	for _, account := range accounts {
		p.Put(account)
	}
	return p
}

// StartTLS is [Start] under a certificate for `localhost`.
func StartTLS(t testing.TB, certificate selfsigned.Certificate) *Provider {
	t.Helper()
	p, err := serve(&certificate)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// New is [Start] for a TestMain.
func New() (*Provider, error) { return serve(nil) }

func serve(certificate *selfsigned.Certificate) (*Provider, error) {
	p := &Provider{accounts: map[string]Account{}, codes: map[string]grant{}, transport: http.DefaultTransport}
	if err := p.RotateKey(); err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	scheme, served := "http", net.Listener(listener)
	if certificate != nil {
		config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{certificate.TLS}, RootCAs: certificate.Roots}
		scheme, served, p.transport = "https", tls.NewListener(listener, config), &http.Transport{TLSClientConfig: config.Clone()}
	}
	p.Issuer = fmt.Sprintf("%s://localhost:%d", scheme, listener.Addr().(*net.TCPAddr).Port)

	routes := http.NewServeMux()
	routes.HandleFunc("GET /.well-known/openid-configuration", p.describe)
	routes.HandleFunc("GET /keys", p.publishKey)
	routes.HandleFunc("GET /authorize", showForm)
	routes.HandleFunc("POST /authorize", p.authorize)
	routes.HandleFunc("POST /token", p.exchange)
	p.server = &http.Server{ReadHeaderTimeout: time.Minute, Handler: p.unlessDown(routes)}
	go func() { _ = p.server.Serve(served) }()
	return p, nil
}

// Close stops the provider.
func (p *Provider) Close() { _ = p.server.Close() }

// Put adds an account, or replaces the one with its email.
func (p *Provider) Put(account Account) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.accounts[account.Email] = account
}

// SetDown has every request answered with a 503, or no longer.
func (p *Provider) SetDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = down
}

// RotateKey replaces the signing key, and publishes only the new one.
func (p *Provider) RotateKey() error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.key = jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: string(jose.RS256), Use: "sig"}
	return nil
}

func (p *Provider) signingKey() jose.JSONWebKey {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.key
}

func (p *Provider) unlessDown(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		down := p.down
		p.mu.Unlock()
		if down {
			http.Error(w, "the provider is down", http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (p *Provider) describe(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, map[string]any{
		"issuer":                                p.Issuer,
		"authorization_endpoint":                p.Issuer + "/authorize",
		"token_endpoint":                        p.Issuer + "/token",
		"jwks_uri":                              p.Issuer + "/keys",
		"scopes_supported":                      []string{"openid", "email", "profile", "groups"},
		"response_types_supported":              []string{"code"},
		"subject_types_supported":               []string{"public"},
		"code_challenge_methods_supported":      []string{"S256"},
		"id_token_signing_alg_values_supported": []string{"RS256"},
		"token_endpoint_auth_methods_supported": []string{"client_secret_basic", "client_secret_post"},
	})
}

func (p *Provider) publishKey(w http.ResponseWriter, _ *http.Request) {
	key := p.signingKey()
	reply(w, http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key.Public()}})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
