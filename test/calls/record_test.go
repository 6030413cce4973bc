package calls

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/ids"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func everyCallIsRecorded(w *world) {
	t, agent := w.t, w.agent
	const arguments = `{"code":"print(\"é\")"}`
	// The first call makes the task, and so takes another way than the second.
	var last *call
	for range 2 {
		last = agent.begin(reading(arguments)).is("go").again().is("go")
		stack.Equal(t, "cleared", last.Cleared, true)
		run := stack.Must(agent.Run(t.Context(), last.options(""), glovebox.Command{Args: []string{"echo", "42"}}))(t)
		stack.Equal(t, "the run", run.TaskId+" "+run.Stdout, last.TaskId+" 42\n")
		last.end("done", "")
		last.end("done", "")

		called := w.logged(1, "tool.called", "call", last.id)[0]
		stack.Equal(t, "who called", called.KeyId+" "+called.TaskId, agent.keyID+" "+last.TaskId)
		for name, want := range map[string]string{
			"pack": "python.run", "version": "1.0.0", "digest": "sha256:one",
			"arguments": `{"code":"print(\"\xc3\xa9\")"}`, "arguments_sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(arguments))),
		} {
			stack.Equal(t, name, called.Details[name], want)
		}
		finished := w.logged(1, "tool.finished", "call", last.id)[0]
		stack.Equal(t, "its end", finished.TaskId+" "+finished.Details["pack"]+" "+finished.Details["outcome"], last.TaskId+" python.run ok")
		stack.Equal(t, "its sandbox", w.logged(1, "sandbox.created", "call", last.id)[0].SandboxId, run.SandboxId)
	}
	last.again().is("denied", "has ended")
	stack.Refused(t, last.keep(), connect.CodeFailedPrecondition, "has ended")
	stack.Refused(t, stack.ErrOf(agent.Run(t.Context(), last.options(""), nothing)), connect.CodeFailedPrecondition, "has ended")
	last.request.Call.Arguments = "{}"
	stack.Refused(t, stack.ErrOf(agent.Calls.BeginCall(t.Context(), last.request)), connect.CodeAlreadyExists)

	// Watchers learn of a call, and nothing of its arguments.
	for event, err := range w.WatchEvents(t.Context(), glovebox.EventFilter{After: "0"}) {
		if check(t, err); event.Type == "tool.called" {
			stack.Equal(t, "a watcher's details", fmt.Sprint(event.Details), "map[call:"+event.Details["call"]+" pack:python.run version:1.0.0]")
			break
		}
	}

	agent.begin(reading("{}")).label("confidential")
	for _, request := range []*v1.BeginCallRequest{reading(`{"code":"private"}`), writing(`{"code":"private"}`)} {
		begun := agent.begin(request)
		stack.Equal(t, "its labels", fmt.Sprint(begun.Labels, begun.Cleared), "[confidential] false")
		details := w.logged(1, "tool.called", "call", begun.id)[0].Details
		stack.Equal(t, "a labelled task's arguments are logged", strings.Contains(fmt.Sprint(details), "private"), false)
		stack.Equal(t, "cleared at its end", begun.end("none", "").Cleared, false)
	}
}

func refusalsAreRecorded(w *world) {
	t, agent := w.t, w.agent
	own := &v1.EndCallRequest{Id: ids.Call.New(), Outcome: "invalid_arguments", Effect: "none", Pack: "no\x00such\npack"}
	for range 2 {
		stack.Must(agent.Calls.EndCall(t.Context(), own))(t)
	}
	stack.Equal(t, "the pack", w.finished(own.Id)["pack"], `no\x00such\x0apack`)

	w.configure(&v1.TenantSettings{Ceiling: new("")})
	beyond := agent.begin(with(reading("{}"), func(r *v1.BeginCallRequest) { r.Policy = charging })).is("denied", "ceiling").again().is("denied", "ceiling")
	beyond.end("none", "")
	details := w.finished(beyond.id)
	stack.Equal(t, "its outcome", details["outcome"], "denied")
	stack.Contains(t, details["reason"], "ceiling")
	stack.Refused(t, stack.ErrOf(agent.Run(t.Context(), beyond.options(""), nothing)), connect.CodeFailedPrecondition)

	for field, change := range map[string]func(*v1.BeginCallRequest){
		"risks":  func(r *v1.BeginCallRequest) { r.Risks = []string{"Write"} },
		"policy": func(r *v1.BeginCallRequest) { r.Policy = "risk: [write]" },
		"request.url": func(r *v1.BeginCallRequest) {
			r.Request = &v1.CallRequest{Method: "GET", Url: "https://user@" + shopHost}
		},
		"request.method": func(r *v1.BeginCallRequest) { r.Request = &v1.CallRequest{Method: "G\x00T", Url: shop} },
	} {
		refused, err := agent.try(with(reading("{}"), change))
		stack.Refused(t, err, connect.CodeInvalidArgument, field)
		stack.Equal(t, field, w.finished(refused.id)["outcome"], "invalid_arguments")
	}
	lost, err := agent.try(in("task_none", reading("{}")))
	stack.Refused(t, err, connect.CodeNotFound, "task_none")
	stack.Equal(t, "an unknown task", w.finished(lost.id)["outcome"], "not_found")
	stack.Refused(t, stack.ErrOf(agent.Calls.BeginCall(t.Context(), with(reading("{}"), func(r *v1.BeginCallRequest) { r.Id = "a\x00b" }))), connect.CodeInvalidArgument, "id")
	agent.begin(with(reading("{\x00}"), func(r *v1.BeginCallRequest) { r.Call.Version, r.Call.Effect = "\x00", "\x00" })).is("go")
}

func callsShareTasksByName(w *world) {
	t, agent := w.t, w.agent
	taskOf := func(c *caller, name string) string { return c.begin(in(name, reading("{}"))).is("go").TaskId }
	for _, name := range []string{"", "chat 7"} {
		var firsts sync.WaitGroup
		var tasks [6]string
		for i := range tasks {
			firsts.Go(func() {
				if begun, err := agent.try(in(name, reading("{}"))); err == nil {
					tasks[i] = begun.TaskId
				}
			})
		}
		firsts.Wait()
		for _, id := range tasks {
			stack.Equal(t, "the task of a racing first call", id, taskOf(agent, name))
		}
	}
	standing, named := taskOf(agent, ""), taskOf(agent, "chat 7")
	stack.Equal(t, "tasks", len(stack.All(t, w.ListTasks(t.Context()))), 2)
	stack.Equal(t, "the name", stack.Must(agent.Tasks.GetTask(t.Context(), &v1.GetTaskRequest{Id: named}))(t).Name, "chat 7")
	stack.Equal(t, "a task by its id", taskOf(agent, named), named)
	stack.Equal(t, "another key has the same task", taskOf(w.role("agent"), "chat 7") == named, false)

	age := func(by string) {
		w.sql("api", "UPDATE task_names SET created_at = created_at - $2::text::interval WHERE key_id = $1", agent.keyID, by)
		w.sql("api", "UPDATE calls SET created_at = created_at - $2::text::interval WHERE key_id = $1", agent.keyID, by)
	}
	age("50 minutes")
	taskOf(agent, standing) // As a workspace's calls name it.
	age("50 minutes")
	stack.Equal(t, "a standing task in use", taskOf(agent, ""), standing)
	age("61 minutes")
	stack.Equal(t, "an idle standing task stays", taskOf(agent, "") == standing, false)
	stack.Equal(t, "an idle named task", taskOf(agent, "chat 7"), named)
}

func namedTasksAreBounded(w *world) {
	agent := w.agent
	first := agent.begin(in("first", reading("{}"))).is("go")
	w.sql("api", "INSERT INTO task_names (key_id, name, task_id) SELECT $1, n::text, 'task_' || n FROM generate_series(2, 10000) n", agent.keyID)
	stack.Equal(w.t, "the outcome", w.finished(agent.begin(in("more", reading("{}"))).is("limit", "10000 named tasks").id)["outcome"], "limit")
	agent.begin(reading("{}")).is("go")

	w.sql("api", "UPDATE task_names SET created_at = now() - interval '8 days' WHERE key_id = $1", agent.keyID)
	agent.begin(in("more", reading("{}"))).is("go")
	stack.Equal(w.t, "a name in use", agent.begin(in("first", reading("{}"))).TaskId, first.TaskId)
}

func stopsEndCalls(w *world) {
	t, ctx := w.t, w.t.Context()
	for _, what := range []string{"task", "key", "tenant"} {
		c := w.role("agent")
		begun, waiting := c.begin(reading("{}")).is("go"), c.begin(writing("{}")).is("pending")
		check(t, begun.keep())
		switch what {
		case "task":
			stack.Must(w.Tasks.StopTask(ctx, &v1.StopTaskRequest{Id: begun.TaskId}))(t)
			stack.Must(w.Tasks.StopTask(ctx, &v1.StopTaskRequest{Id: c.begin(in("named", reading("{}"))).TaskId}))(t)
			c.begin(in("named", reading("{}"))).is("denied", "name another")
		case "key":
			stack.Must(w.Keys.StopKey(ctx, &v1.StopKeyRequest{Id: c.keyID}))(t)
			stack.Equal(t, "stopped", stack.Must(c.Calls.GetCaller(ctx, &v1.GetCallerRequest{}))(t).Stopped, true)
			c.begin(in("new", reading("{}"))).is("denied", "stopped")
		default:
			stack.Must(w.Tenants.StopTenant(ctx, &v1.StopTenantRequest{Name: w.tenant}))(t)
		}
		stack.Contains(t, fmt.Sprint(begun.keep()), what, "stopped")
		stack.Refused(t, stack.ErrOf(c.Run(ctx, begun.options(""), nothing)), connect.CodeFailedPrecondition, "stopped")
		stack.Equal(t, "the approval", w.approval(waiting.ApprovalId).State, "denied")
		waiting.again().is("denied", what, "stopped")
		stack.Equal(t, "a new call", w.finished(c.begin(reading("{}")).is("denied", what, "stopped").id)["outcome"], "denied")
		begun.end("unknown", "")
	}
}

func budgetsRefuseCalls(w *world) {
	runner := w.role("runner")
	task := stack.Must(runner.plain.CreateTask(w.t.Context(), &v1.CreateTaskRequest{Budget: "1000"}))(w.t)
	runner.begin(in(task.Id, reading("{}"))).is("go")
	spent := stack.Must(runner.plain.CreateTask(w.t.Context(), &v1.CreateTaskRequest{Budget: "0"}))(w.t)
	stack.Eventually(w.t, func() error {
		if got := runner.begin(in(spent.Id, reading("{}"))); got.Verdict != "limit" || !strings.Contains(got.Reason, "budget") {
			return fmt.Errorf("the verdict is %s: %s", got.Verdict, got.Reason)
		}
		return nil
	})
}

func deadCallsAreSwept(w *world) {
	t, agent := w.t, w.agent
	plain, waiting, acting := agent.begin(reading("{}")), agent.begin(writing(`{"n":1}`)).is("pending"), w.approved(agent, writing(`{"n":2}`))
	check(t, acting.keep())
	w.sql("api", "UPDATE calls SET lease_until = now() WHERE tenant = $1", w.tenant)
	w.sql("gate", "UPDATE approvals SET lease_until = now() WHERE tenant = $1", w.tenant)
	stack.Equal(t, "a plain call", w.finished(plain.id)["outcome"], "lost")
	stack.Equal(t, "one that waited", w.finished(waiting.id)["outcome"], "abandoned")
	stack.Equal(t, "one under way", w.finished(acting.id)["outcome"], "lost")
	w.logged(1, "write.unknown", "call", acting.id)
	agent.begin(writing(`{"n":2}`)).is("unknown", acting.ApprovalId)
	stack.Equal(t, "the approval that waited", agent.begin(writing(`{"n":1}`)).is("pending").ApprovalId, waiting.ApprovalId)

	// The tool layer knows better.
	acting.end("done", "late")
	w.logged(2, "tool.finished", "call", acting.id)
	stack.Equal(t, "the result", string(agent.begin(writing(`{"n":2}`)).is("replay").Result), "late")
}
