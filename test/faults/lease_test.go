package faults

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const reachFeed = "egress: {allow: [{host: feed.example, tls: optional}]}"

// feed is a server whose /open never ends.
type feed struct {
	flag           string
	open, requests atomic.Int32
}

func startFeed(t *testing.T) *feed {
	f := new(feed)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.requests.Add(1); r.URL.Path == "/open" {
			f.open.Add(1)
			defer f.open.Add(-1)
			<-r.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	f.flag = "--egress-route=feed.example:80=" + server.Listener.Addr().String()
	return f
}

func (f *feed) awaitOpen(t *testing.T, want int32) {
	t.Helper()
	await(t, "the open requests", func() any { return f.open.Load() }, want)
}

// feedsTenant returns the one tenant that a feed's route is for.
func feedsTenant(t *testing.T, s *stack.Stack) *stack.Tenant {
	stack.Must(s.Client.Tenants.UpdateTenant(t.Context(), &v1.UpdateTenantRequest{Name: "default", Settings: &v1.TenantSettings{Ceiling: new(reachFeed)}}))(t)
	return &stack.Tenant{Client: s.Client, Name: "default", Key: s.Key}
}

func await(t *testing.T, what string, get func() any, want any) {
	t.Helper()
	stack.Eventually(t, func() error {
		if got := get(); got != want {
			return fmt.Errorf("%s: got %v, want %v", what, got, want)
		}
		return nil
	})
}

// stateOf says whether the process with a word in its arguments is running, frozen or gone, without asking any service.
func stateOf(word string) string {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range commands {
		if command, _ := os.ReadFile(path); !strings.Contains(string(command), word) {
			continue
		}
		groups, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cgroup"))
		for line := range strings.Lines(string(groups)) {
			group := strings.SplitN(strings.TrimSpace(line), ":", 3)[2]
			v1State, _ := os.ReadFile("/sys/fs/cgroup/freezer" + group + "/freezer.state")
			v2Events, _ := os.ReadFile("/sys/fs/cgroup" + group + "/cgroup.events")
			if string(v1State) == "FROZEN\n" || strings.Contains(string(v2Events), "frozen 1") {
				return "frozen"
			}
		}
		return "running"
	}
	return "gone"
}

// suspend stops a process until resume is called, or the test ends.
func suspend(t *testing.T, pid int) (resume func()) {
	stack.Check(t, syscall.Kill(pid, syscall.SIGSTOP))
	var resumed bool
	resume = func() {
		if !resumed {
			resumed = true
			_ = syscall.Kill(pid, syscall.SIGCONT) // The test may have killed it.
		}
	}
	t.Cleanup(resume)
	return resume
}

// caller is a sandbox that keeps a request open, and makes another whenever it can.
type caller struct {
	*glovebox.Sandbox
	run  *glovebox.Run
	word string
}

func startCaller(t *testing.T, tenant *stack.Tenant, options glovebox.SandboxOptions) caller {
	options.Isolation, options.Policy = "process", reachFeed
	c := caller{Sandbox: stack.Must(tenant.CreateSandbox(t.Context(), options))(t), word: rand.Text()}
	c.run = stack.Must(c.Background(t.Context(), sh(": "+c.word+"; while :; do curl -s http://feed.example/open; sleep 0.2; done"), glovebox.BackgroundOptions{}))(t)
	return c
}

func (c caller) await(t *testing.T, state string) {
	t.Helper()
	await(t, "the sandbox's command", func() any { return stateOf(c.word) }, state)
}

func TestSandboxesSitOutAnOutageOfTheAPI(t *testing.T) {
	t.Parallel()
	f := startFeed(t)
	s := stack.Start(t, f.flag, "--host-lease=6s", "--pool-min=-1")
	tenant := feedsTenant(t, s)
	c := startCaller(t, tenant, glovebox.SandboxOptions{})
	paused := startCaller(t, tenant, glovebox.SandboxOptions{})
	f.awaitOpen(t, 2)
	stack.Must(paused.Pause(t.Context()))(t)

	resume := suspend(t, s.PID(t, "api"))
	c.await(t, "frozen")
	f.awaitOpen(t, 0)
	resume()
	c.await(t, "running")
	f.awaitOpen(t, 1)

	// A host agent that starts meanwhile asks before it lets them go on.
	resume = suspend(t, s.PID(t, "api"))
	c.await(t, "frozen")
	stack.Check(t, syscall.Kill(s.PID(t, "hostagent"), syscall.SIGKILL))
	resume()
	c.await(t, "running")
	f.awaitOpen(t, 1)

	shell(t, c.Sandbox, "true")
	paused.await(t, "frozen")
	stack.Must(paused.Resume(t.Context()))(t)
	f.awaitOpen(t, 2)
	stack.Must(c.Kill(t.Context()))(t)
	stack.Must(paused.Kill(t.Context()))(t)
	settled(t, s, tenant, 0)
}

func TestADatabaseThatOnlyReadsLosesNoHost(t *testing.T) {
	t.Parallel()
	const lease = 8 * time.Second
	l := stack.StartHostless(t)
	l.Services["api"].Stop(t)
	l.Services["api"].Start(t, "--host-lease="+lease.String())
	l.URL = "http://" + l.Services["api"].Address
	l.Client = l.ClientFor(t, l.Key)
	host := l.AddHost(t, stack.HostFlags{})
	sandbox := stack.Must(l.Client.CreateSandbox(t.Context(), glovebox.SandboxOptions{Isolation: "process"}))(t)
	c := caller{Sandbox: sandbox, word: rand.Text()}
	stack.Must(c.Background(t.Context(), sh("sleep 600; : "+c.word), glovebox.BackgroundOptions{}))(t)

	admin := stack.Must(pgx.Connect(t.Context(), l.Database(t, "api")))(t)
	defer admin.Close(t.Context())
	setReadOnly := func(value string) {
		stack.Must(admin.Exec(t.Context(), "ALTER DATABASE api SET default_transaction_read_only = "+value))(t)
		stack.Must(admin.Exec(t.Context(), "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'api' AND pid <> pg_backend_pid()"))(t)
	}
	setReadOnly("on")
	c.await(t, "frozen")
	time.Sleep(lease / 2) // By now the lease is over.
	// The API writes again before the host does.
	host.Agent.Signal(t, syscall.SIGSTOP)
	setReadOnly("off")
	time.Sleep(lease / 4)
	host.Agent.Signal(t, syscall.SIGCONT)
	c.await(t, "running")
	shell(t, sandbox, "true")
	stack.Must(sandbox.Kill(t.Context()))(t)
}

func TestALostHostIsFenced(t *testing.T) {
	t.Parallel()
	f := startFeed(t)
	s := stack.Start(t, f.flag, "--host-lease=6s", "--pool-min=-1")
	stack.Must(s.Client.Volumes.CreateVolume(t.Context(), &v1.CreateVolumeRequest{Name: "notes", SizeMib: 16}))(t)
	for name, bringBack := range map[string]func(t *testing.T, s *stack.Stack, resume func()){
		"when it wakes":    func(_ *testing.T, _ *stack.Stack, resume func()) { resume() },
		"when it restarts": func(t *testing.T, s *stack.Stack, _ func()) { s.Kill(t, "hostagent") },
	} {
		t.Run(name, func(t *testing.T) {
			tenant, ctx := feedsTenant(t, s), t.Context()
			withVolume := glovebox.SandboxOptions{Isolation: "process", Volumes: []*v1.VolumeMount{{Name: "notes"}}}
			c := startCaller(t, tenant, withVolume)
			shell(t, c.Sandbox, "touch /volumes/notes/late")
			waiting := stack.Must(c.Start(ctx, sh("sleep 600")))(t)
			f.awaitOpen(t, 1)

			// The sandbox goes on, and only egress can cut it off.
			resume := suspend(t, s.PID(t, "hostagent"))
			if run := stack.Must(waiting.Wait())(t); run.Ending != "lost" {
				t.Errorf("the run that was waited for is %v", run)
			}
			if open := f.open.Load(); open != 0 {
				t.Errorf("%d requests of a lost sandbox are open", open)
			}
			requests := f.requests.Load()
			logged := func(kind string) []*glovebox.Entry {
				return stack.All(t, tenant.ListEntries(ctx, glovebox.EntryFilter{SandboxID: c.ID, Type: kind}))
			}
			timeBilled := func() (readings []string) {
				for _, entry := range logged("usage.metered") {
					if entry.Details["series"] == "host" {
						readings = append(readings, entry.Details["alive_ms"])
					}
				}
				return readings
			}
			await(t, "the sandbox's ends", func() any { return len(logged("sandbox.ended")) }, 1)
			billed := fmt.Sprint(timeBilled())

			bringBack(t, s, resume)
			c.await(t, "gone")
			var next *glovebox.Sandbox
			stack.Eventually(t, func() (err error) {
				next, err = tenant.CreateSandbox(ctx, withVolume)
				return err
			})
			shell(t, next, "test ! -e /volumes/notes/late")
			stack.Must(next.Kill(ctx))(t)
			// The spool keeps its order, so a late reading would come before this one.
			stack.Eventually(t, func() error {
				if len(stack.All(t, tenant.ListEntries(ctx, glovebox.EntryFilter{SandboxID: next.ID, Type: "usage.metered"}))) == 0 {
					return errors.New("the next sandbox has no reading yet")
				}
				return nil
			})
			if got := fmt.Sprint(timeBilled()); got != billed {
				t.Errorf("the lost sandbox was billed for %s, and now for %s", billed, got)
			}
			if got := stack.Must(c.Info(ctx))(t); got.Ending != "lost" || len(logged("sandbox.ended")) != 1 {
				t.Errorf("the sandbox is %v, with the ends %v", got, logged("sandbox.ended"))
			}
			if got := stack.Must(tenant.Runs.GetRun(ctx, &v1.GetRunRequest{Id: c.run.Id}))(t); got.Ending != "lost" {
				t.Errorf("the run is %v", got)
			}
			if late := f.requests.Load() - requests; late != 0 {
				t.Errorf("%d requests left the sandbox after it was lost", late)
			}
			settled(t, s, tenant, 0)
		})
	}
}
