// Package api tests the public API of a real instance, as its clients see it.
package api

import (
	"context"
	"sync"
	"testing"

	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/oidctest"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var provider = oidctest.Shared()

func TestMain(m *testing.M) { stack.Main(m, provider.Flags()...) }

// caller is a key, and a client that holds it.
type caller struct {
	*glovebox.Client
	stack                 *stack.Stack
	tenant, keyID, secret string
}

func operator(s *stack.Stack) caller {
	return caller{Client: s.Client, stack: s, tenant: "default", secret: s.Key}
}

// newTenant returns the admin of a new tenant of the shared instance.
func newTenant(t testing.TB) caller {
	t.Helper()
	return newTenantOf(t, stack.Shared(t))
}

func newTenantOf(t testing.TB, s *stack.Stack) caller {
	t.Helper()
	tenant := s.NewTenant(t)
	admin := caller{Client: tenant.Client, stack: s, tenant: tenant.Name, secret: tenant.Key}
	admin.keyID = stack.All(t, admin.ListKeys(t.Context(), ""))[0].Id
	return admin
}

// newKey returns another caller of the same tenant.
func (c caller) newKey(t testing.TB, role string) caller {
	t.Helper()
	key := stack.Must(c.CreateKey(t.Context(), &v1.CreateKeyRequest{Role: role}))(t)
	return caller{Client: c.stack.ClientFor(t, key.GetKey()), stack: c.stack, tenant: c.tenant, keyID: key.Id, secret: key.GetKey()}
}

// configure has the operator change the caller's tenant.
func (c caller) configure(t testing.TB, settings *v1.TenantSettings) {
	t.Helper()
	stack.Must(c.stack.Client.Tenants.UpdateTenant(t.Context(), &v1.UpdateTenantRequest{Name: c.tenant, Settings: settings}))(t)
}

// live is the count that the tenant's quota goes by.
func (c caller) live(t testing.TB) int {
	t.Helper()
	return int(stack.Must(c.Tenants.GetTenant(t.Context(), &v1.GetTenantRequest{Name: c.tenant}))(t).LiveSandboxes)
}

func (c caller) newSandbox(t testing.TB) *glovebox.Sandbox {
	t.Helper()
	return stack.Must(c.CreateSandbox(t.Context(), glovebox.SandboxOptions{Isolation: "process"}))(t)
}

func sh(script string) []string { return []string{"sh", "-c", script} }

// shell returns what a script printed, and fails the test if the script did.
func shell(t testing.TB, sandbox *glovebox.Sandbox, script string) string {
	t.Helper()
	run := stack.Must(sandbox.Exec(t.Context(), glovebox.Command{Args: sh(script)}))(t)
	if run.ExitCode != 0 {
		t.Fatalf("%s: %v", script, run)
	}
	return run.Stdout
}

// sleeper starts a run that goes on until it is killed.
func sleeper(t testing.TB, sandbox *glovebox.Sandbox) *v1.Run {
	t.Helper()
	return stack.Must(sandbox.Background(t.Context(), glovebox.Command{Args: []string{"sleep", "600"}}, glovebox.BackgroundOptions{OpenStdin: true}))(t)
}

func (c caller) awaitRun(t testing.TB, id string) *v1.Run {
	t.Helper()
	run := stack.Must(c.Runs.GetRun(t.Context(), &v1.GetRunRequest{Id: id, Wait: durationpb.New(stack.Patience)}))(t)
	stack.Equal(t, "state", run.State, "finished")
	return run
}

// patient ends a stream that a fault would leave open.
func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	t.Cleanup(cancel)
	return ctx
}

// race makes count calls at once, and returns the replies of those that worked and the errors of the rest.
func race[T any](count int, call func() (T, error)) (replies []T, errs []error) {
	var mu sync.Mutex
	var calls sync.WaitGroup
	for range count {
		calls.Go(func() {
			reply, err := call()
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				errs = append(errs, err)
			} else {
				replies = append(replies, reply)
			}
		})
	}
	calls.Wait()
	return replies, errs
}

func idsOf[Item interface{ GetId() string }](items []Item) (ids []string) {
	for _, item := range items {
		ids = append(ids, item.GetId())
	}
	return ids
}
