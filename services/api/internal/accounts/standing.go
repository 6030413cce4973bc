package accounts

import (
	"slices"

	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// precedence settles the role of someone whose groups give several.
var precedence = []string{auth.Admin, auth.Approver, auth.Runner, auth.Auditor}

// standing is what a member's key may do. Without a role, they get none.
type standing struct {
	role     string
	operator bool
	cleared  []string
}

// standingOf judges a member by the groups of their tenant. Only groups with the winning
// role clear them, so that no two groups add up to a key which neither would give.
func standingOf(member db.Member, groups []db.MemberGroup, operatorGroup string) standing {
	if member.Tenant == DefaultTenant && operatorGroup != "" && slices.Contains(member.Groups, operatorGroup) {
		return standing{role: auth.Admin, operator: true, cleared: []string{}}
	}
	for _, role := range precedence {
		var won standing
		for _, group := range groups {
			if group.Role == role && slices.Contains(member.Groups, group.Name) {
				won.role, won.cleared = role, append(won.cleared, group.Cleared...)
			}
		}
		if won.role != "" {
			won.cleared = distinctLabels(won.cleared)
			return won
		}
	}
	return standing{}
}

func (s standing) isThatOf(key db.Key) bool {
	return s.role == key.Role && s.operator == key.Operator && slices.Equal(s.cleared, key.Cleared)
}
