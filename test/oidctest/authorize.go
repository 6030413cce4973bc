package oidctest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// The form posts to its own address, which has the client's request.
const form = `<!doctype html>
<html lang="en">
<title>Identity provider</title>
<link rel="icon" href="data:,">
<form method="post"><label>Account <input name="account" autofocus></label> <button>Continue</button></form>
</html>`

// grant is what a code stands for.
type grant struct {
	account                    Account
	redirect, challenge, nonce string
	scopes                     []string
}

// readRequest returns the grant that a client asks for, and where the answer goes.
func readRequest(query url.Values) (grant, *url.URL, error) {
	g := grant{redirect: query.Get("redirect_uri"), challenge: query.Get("code_challenge"), nonce: query.Get("nonce"), scopes: strings.Fields(query.Get("scope"))}
	back, err := url.Parse(g.redirect)
	switch {
	case query.Get("client_id") != ClientID:
		err = errors.New("client_id is unknown")
	case err != nil || back.Hostname() != "localhost" && !strings.HasSuffix(back.Hostname(), ".example") && !net.ParseIP(back.Hostname()).IsLoopback():
		err = errors.New("redirect_uri must be on loopback, or under .example")
	case query.Get("response_type") != "code":
		err = errors.New("response_type must be code")
	case !slices.Contains(g.scopes, "openid"):
		err = errors.New("scope must have openid")
	case query.Get("code_challenge_method") != "S256" || g.challenge == "":
		err = errors.New("a code_challenge by S256 is needed")
	case query.Get("state") == "" || g.nonce == "":
		err = errors.New("a state and a nonce are needed")
	}
	return g, back, err
}

func showForm(w http.ResponseWriter, r *http.Request) {
	if _, _, err := readRequest(r.URL.Query()); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, form)
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	g, back, err := readRequest(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	email := r.PostFormValue("account")
	p.mu.Lock()
	defer p.mu.Unlock()
	var known bool
	if g.account, known = p.accounts[email]; !known {
		http.Error(w, "there is no such account", http.StatusForbidden)
		return
	}
	answer := back.Query()
	answer.Set("state", r.URL.Query().Get("state"))
	if g.account.Fault == WrongState {
		answer.Set("state", rand.Text())
	}
	if g.account.Fault == Denied {
		answer.Set("error", "access_denied")
	} else {
		code := rand.Text()
		p.codes[code] = g
		answer.Set("code", code)
	}
	back.RawQuery = answer.Encode()
	http.Redirect(w, r, back.String(), http.StatusSeeOther)
}

// SignIn does without a browser what a person does at the address that a client sent them to.
// It returns the client's address that they are sent back to, and does not open it.
func (p *Provider) SignIn(ctx context.Context, address, email string) (string, error) {
	if !strings.HasPrefix(address, p.Issuer+"/authorize?") {
		return "", fmt.Errorf("%q is not the provider's form", address)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(url.Values{"account": {email}}.Encode()))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSeeOther {
		reason, _ := io.ReadAll(response.Body)
		return "", fmt.Errorf("the provider answered %s: %s", response.Status, reason)
	}
	return response.Header.Get("Location"), nil
}
