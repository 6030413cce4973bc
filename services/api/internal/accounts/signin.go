package accounts

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// ErrBadOwner is returned by [Service.SignIn] for a person whose name cannot be an owner's.
var ErrBadOwner = errors.New("the claim cannot be a key's owner")

const maxOwnerBytes = 320

// Person is someone whom the provider vouches for. Issuer and Subject say who; the rest may change.
type Person struct {
	Issuer, Subject string
	Owner, Name     string
	Groups          []string
}

// SignIn brings a person's memberships up to date with their groups, and returns them in the order of [arrivalOrder].
// Those that have a role and no block have a live key.
func (s *Service) SignIn(ctx context.Context, person Person) (members []db.Member, err error) {
	owner, err := comparedOwner(person.Owner)
	if err != nil || owner == operatorOwner || len(owner) > maxOwnerBytes {
		return nil, ErrBadOwner
	}
	err = s.changeRoster(ctx, "", func(ctx context.Context, r *roster) error {
		known, err := r.ListMemberships(ctx, person.Issuer, person.Subject)
		if err != nil {
			return err
		}
		groups, err := r.groupsByTenant(ctx, person)
		if err != nil {
			return err
		}
		earlier := map[string]db.Member{}
		for _, member := range known {
			// A new address must not make a second person, who could approve what the first asked for.
			owner, earlier[member.Tenant] = member.Owner, member
			if groups[member.Tenant] == nil {
				groups[member.Tenant] = []db.MemberGroup{} // They have left its groups.
			}
		}
		for _, tenant := range arrivalOrder(groups, earlier, r.isOperator(person)) {
			member, joined := earlier[tenant]
			if !joined {
				member = db.Member{Tenant: tenant, ID: ids.Member.New(), Issuer: person.Issuer, Subject: person.Subject, Owner: owner}
			}
			if member, err = r.admit(ctx, member, person, groups[tenant]); err != nil {
				return err
			}
			members = append(members, member)
		}
		return nil
	})
	return members, err
}

// arrivalOrder puts first the tenant in which the console opens: for an operator the operators', and else the one joined
// first. Any tenant can map a group, and must not thereby draw its people away from where they work.
func arrivalOrder(groups map[string][]db.MemberGroup, earlier map[string]db.Member, operator bool) []string {
	rank := func(tenant string) string {
		if operator && tenant == DefaultTenant {
			return ""
		}
		return cmp.Or(earlier[tenant].ID, "~") // Ids grow with time, and all sort before this.
	}
	return slices.SortedFunc(maps.Keys(groups), func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) })
}

func (r *roster) isOperator(person Person) bool {
	return r.operatorGroup != "" && slices.Contains(person.Groups, r.operatorGroup)
}

// groupsByTenant returns those of a person's groups that have a role. The operators' has none of its own.
func (r *roster) groupsByTenant(ctx context.Context, person Person) (map[string][]db.MemberGroup, error) {
	groups, err := r.ListGroupsNamed(ctx, person.Groups)
	if r.isOperator(person) {
		groups = append(groups, db.MemberGroup{Tenant: DefaultTenant, Name: r.operatorGroup})
	}
	byTenant := map[string][]db.MemberGroup{}
	for _, group := range groups {
		byTenant[group.Tenant] = append(byTenant[group.Tenant], group)
	}
	return byTenant, err
}

func (r *roster) admit(ctx context.Context, member db.Member, person Person, groups []db.MemberGroup) (_ db.Member, err error) {
	isNew := member.KeyID == ""
	member.Name, member.Groups = cmp.Or(person.Name, member.Name), []string{}
	for _, group := range groups {
		member.Groups = append(member.Groups, group.Name)
	}
	slices.Sort(member.Groups)
	if member.Groups = slices.Compact(member.Groups); len(groups) > 0 && member.BlockedAt == nil {
		member.SignedInAt = time.Now()
	}
	if member, err = r.settle(ctx, member, groups, true); err != nil || !isNew {
		return member, err
	}
	event := r.eventOf("member.joined", member)
	event.Details["role"], event.Details[events.Private+"issuer"], event.Details[events.Private+"subject"] = member.Role, member.Issuer, member.Subject
	return member, announce(ctx, r.Queries, event)
}

// SettleOperators takes an operator's rights from members whose group is no longer the operators'.
func (s *Service) SettleOperators(ctx context.Context) error {
	return s.changeRoster(ctx, "", func(ctx context.Context, r *roster) error {
		operators, err := r.ListOperatorMembers(ctx)
		if err != nil {
			return err
		}
		return r.settleAll(ctx, DefaultTenant, operators)
	})
}
