package oidctest

import (
	"crypto/rand"
	"net/http"
	"net/http/cookiejar"
	"os"
	"strings"
	"testing"
)

// OperatorGroup is the group whose members [Provider.Flags] makes operators.
const OperatorGroup = "operators"

// Shared returns a provider that ends with the test binary.
func Shared() *Provider {
	p, err := New()
	if err != nil {
		panic(err)
	}
	return p
}

// Flags have `glovebox up` or `serve api` use the provider. The client's secret goes into this process's environment.
func (p *Provider) Flags() []string {
	_ = os.Setenv("GLOVEBOX_OIDC_CLIENT_SECRET", ClientSecret)
	return []string{"--oidc-issuer=" + p.Issuer, "--oidc-client-id=" + ClientID, "--oidc-operator-group=" + OperatorGroup}
}

// Join signs a new person in to the instance at url, which makes them a member wherever the group has a role.
func (p *Provider) Join(t testing.TB, url, group string) {
	t.Helper()
	jar, _ := cookiejar.New(nil) // It fails on no options.
	client := &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	follow := func(address string) string {
		response, err := client.Get(address)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.Header.Get("Location")
	}
	email := strings.ToLower(rand.Text()) + "@corp.example"
	p.Put(Account{Email: email, Groups: []string{group}})
	back, err := p.SignIn(t.Context(), follow(url+"/console/_/auth/oidc"), email)
	if err != nil {
		t.Fatal(err)
	}
	if end := follow(back); !strings.Contains(end, "#token=") {
		t.Fatalf("the sign-in ended at %s", end)
	}
}
