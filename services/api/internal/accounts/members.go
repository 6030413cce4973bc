package accounts

import (
	"context"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/page"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// ListMembers lists those who have signed in to the caller's tenant.
func (s *Service) ListMembers(ctx context.Context, p *auth.Principal, req page.Request) ([]db.Member, string, error) {
	return page.List[db.Member]{
		Start: page.Newest,
		Valid: ids.Member.Valid,
		Key:   func(m db.Member) string { return m.ID },
		Fetch: func(before string, count int32) ([]db.Member, error) {
			return s.Store.ListMembers(ctx, p.Tenant.Name, before, count)
		},
	}.Page(req)
}

// BlockMember revokes a member's key, and gives them no other. Blocking them again changes nothing.
func (s *Service) BlockMember(ctx context.Context, p *auth.Principal, id string) (db.Member, error) {
	return s.setBlock(ctx, p, id, new(time.Now()), "member.blocked")
}

// UnblockMember lets a member's next sign-in give them a key.
func (s *Service) UnblockMember(ctx context.Context, p *auth.Principal, id string) (db.Member, error) {
	return s.setBlock(ctx, p, id, nil, "member.unblocked")
}

func (s *Service) setBlock(ctx context.Context, p *auth.Principal, id string, at *time.Time, what string) (member db.Member, err error) {
	err = s.changeRoster(ctx, p.KeyID, func(ctx context.Context, r *roster) error {
		if _, err := lockAsRunning(ctx, r.Queries, p, p.Tenant.Name); err != nil {
			return err
		}
		if member, err = store.Find(ctx, r.GetMember, ids.Member.Valid, "member", p.Tenant.Name, id); err != nil {
			return err
		}
		groups, err := r.ListGroups(ctx, member.Tenant)
		switch {
		case err != nil:
			return err
		case standingOf(member, groups, r.operatorGroup).operator && !p.Operator:
			return auth.DenyRole("only an operator blocks or unblocks an operator")
		case (at == nil) == (member.BlockedAt == nil):
			return nil
		case member.KeyID == p.KeyID:
			return fault.Precondition("a member cannot block themselves; ask another admin")
		}
		member.BlockedAt = at
		if member, err = r.settle(ctx, member, groups, false); err != nil {
			return err
		}
		return announce(ctx, r.Queries, r.eventOf(what, member))
	})
	return member, err
}
