package oidctest

import (
	"encoding/json"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"
)

const email, verifier = "approver@corp.example", "a-verifier-that-has-the-forty-three-characters"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func client(p *Provider) *oauth2.Config {
	return &oauth2.Config{
		ClientID: ClientID, ClientSecret: ClientSecret, RedirectURL: "http://127.0.0.1/back", Scopes: []string{"openid", "email"},
		Endpoint: oauth2.Endpoint{AuthURL: p.Issuer + "/authorize", TokenURL: p.Issuer + "/token", AuthStyle: oauth2.AuthStyleInHeader},
	}
}

func newCode(t *testing.T, p *Provider) string {
	t.Helper()
	address, err := p.SignIn(t.Context(), client(p).AuthCodeURL("state", oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("nonce", "nonce")), email)
	check(t, err)
	back, err := url.Parse(address)
	check(t, err)
	return back.Query().Get("code")
}

// verifiedClaims signs in, and checks the ID token with the published key.
func verifiedClaims(t *testing.T, p *Provider) (claims map[string]any, err error) {
	t.Helper()
	tokens, err := client(p).Exchange(t.Context(), newCode(t, p), oauth2.VerifierOption(verifier))
	check(t, err)
	response, err := http.Get(p.Issuer + "/keys")
	check(t, err)
	defer response.Body.Close()
	var keys jose.JSONWebKeySet
	check(t, json.NewDecoder(response.Body).Decode(&keys))
	token, err := jwt.ParseSigned(tokens.Extra("id_token").(string), []jose.SignatureAlgorithm{jose.RS256})
	if err != nil {
		return nil, err
	}
	err = token.Claims(keys, &claims)
	return claims, err
}

func TestOnlyASoundTokenVerifies(t *testing.T) {
	p := Start(t, Account{Email: email, Groups: []string{"security"}, Claims: map[string]any{"aud": "another", "email_verified": nil}})
	claims, err := verifiedClaims(t, p)
	check(t, err)
	for name, want := range map[string]any{"iss": p.Issuer, "nonce": "nonce", "email": email, "groups": []any{"security"}, "aud": "another", "email_verified": nil} {
		if !reflect.DeepEqual(claims[name], want) {
			t.Errorf("%s: got %v, want %v", name, claims[name], want)
		}
	}
	for _, fault := range []Fault{ForeignKey, Unsigned, SharedSecret} {
		p.Put(Account{Email: email, Fault: fault})
		if _, err := verifiedClaims(t, p); err == nil {
			t.Errorf("a token with the fault %s verifies", fault)
		}
	}
}

func TestACarelessClientIsRefused(t *testing.T) {
	p := Start(t, Account{Email: email})
	refused := func(err error, reason string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
	exchange := func(config *oauth2.Config, code, verifier string) error {
		_, err := config.Exchange(t.Context(), code, oauth2.VerifierOption(verifier))
		return err
	}
	_, err := p.SignIn(t.Context(), client(p).AuthCodeURL("state"), email)
	refused(err, "code_challenge")
	_, err = p.SignIn(t.Context(), client(p).AuthCodeURL("state", oauth2.S256ChallengeOption(verifier)), email)
	refused(err, "nonce")

	stranger, moved, code := client(p), client(p), newCode(t, p)
	stranger.ClientSecret, moved.RedirectURL = "guess", "http://127.0.0.1/elsewhere"
	refused(exchange(stranger, code, verifier), "invalid_client")
	check(t, exchange(client(p), code, verifier))
	refused(exchange(client(p), code, verifier), "unknown or used")
	refused(exchange(client(p), newCode(t, p), "guess"), "code_verifier")
	refused(exchange(moved, newCode(t, p), verifier), "redirect_uri")
}
