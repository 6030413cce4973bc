package stops

import (
	"context"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestAStopKillsAndRefusesUntilItIsLifted(t *testing.T) {
	eachScope(t, func(t *testing.T, noun string, sc scope) {
		s, ctx := stack.Shared(t), t.Context()
		admin, neighbor := newAdmin(t, s), newAdmin(t, s).newSandbox()
		runner, sibling := admin.newKey("runner"), admin.newKey("runner").newSandbox()
		sandbox := runner.newSandbox()
		joining := glovebox.SandboxOptions{Isolation: "process", TaskID: sandbox.Created.TaskId}
		joined := stack.Must(admin.CreateSandbox(ctx, joining))(t)
		running := stack.Must(runner.Start(ctx, inProcess, sleep))(t)

		for range 2 {
			stack.Check(t, sc.stop(admin, runner))
		}
		stack.Equal(t, "the sandbox", stack.Must(sandbox.Info(ctx))(t).Ending, "killed")
		stack.Equal(t, "an admin's sandbox in the key's task", stack.Must(joined.Info(ctx))(t).Ending, "killed")
		stack.Equal(t, "the run", stack.Must(running.Wait())(t).Ending, "killed")
		stack.Equal(t, "another key's sandbox ended", stack.Must(sibling.Info(ctx))(t).Ending != "", noun == "tenant")
		stack.Must(neighbor.Exec(ctx, nothing))(t)
		stack.Equal(t, "the key says so", stack.All(t, admin.ListKeys(ctx, ""))[1].StoppedAt != nil, noun == "key")
		stack.Equal(t, "the tenant says so", stack.All(t, runner.ListTenants(ctx))[0].StoppedAt != nil, noun == "tenant")

		refusedAsStopped(t, stack.ErrOf(runner.CreateTask(ctx, &v1.CreateTaskRequest{})))
		refusedAsStopped(t, stack.ErrOf(runner.CreateSandbox(ctx, inProcess)))
		refusedAsStopped(t, stack.ErrOf(runner.Run(ctx, inProcess, nothing)))
		refusedAsStopped(t, stack.ErrOf(admin.Run(ctx, joining, nothing)))

		for range 2 {
			stack.Check(t, sc.resume(admin, runner))
		}
		stack.Equal(t, "the sandbox", stack.Must(sandbox.Info(ctx))(t).Ending, "killed")
		fresh := stack.Must(runner.CreateSandbox(ctx, joining))(t)
		stack.Check(t, sc.resume(admin, runner))
		stack.Must(fresh.Exec(ctx, nothing))(t)

		stack.Must(admin.PutPolicy(ctx, "last", ""))(t)
		stack.Equal(t, "events", eventsOf(t, admin, noun, "policy.stored"), noun+".stopped "+noun+".resumed")
	})
}

// eventsOf returns the types of the stops and resumes that by caused, up to an event of type last.
func eventsOf(t *testing.T, by key, noun, last string) string {
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	defer cancel()
	var types []string
	for event, err := range by.WatchEvents(ctx, glovebox.EventFilter{After: "0"}) {
		stack.Check(t, err)
		if event.Type == last {
			break
		} else if event.KeyId == by.id && (event.Type == noun+".stopped" || event.Type == noun+".resumed") {
			types = append(types, event.Type)
		}
	}
	return strings.Join(types, " ")
}

func TestOnlyAnOperatorLiftsAnOperatorsStop(t *testing.T) {
	eachScope(t, func(t *testing.T, _ string, sc scope) {
		s := stack.Shared(t)
		admin, boss := newAdmin(t, s), operator(t, s)
		runner := admin.newKey("runner")
		stack.Refused(t, sc.stop(runner, runner), connect.CodePermissionDenied)
		stack.Refused(t, sc.stop(newAdmin(t, s), runner), connect.CodeNotFound)
		// Neither an earlier nor a later stop of its own makes the stop the admin's.
		for _, by := range []key{admin, boss, admin} {
			stack.Check(t, sc.stop(by, runner))
		}
		stack.Refused(t, sc.resume(admin, runner), connect.CodePermissionDenied, "only an operator")
		stack.Check(t, sc.resume(boss, runner))
		stack.Check(t, sc.stop(admin, runner))
		stack.Check(t, sc.resume(admin, runner))
		runner.newSandbox()
	})
}

func TestAStoppedKeyCannotGetAroundItsStop(t *testing.T) {
	admin, ctx := newAdmin(t, stack.Shared(t)), t.Context()
	rogue, accomplice, sandbox := admin.newKey("admin"), admin.newKey("admin"), admin.newSandbox()
	stack.Check(t, admin.stopKey(accomplice))
	for range 2 { // It may repeat its own stop, as `unavailable` would tell it to.
		stack.Check(t, rogue.stopKey(rogue))
	}
	stack.Refused(t, rogue.resumeKey(rogue), connect.CodePermissionDenied, "cannot resume itself")
	for _, err := range []error{
		rogue.resumeKey(accomplice), rogue.stopKey(admin), rogue.resumeTenant(admin),
		stack.ErrOf(rogue.CreateKey(ctx, &v1.CreateKeyRequest{Role: "admin"})),
		stack.ErrOf(rogue.Keys.RevokeKey(ctx, &v1.RevokeKeyRequest{Id: admin.id})),
		stack.ErrOf(rogue.Approvals.Approve(ctx, &v1.ApproveRequest{Id: "any"})),
		stack.ErrOf(rogue.Rules.PutRules(ctx, &v1.PutRulesRequest{})),
		stack.ErrOf(rogue.Artifacts.PromoteArtifact(ctx, &v1.PromoteArtifactRequest{Id: "any"})),
		stack.ErrOf(rogue.Sandbox(sandbox.ID).Exec(ctx, nothing)),
		stack.ErrOf(rogue.Sandbox(sandbox.ID).WriteFile(ctx, "note", strings.NewReader("text"), 0)),
	} {
		refusedAsStopped(t, err)
	}
	stack.Equal(t, "the keys that it reads", len(stack.All(t, rogue.ListKeys(ctx, ""))), 3)
}

func TestAKeyIsNotCreatedPastItsCreatorsStop(t *testing.T) {
	s, ctx := stack.Shared(t), t.Context()
	admin, conn := newAdmin(t, s), database(t, s)
	rogue := admin.newKey("admin")
	tx := stack.Must(conn.Begin(ctx))(t)
	stack.Must(tx.Exec(ctx, "SELECT FROM tenants WHERE name = $1 FOR NO KEY UPDATE", admin.tenant))(t)
	stopped := background(func() error { return admin.stopKey(rogue) })
	awaitBlocked(t, conn, 1)
	created := background(func() error { return stack.ErrOf(rogue.CreateKey(ctx, &v1.CreateKeyRequest{Role: "admin"})) })
	awaitBlocked(t, conn, 2)
	stack.Check(t, tx.Commit(ctx))
	stack.Check(t, stopped())
	refusedAsStopped(t, created())
}

func TestTheOperatorsKeyAnswersOnlyToItself(t *testing.T) {
	boss := operator(t, stack.Shared(t))
	admin := boss.newKey("admin")
	stack.Refused(t, admin.stopKey(boss), connect.CodePermissionDenied, "only an operator")
	stack.Check(t, boss.stopKey(boss))
	refusedAsStopped(t, stack.ErrOf(boss.CreateSandbox(t.Context(), inProcess)))
	stack.Refused(t, admin.resumeKey(boss), connect.CodePermissionDenied, "only an operator")
	stack.Check(t, boss.resumeKey(boss))
	stack.Must(boss.Run(t.Context(), inProcess, nothing))(t)
}

func TestAKeyThatUsesUpTheRateCanBeStopped(t *testing.T) {
	eachScope(t, func(t *testing.T, _ string, sc scope) {
		s, ctx := stack.Shared(t), t.Context()
		admin := newAdmin(t, s)
		runner := admin.newKey("runner")
		stack.Must(s.Client.Tenants.UpdateTenant(ctx, &v1.UpdateTenantRequest{Name: admin.tenant, Settings: &v1.TenantSettings{RequestsPerSecond: new(uint32(1))}}))(t)
		for ctx.Err() == nil && connect.CodeOf(stack.ErrOf(runner.Tasks.StopTask(ctx, &v1.StopTaskRequest{Id: "any"}))) == connect.CodeNotFound {
		}
		stack.Check(t, sc.stop(admin, runner))
	})
}
