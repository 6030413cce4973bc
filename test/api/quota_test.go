package api

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestRacingCreatesStayWithinTheQuota(t *testing.T) {
	const quota = 3
	admin := newTenant(t)
	admin.configure(t, &v1.TenantSettings{MaxSandboxes: new(uint32(quota))})
	create := func() (*v1.Sandbox, error) {
		return admin.Sandboxes.CreateSandbox(t.Context(), &v1.CreateSandboxRequest{Isolation: "process"})
	}
	made, errs := race(24, create)
	if len(made) != quota {
		t.Fatalf("%d sandboxes were made: %v", len(made), errs)
	}
	for _, err := range errs {
		stack.Refused(t, err, connect.CodeResourceExhausted, "max_sandboxes of 3")
	}
	run := &v1.CreateRunRequest{Isolation: "process", Command: []string{"true"}}
	stack.Refused(t, stack.ErrOf(admin.Runs.CreateRun(t.Context(), run)), connect.CodeResourceExhausted, "max_sandboxes")
	stack.Equal(t, "a command in a live sandbox", shell(t, admin.Sandbox(made[0].Id), "echo takes no quota"), "takes no quota\n")
	stack.Equal(t, "tasks", len(stack.All(t, admin.ListTasks(t.Context()))), quota)

	_, errs = race(8, func() (*v1.Sandbox, error) { return admin.Sandbox(made[0].Id).Kill(t.Context()) })
	stack.Must(0, errors.Join(errs...))(t)
	stack.Equal(t, "live sandboxes after racing kills of one", admin.live(t), quota-1)
	for range 5 { // Each run has given the last place back by the time it returns.
		stack.Must(admin.Runs.CreateRun(t.Context(), run))(t)
	}
	stack.Must(create())(t)
	admin.configure(t, &v1.TenantSettings{MaxSandboxes: new(uint32(quota + 1))})
	stack.Must(create())(t)
	stack.Equal(t, "live sandboxes", admin.live(t), quota+1)
}

func TestAFailedCreateFreesItsQuotaAndItsIdempotencyKey(t *testing.T) {
	admin := newTenant(t)
	admin.configure(t, &v1.TenantSettings{MaxSandboxes: new(uint32(1))})
	// Only the host can tell that the input does not fit, and by then the quota is taken.
	request := fields{"isolation": "process", "memory_mib": 16, "inputs": []fields{{"name": "large", "content": make([]byte, 10<<20)}}}
	for name, request := range map[string]fields{"CreateSandbox": request, "CreateRun": request.with("command", []string{"true"})} {
		_, err := admin.call(t, "connect", methodNamed(name), request, "Idempotency-Key", "same")
		if err == nil || !strings.Contains(err.Error(), "inputs") {
			t.Errorf("%s: got %v, want an error that names the inputs", name, err)
		}
		stack.Equal(t, "live sandboxes after "+name, admin.live(t), 0)
	}
	var endings []string
	for _, sandbox := range stack.All(t, admin.ListSandboxes(t.Context(), glovebox.SandboxFilter{State: "all"})) {
		endings = append(endings, sandbox.Ending)
	}
	stack.Equal(t, "endings, with no create tried twice", strings.Join(endings, " "), "failed failed")
	stack.Equal(t, "runs", len(stack.All(t, admin.ListRuns(t.Context(), glovebox.RunFilter{}))), 0)
	stack.Must(admin.call(t, "connect", methodNamed("CreateSandbox"), fields{"isolation": "process"}, "Idempotency-Key", "same"))(t)
}

func TestEveryEndingFreesQuota(t *testing.T) {
	admin := newTenant(t)
	short := stack.Must(admin.CreateSandbox(t.Context(), glovebox.SandboxOptions{Isolation: "process", TTL: time.Second}))(t)
	ctx, hangUp := context.WithCancel(t.Context())
	stream := stack.Must(admin.Runs.StreamRun(ctx, &v1.StreamRunRequest{Run: &v1.CreateRunRequest{
		Isolation: "process", Command: []string{"sleep", "600"}, Timeout: durationpb.New(time.Second),
	}}))(t)
	opened(t, stream)
	hangUp()
	stack.Eventually(t, func() error {
		if live := admin.live(t); live != 0 {
			return fmt.Errorf("%d sandboxes count against the quota", live)
		}
		return nil
	})
	stack.Equal(t, "the sandbox's ending", stack.Must(short.Info(t.Context()))(t).Ending, "expired")
	stack.Equal(t, "the abandoned run's ending", admin.awaitRun(t, stream.Msg().GetStarted().Id).Ending, "timeout")
}

// throttle makes calls until one is refused, and returns that error.
func throttle(t testing.TB, call func() error) error {
	t.Helper()
	for range 1000 {
		if err := call(); err != nil {
			return err
		}
	}
	t.Fatal("no call was refused")
	return nil
}

func TestRateLimit(t *testing.T) {
	admin, neighbor := newTenant(t), newTenant(t)
	admin.configure(t, &v1.TenantSettings{RequestsPerSecond: new(uint32(1))})
	list := methodNamed("ListTasks")
	for _, protocol := range protocols(list) {
		err := throttle(t, func() error { return stack.ErrOf(admin.call(t, protocol, list, nil)) })
		stack.Refused(t, err, connect.CodeResourceExhausted, "requests_per_second of 1")
		if refusal, ok := errors.AsType[*connect.Error](err); ok {
			stack.Equal(t, "Retry-After over "+protocol, refusal.Meta().Get("Retry-After"), "1")
		}
		stack.Must(neighbor.call(t, protocol, list, nil))(t)
	}
	stack.Eventually(t, func() error { return stack.ErrOf(admin.call(t, "rest", list, nil)) })
}

func TestAKeyThatUsesUpTheRateCanBeStopped(t *testing.T) {
	admin := newTenant(t)
	runaway := admin.newKey(t, "runner")
	admin.configure(t, &v1.TenantSettings{RequestsPerSecond: new(uint32(1))})
	stack.Refused(t, throttle(t, func() error { return runaway.http(t, "GET", "/v1/tasks", "").err() }), connect.CodeResourceExhausted)
	// Asking for a revocation that it may not make takes nothing from the admin either.
	for range 5 {
		if runaway.http(t, "DELETE", "/v1/keys/"+admin.keyID, "").err() == nil {
			t.Fatal("a runner revoked a key")
		}
	}
	stack.Must(admin.call(t, "rest", methodNamed("RevokeKey"), fields{"id": runaway.keyID}))(t)
	stack.Must(admin.call(t, "grpc", methodNamed("RevokeKey"), fields{"id": runaway.keyID}))(t)
	stack.Refused(t, throttle(t, func() error { return admin.http(t, "DELETE", "/v1/keys/"+runaway.keyID, "").err() }), connect.CodeResourceExhausted)
}
