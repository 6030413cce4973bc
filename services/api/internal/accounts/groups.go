package accounts

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const maxGroups = 200

// ListGroups lists the groups that have a role in a tenant.
func (s *Service) ListGroups(ctx context.Context, p *auth.Principal, name string) ([]db.MemberGroup, error) {
	tenant, err := s.GetTenant(ctx, p, cmp.Or(name, p.Tenant.Name))
	if err != nil {
		return nil, err
	}
	return s.Store.ListGroups(ctx, tenant.Name)
}

// PutGroup gives a group a role. Members who are known to be in it have that when it returns.
func (s *Service) PutGroup(ctx context.Context, p *auth.Principal, req *v1.PutGroupRequest) (group db.MemberGroup, err error) {
	if strings.TrimSpace(req.Name) != req.Name {
		return group, fault.Invalid("name", "%q begins or ends with a space; write it exactly as in the provider's claim", req.Name)
	}
	cleared, err := clearance(req.Cleared)
	if err != nil {
		return group, err
	}
	err = s.changeGroup(ctx, p, req.Tenant, req.Name, func(ctx context.Context, r *roster, tenant string, known bool, count int) (_ *v1.Event, err error) {
		if !known && count >= maxGroups {
			return nil, fault.New(connect.CodeResourceExhausted, "tenant %s has %d groups, which is the most; delete one first", tenant, maxGroups)
		}
		group, err = r.PutGroup(ctx, db.PutGroupParams{Tenant: tenant, Name: req.Name, Role: req.Role, Cleared: cleared})
		return &v1.Event{Type: "group.put", Details: map[string]string{"role": req.Role, "cleared": strings.Join(cleared, ",")}}, err
	})
	return group, err
}

// DeleteGroup takes a group's role away. A member whom that leaves without one loses their key.
func (s *Service) DeleteGroup(ctx context.Context, p *auth.Principal, req *v1.DeleteGroupRequest) error {
	return s.changeGroup(ctx, p, req.Tenant, req.Name, func(ctx context.Context, r *roster, tenant string, known bool, _ int) (*v1.Event, error) {
		if !known {
			return nil, fault.NotFound("group", req.Name)
		}
		return &v1.Event{Type: "group.deleted", Details: map[string]string{}}, r.DeleteGroup(ctx, tenant, req.Name)
	})
}

// groupChange is told whether its group is among the tenant's, and how many those are.
type groupChange func(ctx context.Context, r *roster, tenant string, known bool, count int) (*v1.Event, error)

func (s *Service) changeGroup(ctx context.Context, p *auth.Principal, tenantName, name string, change groupChange) error {
	tenant, err := s.GetTenant(ctx, p, cmp.Or(tenantName, p.Tenant.Name))
	if err != nil {
		return err
	}
	return s.changeRoster(ctx, p.KeyID, func(ctx context.Context, r *roster) error {
		if _, err := lockAsRunning(ctx, r.Queries, p, tenant.Name); err != nil {
			return err
		}
		groups, err := r.ListGroups(ctx, tenant.Name)
		if err != nil {
			return err
		}
		known := slices.ContainsFunc(groups, func(group db.MemberGroup) bool { return group.Name == name })
		event, err := change(ctx, r, tenant.Name, known, len(groups))
		if err != nil {
			return err
		}
		event.Tenant, event.KeyId, event.Details[events.Private+"group"] = tenant.Name, p.KeyID, name
		if err := announce(ctx, r.Queries, event); err != nil {
			return err
		}
		members, err := r.ListGroupMembers(ctx, tenant.Name, name)
		if err != nil {
			return err
		}
		return r.settleAll(ctx, tenant.Name, members)
	})
}
