package console

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/sessions"
)

const (
	maxBodyBytes = 1 << 10
	bodyTimeout  = 10 * time.Second
)

// route serves JSON, and lets only the console's own pages post.
func (c *Console) route(serve func(http.ResponseWriter, *http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := c.checkOrigin(r); err != nil && r.Method == http.MethodPost {
			c.countRefusal(r, "origin")
			shown.Write(w, r, err)
			return
		}
		reply, err := serve(w, r)
		if err != nil {
			c.refuse(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply)
	})
}

func (c *Console) describe(http.ResponseWriter, *http.Request) (any, error) {
	return map[string]any{"oidc": c.Provider != nil, "toolsUrl": c.Tools.PublicURL}, nil
}

// peek says as whom a link would sign in, so that a page can ask before it replaces a sign-in.
func (c *Console) peek(w http.ResponseWriter, r *http.Request) (any, error) {
	token, err := readToken(w, r)
	if err != nil {
		return nil, err
	}
	session, err := c.Sessions.Peek(r.Context(), token)
	if err != nil {
		return nil, err
	}
	key := session.Keys[0]
	return map[string]string{"tenant": key.Tenant, "owner": key.Owner, "role": key.Role, "keyId": key.ID}, nil
}

// redeem also ends the session whose cookie it replaces, if the request has that one's proof.
func (c *Console) redeem(w http.ResponseWriter, r *http.Request) (any, error) {
	token, err := readToken(w, r)
	if err != nil {
		return nil, err
	}
	session, halves, err := c.Sessions.Redeem(r.Context(), token, addressOf(r))
	if err != nil {
		return nil, err
	}
	_ = c.endSession(r) // The link is spent, and a session that has lost its cookie only waits to expire.
	keep(w, c.cookie(r, ""), halves.Cookie, time.Until(session.ExpiresAt))
	return map[string]string{"proof": halves.Proof, "tenant": session.Keys[0].Tenant}, nil
}

// signOut leaves the cookie of a request that has no valid proof, since it may be a newer session's.
func (c *Console) signOut(w http.ResponseWriter, r *http.Request) (any, error) {
	switch err := c.endSession(r); {
	case err == nil:
		keep(w, c.cookie(r, ""), "", 0)
	case !errors.Is(err, sessions.ErrEnded):
		return nil, err
	}
	return struct{}{}, nil
}

func (c *Console) endSession(r *http.Request) error {
	ctx, leave, err := c.enter(r)
	if err != nil {
		return err
	}
	defer leave()
	return c.Sessions.End(ctx, sessions.From(ctx), addressOf(r))
}

func readToken(w http.ResponseWriter, r *http.Request) (string, error) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout)) // The server lifts it at the body's end.
	var body struct{ Token string }
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&body) != nil || body.Token == "" {
		return "", fault.Invalid("body", `must be {"token": "…"}, in at most %d bytes`, maxBodyBytes)
	}
	return body.Token, nil
}
