package stops

import (
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// The creates are admitted and their statements have begun when the stop commits.
func TestACreateInFlightDoesNotPassAStop(t *testing.T) {
	eachScope(t, func(t *testing.T, _ string, sc scope) {
		s, ctx := stack.Shared(t), t.Context()
		admin, conn := newAdmin(t, s), database(t, s)
		runner := admin.newKey("runner")
		joining := glovebox.SandboxOptions{Isolation: "process", TaskID: stack.Must(runner.CreateTask(ctx, &v1.CreateTaskRequest{}))(t).Id}

		tx := stack.Must(conn.Begin(ctx))(t)
		stack.Must(tx.Exec(ctx, "SELECT FROM tenants WHERE name = $1 FOR NO KEY UPDATE", admin.tenant))(t)
		stopped := background(func() error { return sc.stop(admin, runner) })
		awaitBlocked(t, conn, 1)
		creates := []func() error{
			background(func() error { return stack.ErrOf(runner.CreateSandbox(ctx, inProcess)) }),
			background(func() error { return stack.ErrOf(runner.Run(ctx, inProcess, sleep)) }),
			background(func() error { return stack.ErrOf(admin.CreateSandbox(ctx, joining)) }),
		}
		awaitBlocked(t, conn, 1+len(creates))
		stack.Check(t, tx.Commit(ctx))

		stack.Check(t, stopped())
		for _, created := range creates {
			refusedAsStopped(t, created())
		}
		stack.Equal(t, "sandboxes", count(t, conn, "sandboxes WHERE tenant = $1", admin.tenant), 0)
	})
}

// A replica that dies after the commit leaves just this behind.
func TestTheSweeperFinishesAStop(t *testing.T) {
	s, ctx := stack.Shared(t), t.Context()
	conn := database(t, s)
	byKey, byTenant := newAdmin(t, s), newAdmin(t, s)
	sandboxes, spared := []*glovebox.Sandbox{byKey.newSandbox(), byTenant.newSandbox()}, byKey.newKey("runner").newSandbox()
	stack.Must(conn.Exec(ctx, "UPDATE tenants SET stopped_keys = ARRAY[$2] WHERE name = $1", byKey.tenant, byKey.id))(t)
	stack.Must(conn.Exec(ctx, "UPDATE tenants SET stopped_at = now() WHERE name = $1", byTenant.tenant))(t)
	for _, sandbox := range sandboxes {
		stack.Refused(t, stack.ErrOf(sandbox.Exec(ctx, nothing)), connect.CodeFailedPrecondition)
	}
	for _, sandbox := range sandboxes {
		awaitEnded(t, sandbox)
	}
	stack.Must(spared.Exec(ctx, nothing))(t)
}

func TestNothingStoredOutlivesItsTenant(t *testing.T) {
	s, ctx := stack.Shared(t), t.Context()
	conn := database(t, s)
	stores := map[string]func(key) error{
		"inputs": func(k key) error {
			return stack.ErrOf(k.CreateInput(ctx, "a", []byte("private"), glovebox.InputOptions{}))
		},
		"policies": func(k key) error { return stack.ErrOf(k.PutPolicy(ctx, "a", "")) },
	}
	const lock = "SELECT pg_advisory_xact_lock('tenants'::regclass::oid::integer, hashtext($1))"
	for table, store := range stores {
		// The deletion waits for a transaction that is storing, and erases what that stored.
		admin := newAdmin(t, s)
		tx := stack.Must(conn.Begin(ctx))(t)
		stack.Must(tx.Exec(ctx, "LOCK "+table+" IN SHARE MODE"))(t)
		stored := background(func() error { return store(admin) })
		awaitBlocked(t, conn, 1)
		deleted := background(func() error {
			return stack.ErrOf(s.Client.Tenants.DeleteTenant(ctx, &v1.DeleteTenantRequest{Name: admin.tenant}))
		})
		awaitBlocked(t, conn, 2)
		stack.Equal(t, "deletions that wait for the storage lock", count(t, conn, "pg_locks WHERE NOT granted AND locktype = 'advisory'"), 1)
		stack.Check(t, tx.Commit(ctx))
		stack.Check(t, deleted())
		_ = stored() // Its key may be revoked before it hears.
		stack.Equal(t, table, count(t, conn, table+" WHERE tenant = $1", admin.tenant), 0)

		// One that gets the lock after a deletion stores nothing.
		admin = newAdmin(t, s)
		tx = stack.Must(conn.Begin(ctx))(t)
		stack.Must(tx.Exec(ctx, lock, admin.tenant))(t)
		stored = background(func() error { return store(admin) })
		awaitBlocked(t, conn, 1)
		stack.Must(tx.Exec(ctx, "UPDATE tenants SET deleted_at = now() WHERE name = $1", admin.tenant))(t)
		stack.Check(t, tx.Commit(ctx))
		stack.Equal(t, "the call failed", stored() != nil, true)
		stack.Equal(t, table, count(t, conn, table+" WHERE tenant = $1", admin.tenant), 0)
	}
}
