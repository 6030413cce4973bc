package permits

import (
	"testing"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/token"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestATaskKeepsTheTextOfAStoredPolicy(t *testing.T) {
	admin, ctx := newTenant(t, ""), t.Context()
	const strict = "files: {deny: [/etc/passwd]}\n"
	runner := newKey(t, admin, "runner", nil)
	stack.Refused(t, stack.ErrOf(runner.PutPolicy(ctx, "agent", strict)), connect.CodePermissionDenied)
	stack.Refused(t, stack.ErrOf(admin.PutPolicy(ctx, "agent", "filez: {}")), connect.CodeInvalidArgument, "line 1")
	stack.Must(admin.PutPolicy(ctx, "agent", strict))(t)

	named := glovebox.SandboxOptions{PolicyName: "agent"}
	task := stack.Must(runner.CreateTask(ctx, &v1.CreateTaskRequest{PolicyName: "agent"}))(t)
	equal(t, "a sandbox's policy", taskOf(t, runner, newSandbox(t, runner, named).Created.TaskId).Policy, strict)
	stack.Refused(t, stack.ErrOf(run(t, newTenant(t, "").Client, named, "true")), connect.CodeNotFound, "agent")
	stack.Refused(t, stack.ErrOf(run(t, runner, glovebox.SandboxOptions{PolicyName: "agent", Policy: strict}, "true")), connect.CodeInvalidArgument, "policy_name")

	stack.Must(admin.PutPolicy(ctx, "agent", ""))(t)
	equal(t, "a new task's exit code", stack.Must(run(t, runner, named, "cat /etc/passwd"))(t).ExitCode, 0)
	stack.Refused(t, stack.ErrOf(run(t, runner, glovebox.SandboxOptions{PolicyName: "agent", TaskID: task.Id}, "true")), connect.CodeInvalidArgument, "policy")
	stack.Must(admin.Policies.DeletePolicy(ctx, &v1.DeletePolicyRequest{Name: "agent"}))(t)
	stack.Refused(t, stack.ErrOf(run(t, runner, named, "true")), connect.CodeNotFound, "agent")
	contains(t, stack.Must(run(t, runner, glovebox.SandboxOptions{TaskID: task.Id}, "cat /etc/passwd"))(t).Stderr, "Permission denied")
	contains(t, eventsUntil(t, admin.Client, "policy.deleted"), "policy.stored")
}

func TestCommandsGetTheirTokens(t *testing.T) {
	admin, ctx := newTenant(t, allow("host: '*', scopes: ['*']")), t.Context()
	options := glovebox.SandboxOptions{Policy: allow("host: a.example, token_scope: tickets, token_env: TOKEN"), Env: map[string]string{"TOKEN": "mine", "A": "b"}}
	put := func(host string) {
		stack.Must(admin.Secrets.PutSecret(ctx, &v1.PutSecretRequest{Name: "tickets", Value: "made-up-value", Hosts: []string{host}, Scope: "tickets"}))(t)
	}
	put("b.example")
	stack.Refused(t, stack.ErrOf(run(t, admin.Client, options, "true")), connect.CodeFailedPrecondition, "glovebox secret put NAME --host 'a.example' --scope tickets")
	put("a.example")

	single := stack.Must(run(t, admin.Client, options, "echo $TOKEN $A"))(t)
	equal(t, "a single run's variables", single.Stdout, token.For(single.SandboxId, "tickets")+" b\n")
	sandbox, command := newSandbox(t, admin.Client, options), script("echo $TOKEN $A $LATER")
	command.Env = map[string]string{"TOKEN": "mine too"}
	own := token.For(sandbox.ID, "tickets")
	equal(t, "a command's variables", stack.Must(sandbox.Exec(ctx, command))(t).Stdout, own+" b\n")
	stack.Must(admin.ApplyPolicy(ctx, sandbox.ID, allow("host: a.example, token_scope: tickets, token_env: LATER")))(t)
	equal(t, "variables after a change", stack.Must(sandbox.Exec(ctx, command))(t).Stdout, "mine too b "+own+"\n")
}

func TestOnlyEgressChangesInALiveTask(t *testing.T) {
	admin := newTenant(t, allow("host: a.example"))
	const files = "files: {deny: [/etc/passwd]}\n"
	sh := newShell(t, stack.Shared(t).URL, admin.Key, map[string]string{
		"start.yaml": files, "a.yaml": files + allow("host: a.example"), "b.yaml": files + allow("host: b.example"),
		"open.yaml": allow("host: a.example"), "tool.yaml": files + "syscalls: {profile: tool}",
	})
	sh.ok("policy put start start.yaml")
	equal(t, "the stored text", sh.ok("policy get start")+"\n", files)
	contains(t, sh.ok("policy list"), "start")
	id := sh.ok("sandbox create --isolation process --policy @start")
	sh.refused(1, "policy apply "+id+" open.yaml", "`files` differs")
	sh.refused(1, "policy apply "+id+" tool.yaml", "`syscalls` differs")
	sh.refused(1, "policy apply "+id+" b.yaml", "ceiling")
	task := sh.ok("policy apply " + id + " a.yaml")
	equal(t, "the policy", taskOf(t, admin.Client, task).Policy, files+allow("host: a.example"))
	stack.Refused(t, stack.ErrOf(newKey(t, admin, "runner", nil).ApplyPolicy(t.Context(), task, files)), connect.CodePermissionDenied)
	sh.ok("policy apply " + task + " @start")
	equal(t, "the policy", taskOf(t, admin.Client, task).Policy, files)
	eventsUntil(t, admin.Client, "task.policy_changed")

	sh.ok("task stop " + task)
	sh.refused(1, "policy apply "+task+" a.yaml", "stopped")
	sh.ok("policy delete start")
	sh.refused(125, "run --isolation process --policy @start true", "not found")
}

func TestAPutDoesNotUndoAnUnseenChange(t *testing.T) {
	admin := newTenant(t, "")
	put := func(text string, previous *string) error {
		return stack.ErrOf(admin.Policies.PutPolicy(t.Context(), &v1.PutPolicyRequest{Name: "agent", Policy: text, Previous: previous, OnlyNew: previous == nil}))
	}
	stack.Refused(t, put("# 1", new("")), connect.CodeAborted, "deleted")
	stack.Check(t, put("# 1", nil))
	stack.Refused(t, put("# 2", nil), connect.CodeAlreadyExists, "agent")
	stack.Check(t, put("# 2", new("# 1")))
	stack.Check(t, put("# 2", new("# 1"))) // A retry.
	stack.Refused(t, put("# 3", new("# 1")), connect.CodeAborted, "changed")
}
