package api

import (
	"slices"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// watch returns a function that gives a watch's next event, and the cursor of its `ready`.
func (c caller) watch(t testing.TB, request *v1.WatchEventsRequest) (next func() *v1.Event, ready string) {
	t.Helper()
	stream := stack.Must(c.Events.WatchEvents(patient(t), request))(t)
	t.Cleanup(func() { _ = stream.Close() })
	next = func() *v1.Event {
		t.Helper()
		if !stream.Receive() {
			t.Fatalf("the watch ended: %v", stream.Err())
		}
		return stream.Msg()
	}
	first := next()
	stack.Equal(t, "the first event", first.Type, "ready")
	return next, first.Cursor
}

// history returns the tenant's events so far. It makes a task to know where they end, and leaves such tasks out.
func (c caller) history(t testing.TB) (events []*v1.Event) {
	t.Helper()
	const marker = "end of history"
	end := stack.Must(c.CreateTask(t.Context(), &v1.CreateTaskRequest{Name: marker}))(t)
	markers := idsOf(slices.DeleteFunc(stack.All(t, c.ListTasks(t.Context())), func(task *v1.Task) bool { return task.Name != marker }))
	next, _ := c.watch(t, &v1.WatchEventsRequest{After: "0"})
	for event := next(); event.TaskId != end.Id; event = next() {
		if !slices.Contains(markers, event.TaskId) {
			events = append(events, event)
		}
	}
	return events
}

func TestLifecycleEvents(t *testing.T) {
	admin, ctx := newTenant(t), t.Context()
	admin.history(t) // The tenant's first events have been published, so they are before "now".
	live, start := admin.watch(t, &v1.WatchEventsRequest{})

	run := stack.Must(admin.Run(ctx, glovebox.SandboxOptions{Isolation: "process"}, glovebox.Command{Args: sh("exit 3")}))(t)
	task := stack.Must(admin.CreateTask(ctx, &v1.CreateTaskRequest{}))(t)
	sandbox := stack.Must(admin.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: "process", TaskID: task.Id}))(t)
	stack.Must(admin.Tasks.StopTask(ctx, &v1.StopTaskRequest{Id: task.Id}))(t)
	key := admin.newKey(t, "auditor")
	stack.Must(admin.Keys.RevokeKey(ctx, &v1.RevokeKeyRequest{Id: key.keyID}))(t)

	type details = map[string]string
	created, by := details{"isolation": "process", "template": "base"}, admin.keyID
	var events []*v1.Event
	for _, want := range []*v1.Event{
		{Type: "sandbox.created", KeyId: by, TaskId: run.TaskId, SandboxId: run.SandboxId, Details: created},
		{Type: "run.started", KeyId: by, TaskId: run.TaskId, SandboxId: run.SandboxId, RunId: run.Id},
		{Type: "run.finished", TaskId: run.TaskId, SandboxId: run.SandboxId, RunId: run.Id, Details: details{"ending": "exited", "exit_code": "3"}},
		{Type: "sandbox.ended", TaskId: run.TaskId, SandboxId: run.SandboxId, Details: details{"ending": "finished"}},
		{Type: "task.created", KeyId: by, TaskId: task.Id},
		{Type: "sandbox.created", KeyId: by, TaskId: task.Id, SandboxId: sandbox.ID, Details: created},
		{Type: "task.stopped", KeyId: by, TaskId: task.Id},
		{Type: "sandbox.ended", KeyId: by, TaskId: task.Id, SandboxId: sandbox.ID, Details: details{"ending": "killed"}},
		{Type: "key.created", KeyId: by, Details: details{"key": key.keyID, "role": "auditor", "owner": "operator", "cleared": ""}},
		{Type: "key.revoked", KeyId: by, Details: details{"key": key.keyID}},
	} {
		got := live()
		want.Id, want.Time, want.Cursor, want.Tenant = got.Id, got.Time, got.Cursor, admin.tenant
		if got.Type == "sandbox.ended" && got.KeyId == "" { // A sweep may record the ending before the call that caused it.
			want.KeyId = ""
		}
		if !proto.Equal(got, want) || got.Id == "" || got.Time == nil {
			t.Fatalf("got %v, want %v", got, want)
		}
		events = append(events, got)
	}

	for name, c := range map[string]struct {
		request *v1.WatchEventsRequest
		want    []*v1.Event
	}{
		"after ready":    {&v1.WatchEventsRequest{After: start}, events},
		"after an event": {&v1.WatchEventsRequest{After: events[2].Cursor}, events[3:]},
		"of a task":      {&v1.WatchEventsRequest{After: "0", TaskId: task.Id}, events[4:8]},
		"of a sandbox":   {&v1.WatchEventsRequest{After: "0", SandboxId: sandbox.ID}, []*v1.Event{events[5], events[7]}},
	} {
		next, _ := admin.watch(t, c.request)
		for _, want := range c.want {
			if got := next(); !proto.Equal(got, want) {
				t.Fatalf("%s: got %v, want %v", name, got, want)
			}
		}
	}
	stack.Refused(t, stack.ErrOf(admin.call(t, "grpc", methodNamed("WatchEvents"), fields{"after": "9999999999999999999"})), connect.CodeOutOfRange, "after: ")
}
