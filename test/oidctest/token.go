package oidctest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
)

var encode = base64.RawURLEncoding.EncodeToString

func (p *Provider) exchange(w http.ResponseWriter, r *http.Request) {
	refuse := func(status int, code, reason string) {
		reply(w, status, map[string]string{"error": code, "error_description": reason})
	}
	id, secret, basic := r.BasicAuth()
	if !basic {
		id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	if id != ClientID || secret != ClientSecret {
		refuse(http.StatusUnauthorized, "invalid_client", "the client's id or secret is wrong")
		return
	}
	g, known := p.spend(r.PostFormValue("code"))
	verifier := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	tokens := map[string]any{"access_token": rand.Text(), "token_type": "Bearer", "expires_in": 3600}
	switch {
	case r.PostFormValue("grant_type") != "authorization_code":
		refuse(http.StatusBadRequest, "unsupported_grant_type", "grant_type must be authorization_code")
	case !known:
		refuse(http.StatusBadRequest, "invalid_grant", "the code is unknown or used")
	case r.PostFormValue("redirect_uri") != g.redirect:
		refuse(http.StatusBadRequest, "invalid_grant", "redirect_uri is not that of the code")
	case encode(verifier[:]) != g.challenge:
		refuse(http.StatusBadRequest, "invalid_grant", "code_verifier does not fit the challenge")
	case g.account.Fault == TokenFailure:
		refuse(http.StatusInternalServerError, "server_error", "the provider failed")
	case g.account.Fault == NoIDToken:
		reply(w, http.StatusOK, tokens)
	default:
		var err error
		if tokens["id_token"], err = p.sign(g.claims(p.Issuer, time.Now()), g.account.Fault); err != nil {
			refuse(http.StatusInternalServerError, "server_error", err.Error())
			return
		}
		reply(w, http.StatusOK, tokens)
	}
}

// spend returns a code's grant, once.
func (p *Provider) spend(code string) (grant, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	g, known := p.codes[code]
	delete(p.codes, code)
	return g, known
}

// claims has the groups whatever the scopes are, as at the providers that know no scope for them.
func (g grant) claims(issuer string, now time.Time) map[string]any {
	subject := sha256.Sum256([]byte(g.account.Email))
	claims := map[string]any{
		"iss": issuer, "aud": ClientID, "sub": fmt.Sprintf("%x", subject[:10]), "nonce": g.nonce,
		"iat": now.Unix(), "exp": now.Add(time.Hour).Unix(), "groups": append([]string{}, g.account.Groups...),
	}
	if slices.Contains(g.scopes, "email") {
		claims["email"], claims["email_verified"] = g.account.Email, true
	}
	if slices.Contains(g.scopes, "profile") && g.account.Name != "" {
		claims["name"] = g.account.Name
	}
	maps.Copy(claims, g.account.Claims)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return claims
}

func (p *Provider) sign(claims map[string]any, fault Fault) (string, error) {
	payload, err := json.Marshal(claims)
	if err != nil {
		return "", err
	}
	key, algorithm := p.signingKey(), jose.RS256
	switch fault {
	case Unsigned:
		return encode([]byte(`{"alg":"none"}`)) + "." + encode(payload) + ".", nil
	case SharedSecret:
		key.Key, algorithm = []byte(ClientSecret), jose.HS256
	case ForeignKey:
		if key.Key, err = rsa.GenerateKey(rand.Reader, 2048); err != nil {
			return "", err
		}
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}
