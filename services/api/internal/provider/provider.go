// Package provider asks an OpenID provider who a person is, by the code flow with PKCE.
package provider

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/accounts"
)

const (
	requestTimeout = 10 * time.Second
	// A provider's description is read again after keepFor, or after retryAfter if reading it failed.
	keepFor, retryAfter = time.Hour, time.Second
	// maxExchanges bounds the requests that those who are not signed in can cause at once.
	maxExchanges = 16
)

// The errors of a [Provider] wrap one of these.
var (
	ErrUnreachable = errors.New("the provider cannot be used")
	ErrRejected    = errors.New("the provider's answer was not accepted")
	ErrUnverified  = errors.New("the provider does not vouch for the person's address")
)

// Config names a provider, and this client of it.
type Config struct {
	Issuer, ClientID string
	// ClientSecret is empty for a public client.
	ClientSecret secretstore.Value
	// Scopes are asked for beside `openid`.
	Scopes []string
	Claims ClaimNames
	// Roots, if set, take the place of the system's authorities.
	Roots *x509.CertPool
}

// Attempt is one sign-in. Only its browser and this server know Verifier.
type Attempt struct{ Callback, State, Nonce, Verifier string }

// Provider is safe for concurrent use.
type Provider struct {
	config    Config
	client    *http.Client
	exchanges chan struct{}

	mu        sync.Mutex
	described *oidc.Provider
	failure   error
	until     time.Time
}

// New calls nobody, so a provider that is down holds up only those who sign in.
func New(config Config) *Provider {
	return &Provider{config: config, exchanges: make(chan struct{}, maxExchanges), client: &http.Client{
		Timeout: requestTimeout,
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: config.Roots}, IdleConnTimeout: time.Minute,
		},
		// A redirect could take a code and the client's secret anywhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Protected reports whether what is sent to a URL stays off the network or is under TLS.
func Protected(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (u.Hostname() == "localhost" || ip.IsLoopback())
}

// describe keeps the last description for as long as it gets no newer. Callers wait for one reading together.
func (p *Provider) describe() (*oidc.Provider, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().After(p.until) {
		described, err := p.discover()
		if p.failure, p.until = err, time.Now().Add(retryAfter); err == nil {
			p.described, p.until = described, time.Now().Add(keepFor)
		}
	}
	if p.described == nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, p.failure)
	}
	return p.described, nil
}

func (p *Provider) discover() (*oidc.Provider, error) {
	described, err := oidc.NewProvider(oidc.ClientContext(context.Background(), p.client), p.config.Issuer)
	if err != nil {
		return nil, err
	}
	var keys struct {
		URL string `json:"jwks_uri"`
	}
	if err := described.Claims(&keys); err != nil {
		return nil, err
	}
	for _, address := range []string{described.Endpoint().AuthURL, described.Endpoint().TokenURL, keys.URL} {
		if !Protected(address) {
			return nil, fmt.Errorf("its description names %.200q, which is not an https URL", address)
		}
	}
	return described, nil
}

func (p *Provider) oauth(described *oidc.Provider, attempt Attempt) *oauth2.Config {
	return &oauth2.Config{
		ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret.Reveal(), Endpoint: described.Endpoint(), RedirectURL: attempt.Callback,
		Scopes: slices.Compact(slices.Sorted(slices.Values(append([]string{oidc.ScopeOpenID}, p.config.Scopes...)))),
	}
}

// Begin returns where to send the browser.
func (p *Provider) Begin(attempt Attempt) (string, error) {
	described, err := p.describe()
	if err != nil {
		return "", err
	}
	return p.oauth(described, attempt).AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)), nil
}

// Finish trades the code that the browser came back with for a person.
func (p *Provider) Finish(ctx context.Context, attempt Attempt, code string) (person accounts.Person, _ error) {
	described, err := p.describe()
	if err != nil {
		return person, err
	}
	ctx, cancel := context.WithTimeout(oidc.ClientContext(ctx, p.client), 2*requestTimeout)
	defer cancel()
	select {
	case p.exchanges <- struct{}{}:
		defer func() { <-p.exchanges }()
	case <-ctx.Done():
		return person, fmt.Errorf("%w: %d other sign-ins wait for it", ErrUnreachable, maxExchanges)
	}
	tokens, err := p.oauth(described, attempt).Exchange(ctx, code, oauth2.VerifierOption(attempt.Verifier))
	if err != nil {
		return person, exchangeFailure(err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := described.Verifier(&oidc.Config{ClientID: p.config.ClientID}).Verify(ctx, raw)
	if err != nil {
		return person, fmt.Errorf("%w: the ID token: %w", ErrRejected, err)
	}
	var claims map[string]any
	switch err := token.Claims(&claims); {
	case err != nil:
		return person, fmt.Errorf("%w: the ID token: %w", ErrRejected, err)
	case token.Nonce != attempt.Nonce:
		return person, fmt.Errorf("%w: the ID token is of another sign-in", ErrRejected)
	case claims["azp"] != nil && claims["azp"] != p.config.ClientID:
		return person, fmt.Errorf("%w: the ID token was issued to another client", ErrRejected)
	}
	return p.config.Claims.personOf(p.config.Issuer, claims)
}

// exchangeFailure leaves out the provider's words, which may quote the code or the secret.
func exchangeFailure(err error) error {
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	kind := ErrRejected
	if refusal.Response.StatusCode >= http.StatusInternalServerError {
		kind = ErrUnreachable
	}
	return fmt.Errorf("%w: it answered the code with %.64q", kind, cmp.Or(refusal.ErrorCode, refusal.Response.Status))
}
