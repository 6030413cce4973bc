package permits

import (
	"fmt"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func given(inputs ...*glovebox.Input) glovebox.SandboxOptions {
	return glovebox.SandboxOptions{Inputs: inputs}
}

func TestATaskCarriesItsLabelsForLife(t *testing.T) {
	admin, ctx := newTenant(t, ""), t.Context()
	first := stack.Must(run(t, admin.Client, given(&glovebox.Input{Name: "a", Label: "secret"}), "true"))(t)
	equal(t, "labels", taskOf(t, admin.Client, first.TaskId).Labels, "[secret]")

	sandbox := newSandbox(t, admin.Client, glovebox.SandboxOptions{TaskID: first.TaskId, Inputs: []*glovebox.Input{{Name: "b", Label: "confidential"}}})
	add := func(label string) error {
		return stack.ErrOf(sandbox.AddInputWith(ctx, "from-"+label, strings.NewReader("data"), glovebox.InputOptions{Label: label}))
	}
	stack.Must(0, add("legal"))(t)
	stack.Refused(t, add("pii"), connect.CodeFailedPrecondition, "pii", "approval")
	stack.Refused(t, add("PII"), connect.CodeInvalidArgument, "label")
	equal(t, "inputs", stack.Must(sandbox.Exec(ctx, script("ls /inputs")))(t).Stdout, "b\nfrom-legal\n")
	stack.Must(sandbox.Kill(ctx))(t)
	equal(t, "labels", taskOf(t, admin.Client, first.TaskId).Labels, "[confidential legal secret]")
	eventsUntil(t, admin.Client, "task.labelled")

	waitsAtTheGate(t, admin.Client, &glovebox.Input{Name: "a", Label: "pii"})
	many := glovebox.SandboxOptions{TaskID: first.TaskId}
	for i := range 30 {
		many.Inputs = append(many.Inputs, &glovebox.Input{Name: fmt.Sprint(i), Label: fmt.Sprint("l", i)})
	}
	stack.Refused(t, stack.ErrOf(run(t, admin.Client, many, "true")), connect.CodeInvalidArgument, "at most 32 labels")
}

func TestAStoredLabelCannotBeDropped(t *testing.T) {
	admin, ctx := newTenant(t, ""), t.Context()
	runner := stack.Shared(t).ClientFor(t, stack.Must(admin.CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner", Cleared: []string{"confidential", "public"}}))(t).GetKey())
	put := func(content []byte, label string) (*v1.StoredInput, error) {
		return admin.CreateInput(ctx, "sales.csv", content, glovebox.InputOptions{Label: label})
	}
	stored := stack.Must(put([]byte("north,10\n"), "confidential"))(t)
	stack.Refused(t, stack.ErrOf(runner.CreateInput(ctx, "a", nil, glovebox.InputOptions{})), connect.CodePermissionDenied)
	equal(t, "listed", stack.All(t, runner.ListInputs(ctx)), []*v1.StoredInput{stored})

	done := stack.Must(run(t, runner, given(&glovebox.Input{InputId: stored.Id, Label: "public"}, &glovebox.Input{InputId: stored.Id, Name: "copy"}), "cat /inputs/sales.csv /inputs/copy"))(t)
	equal(t, "content", done.Stdout, "north,10\nnorth,10\n")
	equal(t, "labels", taskOf(t, runner, done.TaskId).Labels, "[confidential public]")

	personal := stack.Must(put(nil, "pii"))(t)
	waitsAtTheGate(t, runner, &glovebox.Input{InputId: personal.Id, Label: "public", Redact: true})
	stack.Refused(t, stack.ErrOf(run(t, runner, given(&glovebox.Input{InputId: stored.Id, Content: []byte("a")}), "true")), connect.CodeInvalidArgument, "content")
	stack.Refused(t, stack.ErrOf(run(t, newTenant(t, "").Client, given(&glovebox.Input{InputId: stored.Id}), "true")), connect.CodeNotFound)

	stack.Refused(t, stack.ErrOf(put(make([]byte, 8<<20+1), "")), connect.CodeInvalidArgument, "8 MiB")
	largest := stack.Must(put(make([]byte, 8<<20), ""))(t)
	var copies []*glovebox.Input
	for i := range 9 {
		copies = append(copies, &glovebox.Input{InputId: largest.Id, Name: fmt.Sprint(i)})
	}
	stack.Refused(t, stack.ErrOf(run(t, runner, given(copies...), "true")), connect.CodeInvalidArgument, "64 MiB")
	equal(t, "the most that a run takes", stack.Must(run(t, runner, given(copies[:8]...), "cat /inputs/* | wc -c"))(t).Stdout, "67108864\n")

	stack.Must(admin.Inputs.DeleteInput(ctx, &v1.DeleteInputRequest{Id: stored.Id}))(t)
	stack.Refused(t, stack.ErrOf(run(t, runner, given(&glovebox.Input{InputId: stored.Id}), "true")), connect.CodeNotFound)
	contains(t, eventsUntil(t, admin.Client, "input.deleted"), "input.stored")
}

func TestEveryKindOfInputCanBeRedacted(t *testing.T) {
	const row, want = "ann@corp.example,4111 1111 1111 1111,EMP-123456,10\n", "[REDACTED:email],[REDACTED:card],[REDACTED:employee],10"
	admin := newTenant(t, "")
	sh := newShell(t, stack.Shared(t).URL, admin.Key, map[string]string{
		"patterns": `employee: EMP-\d{6}`, "small.csv": row, "large.csv": strings.Repeat(row, 170_000),
		"small.bin": "\x00ann@corp.example", "large.bin": strings.Repeat("text\n", 2<<20) + "\x00ann@corp.example",
	})
	sh.ok("tenant update " + admin.Name + " --redact-patterns patterns")
	const run = "run --isolation process "
	plain, redacted := sh.ok("input put small.csv --label confidential"), sh.ok("input put small.csv --redact")
	for _, flags := range []string{"--redact --input small.csv", "--redact --input " + plain, "--input " + redacted} {
		equal(t, flags, sh.ok(run+flags+" cat /inputs/small.csv"), want)
	}
	equal(t, "without --redact", sh.ok(run+"--input "+plain+" cat /inputs/small.csv")+"\n", row)

	id := sh.ok("sandbox create --isolation process --redact --input large.csv:Legal --input " + plain)
	equal(t, "a streamed input", strings.TrimSpace(sh.ok("sandbox exec "+id+" uniq -c /inputs/large.csv")), "170000 "+want)
	contains(t, sh.ok("task get "+stack.Must(admin.Sandbox(id).Info(t.Context()))(t).TaskId), "confidential, legal")

	sh.refused(125, run+"--redact --input small.bin true", "cannot be redacted", "not text")
	sh.refused(125, run+"--redact --input large.bin true", "cannot be redacted", "not text")
	sh.refused(1, "input put small.bin --redact", "cannot be redacted")
	sh.refused(2, "input put small.csv", "--label")
	stack.Must(admin.Rules.PutRules(t.Context(), &v1.PutRulesRequest{Rules: "deny: [{name: no-pii, risks: [pii]}]"}))(t)
	sh.refused(125, run+"--input small.csv:pii true", "no-pii")
}

func waitsAtTheGate(t *testing.T, client *glovebox.Client, input *glovebox.Input) {
	t.Helper()
	request := &v1.CreateRunRequest{Command: []string{"true"}, Isolation: "process", Inputs: []*glovebox.Input{input}}
	equal(t, "the state", stack.Must(client.Runs.CreateRun(t.Context(), request))(t).State, "waiting")
}
