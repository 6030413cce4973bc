// Package stops tests the stop switch of a real instance.
package stops

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestMain(m *testing.M) { stack.Main(m) }

var (
	inProcess = glovebox.SandboxOptions{Isolation: "process"}
	sleep     = glovebox.Command{Args: []string{"sleep", "600"}}
	nothing   = glovebox.Command{Args: []string{"true"}}
)

// key is a client with one key. It repeats no call.
type key struct {
	*glovebox.Client
	t          *testing.T
	stack      *stack.Stack
	tenant, id string
}

func holder(t *testing.T, s *stack.Stack, secret, tenant, id string) key {
	client := stack.Must(glovebox.New(glovebox.Options{URL: s.URL, Key: secret, RetryFor: -1}))(t)
	t.Cleanup(client.Close)
	return key{client, t, s, tenant, id}
}

func operator(t *testing.T, s *stack.Stack) key {
	for _, listed := range stack.All(t, s.Client.ListKeys(t.Context(), "")) {
		if listed.Operator {
			return holder(t, s, s.Key, "default", listed.Id)
		}
	}
	t.Fatal("no key is the operator's")
	return key{}
}

// newAdmin returns the admin of a new tenant.
func newAdmin(t *testing.T, s *stack.Stack) key {
	tenant := s.NewTenant(t)
	return holder(t, s, tenant.Key, tenant.Name, stack.All(t, tenant.ListKeys(t.Context(), ""))[0].Id)
}

func (k key) newKey(role string) key {
	made := stack.Must(k.CreateKey(k.t.Context(), &v1.CreateKeyRequest{Role: role}))(k.t)
	return holder(k.t, k.stack, made.GetKey(), k.tenant, made.Id)
}

func (k key) newSandbox() *glovebox.Sandbox {
	k.t.Helper()
	return stack.Must(k.CreateSandbox(k.t.Context(), inProcess))(k.t)
}

func (k key) live() int {
	return len(stack.All(k.t, k.ListSandboxes(k.t.Context(), glovebox.SandboxFilter{})))
}

func (k key) stopKey(other key) error {
	return stack.ErrOf(k.Keys.StopKey(k.t.Context(), &v1.StopKeyRequest{Id: other.id}))
}

func (k key) resumeKey(other key) error {
	return stack.ErrOf(k.Keys.ResumeKey(k.t.Context(), &v1.ResumeKeyRequest{Id: other.id}))
}

func (k key) stopTenant(of key) error {
	return stack.ErrOf(k.Tenants.StopTenant(k.t.Context(), &v1.StopTenantRequest{Name: of.tenant}))
}

func (k key) resumeTenant(of key) error {
	return stack.ErrOf(k.Tenants.ResumeTenant(k.t.Context(), &v1.ResumeTenantRequest{Name: of.tenant}))
}

// A scope is a stop that can be lifted. Its calls take the caller, and a key whose work is to stop.
type scope struct{ stop, resume func(by, of key) error }

// eachScope runs a test for the stop of a key and for that of a tenant.
func eachScope(t *testing.T, test func(t *testing.T, noun string, sc scope)) {
	t.Run("key", func(t *testing.T) { test(t, "key", scope{key.stopKey, key.resumeKey}) })
	t.Run("tenant", func(t *testing.T) { test(t, "tenant", scope{key.stopTenant, key.resumeTenant}) })
}

func refusedAsStopped(t testing.TB, err error) {
	t.Helper()
	stack.Refused(t, err, connect.CodeFailedPrecondition, "has been stopped", "resume")
}

// freeze makes one of an instance's processes silent until thaw is called or the test ends.
func freeze(t *testing.T, s *stack.Stack, name string) (thaw func()) {
	pid := s.PID(t, name)
	stack.Check(t, syscall.Kill(pid, syscall.SIGSTOP))
	thaw = func() { _ = syscall.Kill(pid, syscall.SIGCONT) }
	t.Cleanup(thaw)
	return thaw
}

// database connects to the API's database, to hold its locks and to see what no call shows.
func database(t *testing.T, s *stack.Stack) *pgx.Conn {
	conn := stack.Must(pgx.Connect(t.Context(), "postgres://cluster_owner@/api?sslmode=disable&port=5432&host="+s.RunPath("db")))(t)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	return conn
}

func count(t *testing.T, conn *pgx.Conn, from string, args ...any) (rows int) {
	t.Helper()
	stack.Check(t, conn.QueryRow(t.Context(), "SELECT count(*) FROM "+from, args...).Scan(&rows))
	return rows
}

// awaitBlocked waits until so many statements wait for a lock.
func awaitBlocked(t *testing.T, conn *pgx.Conn, statements int) {
	t.Helper()
	stack.Eventually(t, func() error {
		if got := count(t, conn, "pg_locks WHERE NOT granted"); got < statements {
			return fmt.Errorf("%d of %d statements wait", got, statements)
		}
		return nil
	})
}

func awaitEnded(t *testing.T, sandbox *glovebox.Sandbox) {
	t.Helper()
	stack.Eventually(t, func() error {
		if stack.Must(sandbox.Info(t.Context()))(t).Ending != "killed" {
			return errors.New("the sandbox has not been killed")
		}
		return nil
	})
}

// background starts a call, and returns a function that waits for its error.
func background(call func() error) func() error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return func() error { return <-done }
}
