package secrets

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	mintTimeout = 8 * time.Second
	// assumedLife is that of a token whose server states none.
	assumedLife = 5 * time.Minute
)

// oauthErrors are those of RFC 6749. Nothing else of a refusal is repeated, since it may echo the client secret.
var oauthErrors = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope"}

// accessToken is what a token URL gave.
type accessToken struct {
	value                        secretstore.Value
	mintedAt, refreshAt, expires time.Time
}

// mint runs the client credentials grant. The tenant chose the URL, so the address guard applies.
func mint(ctx context.Context, dialer *netguard.Dialer, secret db.Secret, clientSecret secretstore.Value) (accessToken, error) {
	transport := dialer.Transport(secret.Tenant, netguard.Public)
	transport.DisableKeepAlives = true
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	config := clientcredentials.Config{
		TokenURL: secret.OauthTokenUrl, ClientID: secret.OauthClientID, ClientSecret: clientSecret.Reveal(), Scopes: secret.OauthScopes,
	}
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, client), mintTimeout)
	defer cancel()
	asked := time.Now()
	reply, err := config.Token(ctx)
	if err != nil {
		return accessToken{}, &secretstore.Failure{Reason: "its token URL gave no token: " + whyNoToken(err)}
	}
	value, life := secretstore.NewValue(reply.AccessToken), assumedLife
	if !reply.Expiry.IsZero() {
		life = time.Until(reply.Expiry)
	}
	flaw := value.Flaw()
	if flaw == "" && life <= 0 {
		flaw = "has expired"
	}
	if flaw != "" {
		return accessToken{}, &secretstore.Failure{Reason: "its token URL gave a token that " + flaw}
	}
	return accessToken{value: value, mintedAt: time.Now(), refreshAt: asked.Add(life / 4 * 3), expires: asked.Add(life)}, nil
}

func whyNoToken(err error) string {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := refusal.Response.StatusCode
		switch {
		case status/100 == 3:
			return fmt.Sprintf("it answered %d, and no redirect is followed", status)
		case slices.Contains(oauthErrors, refusal.ErrorCode):
			return fmt.Sprintf("it answered %d, %s", status, refusal.ErrorCode)
		}
		return fmt.Sprintf("it answered %d", status)
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return netguard.Explain(err)
	}
	return "its reply held no access_token"
}
