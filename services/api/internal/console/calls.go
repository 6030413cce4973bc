package console

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"connectrpc.com/connect"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/accounts"
	"github.com/glovebox-dev/glovebox/services/api/internal/server"
	"github.com/glovebox-dev/glovebox/services/api/internal/sessions"
)

const (
	proofHeader  = "Glovebox-Console"
	tenantHeader = "Glovebox-Tenant"
)

// serveCall serves a request that has a proof as the key of its session, or not at all.
func (c *Console) serveCall(w http.ResponseWriter, r *http.Request, api http.Handler) {
	protect(w.Header())
	ctx, leave, err := c.enter(r)
	if err != nil {
		c.refuse(w, r, err)
		return
	}
	defer leave()
	key, err := sessions.From(ctx).Key(r.Header.Get(tenantHeader))
	switch {
	case err != nil:
		shown.Write(w, r, err)
	case strings.HasPrefix(r.URL.Path, toolsPrefix):
		c.forward(w, r.WithContext(ctx), key.ID)
	default:
		api.ServeHTTP(w, r.WithContext(server.AsKey(ctx, key.ID)))
	}
}

func (c *Console) enter(r *http.Request) (ctx context.Context, leave func(), err error) {
	if err := c.checkOrigin(r); err != nil {
		c.countRefusal(r, "origin")
		return nil, nil, err
	}
	err = connect.NewError(connect.CodeUnauthenticated, sessions.ErrEnded)
	for _, cookie := range lastCookies(r, c.cookie(r, "").Name) {
		halves := sessions.Halves{Cookie: cookie.Value, Proof: r.Header.Get(proofHeader)}
		if ctx, leave, err = c.Sessions.Enter(r.Context(), halves); !errors.Is(err, sessions.ErrEnded) {
			break
		}
	}
	return ctx, leave, err
}

func (c *Console) refuse(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, sessions.ErrEnded) {
		c.countRefusal(r, "session")
	} else if errors.Is(err, sessions.ErrBadLink) {
		c.countRefusal(r, "link")
	}
	shown.Write(w, r, err)
}

// countRefusal logs nothing that the caller wrote, to the operator's tenant.
func (c *Console) countRefusal(r *http.Request, reason string) {
	c.Folder.Add(&v1.Event{
		Type: "signin.refused", Tenant: accounts.DefaultTenant, Details: map[string]string{"reason": reason, "address": addressOf(r)},
	}, 0)
}
