package stack

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

var shared struct {
	inMain bool
	flags  []string
	once   sync.Once
	stack  *Stack
	err    error
}

// Main is the whole body of a TestMain whose tests call [Shared]. It does not return.
func Main(m *testing.M, flags ...string) { os.Exit(RunTests(m, flags...)) }

// RunTests is [Main] for a TestMain that has more to clean up. It returns the exit code.
func RunTests(m *testing.M, flags ...string) int {
	shared.inMain, shared.flags = true, flags
	code := m.Run()
	if shared.stack != nil {
		if err := shared.stack.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "FAIL: the shared instance:", err)
			code = 1
		}
	}
	return code
}

// Shared returns the test binary's one instance, which starts on first use.
func Shared(t testing.TB) *Stack {
	t.Helper()
	if !shared.inMain {
		t.Fatal("stack.Shared needs `func TestMain(m *testing.M) { stack.Main(m) }`")
	}
	shared.once.Do(func() {
		if shared.stack, shared.err = New(shared.flags...); shared.err != nil {
			return
		}
		if err := shared.stack.Launch(); err != nil {
			shared.err = fmt.Errorf("%w\n%s", err, shared.stack.LogTail())
		}
	})
	Check(t, shared.err)
	s := shared.stack
	info, err := os.Stat(s.logPath())
	Check(t, err)
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		if log := s.Log()[info.Size():]; log != "" {
			t.Logf("meanwhile the instance logged:\n%s", log)
		}
	})
	return s
}

// Start returns a running instance that ends with the test. flags go to `glovebox up`.
func Start(t testing.TB, flags ...string) *Stack {
	t.Helper()
	s := Prepare(t, flags...)
	Check(t, s.Launch())
	return s
}

// Prepare is [Start] without the launch.
func Prepare(t testing.TB, flags ...string) *Stack {
	t.Helper()
	s, err := New(flags...)
	Check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the instance logged:\n%s", s.LogTail())
		}
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Stop stops the instance, keeps its data, and fails the test if anything is left.
func (s *Stack) Stop(t testing.TB) {
	t.Helper()
	Check(t, s.halt())
}

// Restart stops the instance if it runs, and starts it on the same data and port.
func (s *Stack) Restart(t testing.TB) {
	t.Helper()
	if s.up != nil {
		s.Stop(t)
	}
	Check(t, s.Launch())
}

// PID waits until `up`, `postgres` or a service serves, and returns its process id.
func (s *Stack) PID(t testing.TB, name string) int {
	t.Helper()
	pid, err := s.awaitPID(name, 0)
	Check(t, err)
	return pid
}

// Kill sends SIGKILL to a process that [Stack.PID] knows, and waits until its
// successor serves. Nothing succeeds `up` until [Stack.Restart].
func (s *Stack) Kill(t testing.TB, name string) {
	t.Helper()
	pid := s.PID(t, name)
	Check(t, syscall.Kill(pid, syscall.SIGKILL))
	if name == "up" {
		<-s.up.Done()
		s.up = nil
		return
	}
	_, err := s.awaitPID(name, pid)
	Check(t, err)
}

// Tenant is a client that holds an admin's key of one tenant.
type Tenant struct {
	*glovebox.Client
	Name, Key string
	// Tools has the same key. It is nil for an instance without a tool layer.
	Tools *glovebox.Tools
}

// NewTenant makes a tenant whose floor is `process`.
func (s *Stack) NewTenant(t testing.TB) *Tenant {
	t.Helper()
	name := "test-" + strings.ToLower(rand.Text()[:12])
	_, tenantErr := s.Client.CreateTenant(t.Context(), &gloveboxv1.CreateTenantRequest{
		Name: name, Settings: &gloveboxv1.TenantSettings{MinIsolation: new("process")},
	})
	key, keyErr := s.Client.CreateKey(t.Context(), &gloveboxv1.CreateKeyRequest{Tenant: name, Role: "admin"})
	Check(t, errors.Join(tenantErr, keyErr))
	tenant := &Tenant{Client: s.ClientFor(t, key.GetKey()), Name: name, Key: key.GetKey()}
	if s.ToolsURL != "" {
		tenant.Tools = s.ToolsFor(t, tenant.Key)
	}
	return tenant
}

// ClientFor returns a client that calls the instance with key.
func (s *Stack) ClientFor(t testing.TB, key string) *glovebox.Client {
	t.Helper()
	client, err := glovebox.New(glovebox.Options{URL: s.URL, Key: key})
	Check(t, err)
	t.Cleanup(client.Close)
	return client
}
