package console

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/accounts"
	"github.com/glovebox-dev/glovebox/services/api/internal/provider"
)

const (
	callbackRoute = authRoutes + "callback"
	// attemptLife is how long a person has at the provider.
	attemptLife  = 15 * time.Minute
	maxNextBytes = 2000
	maxCodeBytes = 8 << 10
)

// A refusal is a code for which the sign-in page has words.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	noProvider  refusal = "no_provider"
	unreachable refusal = "unreachable"
	denied      refusal = "denied"
	wrongState  refusal = "state"
	rejected    refusal = "rejected"
	unverified  refusal = "unverified"
	noRole      refusal = "no_role"
	blocked     refusal = "blocked"
	failed      refusal = "failed"
)

// attemptCookie must come along when the provider sends the browser back.
func (c *Console) attemptCookie(r *http.Request) *http.Cookie {
	cookie := c.cookie(r, "-oidc")
	cookie.SameSite = http.SameSiteLaxMode
	return cookie
}

// attemptOf derives all of an attempt from a secret in the browser's cookie. So beginning one stores nothing, and any replica can finish it.
func (c *Console) attemptOf(r *http.Request, seed string) provider.Attempt {
	derive := func(purpose string) string {
		sum := sha256.Sum256([]byte(purpose + " " + seed))
		return base64.RawURLEncoding.EncodeToString(sum[:])
	}
	return provider.Attempt{Callback: c.origin(r) + callbackRoute, State: derive("state"), Nonce: derive("nonce"), Verifier: derive("verifier")}
}

func (c *Console) beginOIDC(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	next := pageOrNone(query.Get("next"))
	if c.Provider == nil {
		c.turnAway(w, r, next, noProvider)
		return
	}
	// The cookie must be set where the browser will come back to. A proxy may hide that it is there already.
	if site := c.site(r); site.Host != r.Host && !query.Has("moved") {
		redirect(w, site.String()+r.URL.Path+"?"+url.Values{"next": {next}, "moved": {"1"}}.Encode())
		return
	}
	seed := rand.Text()
	address, err := c.Provider.Begin(c.attemptOf(r, seed))
	if err != nil {
		c.turnAway(w, r, next, err)
		return
	}
	keep(w, c.attemptCookie(r), seed+"."+base64.RawURLEncoding.EncodeToString([]byte(next)), attemptLife)
	redirect(w, address)
}

func (c *Console) finishOIDC(w http.ResponseWriter, r *http.Request) {
	if c.Provider == nil {
		c.turnAway(w, r, "", noProvider)
		return
	}
	attempt, next, ok := c.resume(r)
	if !ok {
		c.turnAway(w, r, "", wrongState)
		return
	}
	keep(w, c.attemptCookie(r), "", 0)
	token, err := c.admit(r, attempt)
	if err != nil {
		c.turnAway(w, r, next, err)
		return
	}
	toSigninPage(w, "token", token, next)
}

// resume finds the attempt of this browser that a request's state belongs to.
func (c *Console) resume(r *http.Request) (_ provider.Attempt, next string, ok bool) {
	for _, cookie := range lastCookies(r, c.attemptCookie(r).Name) {
		seed, encoded, _ := strings.Cut(cookie.Value, ".")
		attempt := c.attemptOf(r, seed)
		if subtle.ConstantTimeCompare([]byte(attempt.State), []byte(r.URL.Query().Get("state"))) == 1 {
			page, _ := base64.RawURLEncoding.DecodeString(encoded) // What is malformed is no page.
			return attempt, pageOrNone(string(page)), true
		}
	}
	return provider.Attempt{}, "", false
}

// admit returns the token of a link for the person whom the provider has sent back.
func (c *Console) admit(r *http.Request, attempt provider.Attempt) (token string, _ error) {
	code, complaint := r.URL.Query().Get("code"), r.URL.Query().Get("error")
	switch {
	case complaint == "access_denied":
		return "", denied
	case complaint != "" || code == "" || len(code) > maxCodeBytes:
		return "", fmt.Errorf("%w: it sent no code, and the error %.64q", provider.ErrRejected, complaint)
	}
	person, err := c.Provider.Finish(r.Context(), attempt, code)
	if err != nil {
		return "", err
	}
	members, err := c.Accounts.SignIn(r.Context(), person)
	if err != nil {
		return "", err
	}
	var keyIDs []string
	why := noRole
	for _, member := range members {
		if member.BlockedAt != nil {
			why = blocked
			c.countPerson(r, member.Tenant, member.Owner, why)
		} else if member.Role != "" {
			keyIDs = append(keyIDs, member.KeyID)
		}
	}
	if keyIDs == nil {
		if why == noRole {
			c.countPerson(r, accounts.DefaultTenant, person.Owner, why)
		}
		return "", why
	}
	link, err := c.Sessions.LinkMember(r.Context(), keyIDs)
	return link.Token, err
}

func (c *Console) countPerson(r *http.Request, tenant, owner string, why refusal) {
	c.Folder.Add(&v1.Event{
		Type: "signin.refused", Tenant: tenant, Details: map[string]string{"reason": string(why), "owner": owner, "address": addressOf(r)},
	}, 0)
}

// turnAway gives the browser a code, and the operator the cause.
func (c *Console) turnAway(w http.ResponseWriter, r *http.Request, next string, err error) {
	why, plain := errors.AsType[refusal](err)
	if !plain {
		why = refusalOf(err)
		c.complaints.Do(func() { slog.Warn("a sign-in by OpenID Connect failed", "error", err) })
	}
	if why != noRole && why != blocked {
		c.countRefusal(r, string(why))
	}
	toSigninPage(w, "error", string(why), next)
}

func refusalOf(err error) refusal {
	switch {
	case errors.Is(err, provider.ErrUnreachable):
		return unreachable
	case errors.Is(err, provider.ErrRejected):
		return rejected
	case errors.Is(err, provider.ErrUnverified), errors.Is(err, accounts.ErrBadOwner):
		return unverified
	}
	return failed
}

// toSigninPage puts what it has to say in the fragment, which no server's log sees.
func toSigninPage(w http.ResponseWriter, name, value, next string) {
	address := signinPage + "#" + name + "=" + value
	if next != "" {
		address += "&next=" + url.QueryEscape(next)
	}
	redirect(w, address)
}

// redirect leaves the address as it is, which [http.Redirect] does not.
func redirect(w http.ResponseWriter, address string) {
	w.Header().Set("Location", address)
	w.WriteHeader(http.StatusSeeOther)
}

// pageOrNone returns next if a browser would take it for one of the console's pages.
func pageOrNone(next string) string {
	u, err := url.Parse(next)
	if err != nil || len(next) > maxNextBytes || !strings.HasPrefix(next, root) || strings.Contains(u.Path, `\`) {
		return ""
	}
	if clean := path.Clean(u.Path) + "/"; !strings.HasPrefix(clean, root) || strings.HasPrefix(clean, root+"_/") {
		return ""
	}
	return next
}
