package handler

import (
	"context"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/sessions"
)

// Console is glovebox.v1.ConsoleService.
type Console struct {
	Sessions *sessions.Service
	// LinkURL gives a link the address at which the caller finds the console.
	LinkURL func(context.Context, sessions.Link) string
}

func (h Console) CreateConsoleLink(ctx context.Context, _ *v1.CreateConsoleLinkRequest) (*v1.ConsoleLink, error) {
	link, err := h.Sessions.Link(ctx, auth.From(ctx))
	if err != nil {
		return nil, err
	}
	return &v1.ConsoleLink{Url: h.LinkURL(ctx, link), ExpiresAt: timestamp(&link.ExpiresAt)}, nil
}

func (Console) GetIdentity(ctx context.Context, _ *v1.GetIdentityRequest) (*v1.Identity, error) {
	p := auth.From(ctx)
	identity := &v1.Identity{
		Tenant: p.Tenant.Name, KeyId: p.KeyID, Role: p.Role, Operator: p.Operator, Owner: p.Owner,
		Procedures: auth.Procedures(p), Tenants: []string{p.Tenant.Name}, Cleared: p.Cleared,
	}
	if p.ClearedForAll() {
		identity.Cleared = []string{auth.AllLabels}
	}
	if session := sessions.From(ctx); session != nil {
		identity.Tenants = session.Tenants()
	}
	return identity, nil
}
