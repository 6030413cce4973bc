package api

import (
	"fmt"
	"testing"

	"connectrpc.com/connect"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestAKeyBelongsToItsCreatorsOwner(t *testing.T) {
	admin, ctx := newTenant(t), t.Context()
	stack.Equal(t, "the owner by default", stack.All(t, admin.ListKeys(ctx, ""))[0].Owner, "operator")
	named := stack.Must(admin.stack.Client.CreateKey(ctx, &v1.CreateKeyRequest{Tenant: admin.tenant, Role: "admin", Owner: " Ada@Corp.example"}))(t)
	ada := admin.stack.ClientFor(t, named.GetKey())
	made := stack.Must(ada.CreateKey(ctx, &v1.CreateKeyRequest{Role: "approver", Cleared: []string{"pii", "legal"}}))(t)
	stack.Equal(t, "owner", made.Owner, "ada@corp.example")
	stack.Equal(t, "cleared", fmt.Sprint(made.Cleared), "[legal pii]")
	stack.Refused(t, stack.ErrOf(ada.CreateKey(ctx, &v1.CreateKeyRequest{Role: "approver", Owner: "grace"})), connect.CodePermissionDenied, "operator")
	stack.Refused(t, stack.ErrOf(ada.CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner", Cleared: []string{"a b"}})), connect.CodeInvalidArgument, "cleared[0]")
}

func TestOnlyAnOperatorTurnsOffTwoPerson(t *testing.T) {
	admin, ctx := newTenant(t), t.Context()
	settings := func(name string) string {
		got := stack.Must(admin.stack.Client.Tenants.GetTenant(ctx, &v1.GetTenantRequest{Name: name}))(t).Settings
		return fmt.Sprint(got.GetTwoPerson(), got.GetKeyWritesPerHour())
	}
	update := func(changes *v1.TenantSettings) error {
		return stack.ErrOf(admin.Tenants.UpdateTenant(ctx, &v1.UpdateTenantRequest{Name: admin.tenant, Settings: changes}))
	}
	stack.Equal(t, "the operator's tenant", settings("default"), "false 1000")
	stack.Equal(t, "a new tenant", settings(admin.tenant), "true 1000")
	stack.Refused(t, update(&v1.TenantSettings{TwoPerson: new(false)}), connect.CodePermissionDenied, "operator")
	stack.Check(t, update(&v1.TenantSettings{KeyWritesPerHour: new(uint32(0))}))
	stack.Equal(t, "after the admin's change", settings(admin.tenant), "true 0")
	admin.configure(t, &v1.TenantSettings{TwoPerson: new(false)})
	stack.Equal(t, "after the operator's", settings(admin.tenant), "false 0")
}
