package server

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/accounts"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
)

// wrongRoleKey holds a call's *atomic.Bool, which is set once it has been refused for its key's role.
type wrongRoleKey struct{}

func noteWrongRole(ctx context.Context, err error) {
	if _, wrong := errors.AsType[auth.WrongRole](err); wrong {
		if noted, ok := ctx.Value(wrongRoleKey{}).(*atomic.Bool); ok {
			noted.Store(true)
		}
	}
}

// signinRefused counts a call without a valid key. Only a key that was revoked is known to be a tenant's.
func (g guard) signinRefused(r *http.Request, procedure string, key auth.BadKey) {
	reason := "revoked"
	switch {
	case key.Missing:
		reason = "missing"
	case key.ID == "":
		reason = "unknown"
	}
	g.count(r, procedure, reason, &v1.Event{Type: "signin.refused", Tenant: cmp.Or(key.Tenant, accounts.DefaultTenant), KeyId: key.ID})
}

func (g guard) callDenied(r *http.Request, procedure, reason string, p *auth.Principal) {
	g.count(r, procedure, reason, &v1.Event{Type: "call.denied", Tenant: p.Tenant.Name, KeyId: p.KeyID})
}

// count logs nothing that the caller wrote, since a path or a header may hold a secret.
func (g guard) count(r *http.Request, procedure, reason string, event *v1.Event) {
	if !auth.IsProcedure(procedure) {
		procedure = ""
	}
	address, _, _ := net.SplitHostPort(r.RemoteAddr) // A Unix socket has none.
	event.Details = map[string]string{"reason": reason, "procedure": procedure, "address": address}
	g.folder.Add(event, 0)
}
