package api

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// fullHost starts an instance, and has its operator take all of the host with one sandbox.
func fullHost(t *testing.T, flags ...string) (caller, *glovebox.Sandbox) {
	t.Helper()
	var machine syscall.Sysinfo_t
	stack.Must(0, syscall.Sysinfo(&machine))(t)
	const roomMiB = 768 // One sandbox of the default size, and not two.
	ratio := roomMiB / (float64(machine.Totalram) * float64(machine.Unit) / (1 << 20))
	boss := operator(stack.Start(t, append(flags, "--pool-min=-1", fmt.Sprintf("--overcommit=%f", ratio))...))
	capacity := stack.Must(boss.Fleet.ListHosts(t.Context(), &v1.ListHostsRequest{}))(t).Items[0].CapacityMib
	if capacity < 512 || capacity >= 1024 {
		t.Fatalf("the host holds %d MiB, want about %d", capacity, roomMiB)
	}
	return boss, boss.newSandbox(t)
}

func TestABurstOnAFullHostWaitsInABoundedQueue(t *testing.T) {
	const queue, burst = 3, 10
	boss, blocker := fullHost(t, fmt.Sprintf("--max-queue=%d", queue), "--max-wait=10m")
	admin, ctx := newTenantOf(t, boss.stack), patient(t)
	results := make(chan error, burst)
	for range burst {
		go func() {
			results <- stack.ErrOf(admin.Runs.CreateRun(ctx, &v1.CreateRunRequest{Isolation: "process", Command: []string{"true"}}))
		}()
	}
	for range burst - queue {
		stack.Refused(t, <-results, connect.CodeResourceExhausted, "full", "limit of 3 waiting")
	}
	stack.Equal(t, "quota held by waiting requests", admin.live(t), 0)
	stack.Must(blocker.Kill(ctx))(t)
	for range queue {
		stack.Must(0, <-results)(t)
	}
	stack.Equal(t, "runs", len(stack.All(t, admin.ListRuns(ctx, glovebox.RunFilter{}))), queue)

	// What needs no room does not wait for any, though this API has not seen the request before.
	admin.configure(t, &v1.TenantSettings{MaxSandboxes: new(uint32(1))})
	create, request := methodNamed("CreateSandbox"), fields{"isolation": "process"}
	first := stack.Must(admin.call(t, "connect", create, request, "Idempotency-Key", "once"))(t)
	boss.stack.Kill(t, "api")
	http1.CloseIdleConnections()
	boss.Close()
	stack.Equal(t, "the repeat's sandbox", text(stack.Must(admin.call(t, "connect", create, request, "Idempotency-Key", "once"))(t), "id"), text(first, "id"))
	stack.Refused(t, stack.ErrOf(admin.call(t, "connect", create, request)), connect.CodeResourceExhausted, "max_sandboxes")

	task := stack.Must(boss.CreateTask(ctx, &v1.CreateTaskRequest{}))(t)
	go func() {
		results <- stack.ErrOf(boss.Sandboxes.CreateSandbox(ctx, &v1.CreateSandboxRequest{Isolation: "process", TaskId: task.Id}))
	}()
	time.Sleep(200 * time.Millisecond) // The answer is the same if the create has not reached the queue by then.
	stack.Must(boss.Tasks.StopTask(ctx, &v1.StopTaskRequest{Id: task.Id}))(t)
	stack.Refused(t, <-results, connect.CodeFailedPrecondition, "stopped")

	runner := boss.newKey(t, "runner")
	for _, stop := range []struct {
		of              caller
		method, id, key string
	}{{runner, "StopKey", runner.keyID, "id"}, {boss, "StopTenant", boss.tenant, "name"}} {
		go func() {
			results <- stack.ErrOf(stop.of.Sandboxes.CreateSandbox(ctx, &v1.CreateSandboxRequest{Isolation: "process"}))
		}()
		time.Sleep(200 * time.Millisecond)
		stack.Must(boss.call(t, "connect", methodNamed(stop.method), fields{stop.key: stop.id}))(t)
		stack.Refused(t, <-results, connect.CodeFailedPrecondition, stop.id+" has been stopped")
	}
}

func TestAWaitForRoomEnds(t *testing.T) {
	boss, blocker := fullHost(t, "--max-wait=300ms")
	request := &v1.CreateSandboxRequest{Isolation: "process"}
	stack.Refused(t, stack.ErrOf(boss.Sandboxes.CreateSandbox(t.Context(), request)), connect.CodeResourceExhausted, "waited for the limit of 300ms")
	stack.Equal(t, "live sandboxes", boss.live(t), 1)
	stack.Must(blocker.Kill(t.Context()))(t)
	stack.Eventually(t, func() error { return stack.ErrOf(boss.Sandboxes.CreateSandbox(t.Context(), request)) })
}
