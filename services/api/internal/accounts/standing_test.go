package accounts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

func TestGroupsGiveOneRoleAndOnlyItsLabels(t *testing.T) {
	groups := []db.MemberGroup{
		{Name: "audit", Role: "auditor", Cleared: []string{"*"}},
		{Name: "data", Role: "runner", Cleared: []string{"pii"}},
		{Name: "eng", Role: "runner", Cleared: []string{"confidential", "pii"}},
		{Name: "leads", Role: "admin"},
		{Name: "security", Role: "approver"},
	}
	for _, c := range []struct{ tenant, groups, want string }{
		{"acme", "sales", "{ false []}"},
		{"acme", "audit", "{auditor false [*]}"},
		{"acme", "audit data", "{runner false [pii]}"},
		{"acme", "data eng", "{runner false [confidential pii]}"},
		{"acme", "audit eng security", "{approver false []}"},
		{"acme", "security leads", "{admin false []}"},
		{"acme", "ops", "{ false []}"},
		{"default", "ops audit", "{admin true []}"},
		{"default", "leads", "{admin false []}"},
	} {
		if got := fmt.Sprint(standingOf(db.Member{Tenant: c.tenant, Groups: strings.Fields(c.groups)}, groups, "ops")); got != c.want {
			t.Errorf("%s in %s gave %s, want %s", c.groups, c.tenant, got, c.want)
		}
	}
}
