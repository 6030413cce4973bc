package conformance

import (
	"context"
	"flag"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var (
	isolation = flag.String("isolation", "process", "the isolation to test")
	monitor   = flag.String("monitor", "", "what runs microVMs: firecracker or qemu")
	onlyCore  = flag.Bool("core", false, "run only the tests that depend most on the runtime")
)

// patience bounds every wait. It only turns a hang into a failure, so it is far above any honest delay.
var patience = 2 * time.Minute

type (
	options = glovebox.SandboxOptions
	command = glovebox.Command
)

func TestMain(m *testing.M) {
	flag.DurationVar(&patience, "patience", patience, "how long any wait may take")
	flag.Parse()
	if *onlyCore {
		_ = flag.Set("test.run", corePattern())
	}
	flags := offer()
	if ownKernel() {
		flags = append(flags, "--pool-min=-1") // Most shapes here are used once, and these cost much to warm.
	}
	stack.Main(m, flags...)
}

// offer is the flags of an instance that has only the isolation under test.
func offer() []string {
	return []string{"--isolations=" + *isolation, "--monitor=" + *monitor, "--allow-emulation", "--egress-route=site.example:80=" + site()}
}

// ownKernel reports whether the host cannot see a sandbox's processes.
func ownKernel() bool { return *isolation != "process" }

// underTest is what the host says of the runtime.
func underTest(t *testing.T) *gloveboxv1.Runtime {
	t.Helper()
	hosts, err := instance(t).Client.Fleet.ListHosts(bounded(t), &gloveboxv1.ListHostsRequest{})
	check(t, err)
	runtimes := hosts.Items[0].Runtimes
	return runtimes[slices.IndexFunc(runtimes, func(r *gloveboxv1.Runtime) bool { return r.Isolation == *isolation })]
}

// differs reports whether the runtime declares a difference. Nothing else excuses one.
func differs(t *testing.T, key string) bool { return slices.Contains(underTest(t).Differences, key) }

// load is how often to repeat something: less on an emulated processor, which is some twenty times slower.
func load(t *testing.T, usual, emulated int) int {
	if underTest(t).Emulated {
		return emulated
	}
	return usual
}

// ownStacks maps a top-level test's name to the instance that its subtests use instead of the shared one.
var ownStacks sync.Map

func instance(t *testing.T) *stack.Stack {
	t.Helper()
	top, _, _ := strings.Cut(t.Name(), "/")
	if s, ok := ownStacks.Load(top); ok {
		return s.(*stack.Stack)
	}
	return stack.Shared(t)
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// box is a sandbox that ends with its test.
type box struct {
	*glovebox.Sandbox
	client *glovebox.Client
}

func newBox(t *testing.T, o options) box {
	t.Helper()
	o.Isolation = *isolation
	client := instance(t).Client
	sandbox, err := client.CreateSandbox(bounded(t), o)
	check(t, err)
	t.Cleanup(func() {
		if _, err := sandbox.Kill(context.Background()); err != nil {
			t.Errorf("kill the sandbox: %v", err)
		}
	})
	return box{sandbox, client}
}

func (b box) exec(t *testing.T, c command) *glovebox.Run {
	t.Helper()
	run, err := b.Exec(bounded(t), c)
	check(t, err)
	return run
}

// want runs a command that must succeed and print exactly stdout.
func (b box) want(t *testing.T, c command, stdout string) {
	t.Helper()
	wantRun(t, b.exec(t, c), "exited", 0, stdout)
}

// output runs a command that must succeed.
func (b box) output(t *testing.T, c command) string {
	t.Helper()
	run := b.exec(t, c)
	if run.Ending != "exited" || run.ExitCode != 0 {
		t.Fatalf("%q: %s with %d: %s\n%s", c.Args, run.Ending, run.ExitCode, run.Message, run.Stderr)
	}
	return run.Stdout
}

// start returns once the command has printed `ready`.
func (b box) start(t *testing.T, c command) (*glovebox.Process, *transcript) {
	t.Helper()
	out := &transcript{}
	c.Stdout = out
	process, err := b.Start(bounded(t), c)
	check(t, err)
	out.await(t, "ready")
	return process, out
}

// once runs a command in a sandbox of its own.
func once(t *testing.T, o options, c command) *glovebox.Run {
	t.Helper()
	o.Isolation = *isolation
	run, err := instance(t).Client.Run(bounded(t), o, c)
	check(t, err)
	return run
}

func wait(t *testing.T, process *glovebox.Process) *glovebox.Run {
	t.Helper()
	run, err := process.Wait()
	check(t, err)
	return run
}

func sh(script string, args ...string) command {
	return command{Args: append([]string{"bash", "-c", script, "bash"}, args...)}
}

// python offers the script attempt(f, *args), which gives `ok` or the name of the error.
func python(script string, args ...string) command {
	const prelude = `import errno, os, sys
def attempt(f, *args):
    try:
        f(*args)
        return 'ok'
    except OSError as error:
        return errno.errorcode[error.errno]
`
	return command{Args: append([]string{"python3", "-u", "-c", prelude + script}, args...)}
}

func as(user string, c command) command {
	c.User = user
	return c
}

var check = stack.Check

func wantRun(t *testing.T, run *glovebox.Run, ending string, code int32, stdout string) {
	t.Helper()
	if run.Ending != ending || run.ExitCode != code || run.Stdout != stdout {
		t.Errorf("got %s with %d and %d bytes %.600q\nwant %s with %d and %d bytes %.600q\nmessage: %s\nstderr: %.2000s",
			run.Ending, run.ExitCode, len(run.Stdout), run.Stdout, ending, code, len(stdout), stdout, run.Message, run.Stderr)
	}
}

func wantLimit(t *testing.T, run *glovebox.Run, limit, advice string) {
	t.Helper()
	if !slices.Contains(run.LimitsHit, limit) || !strings.Contains(run.Message, advice) {
		t.Errorf("limits hit %q with the message %q; want %s and %q", run.LimitsHit, run.Message, limit, advice)
	}
}

func wantCode(t *testing.T, what string, err error, code connect.Code) {
	t.Helper()
	if err == nil || connect.CodeOf(err) != code {
		t.Errorf("%s: got %v, want %s", what, err, code)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// transcript is output that a test reads while it is being written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *transcript) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *transcript) await(t *testing.T, text string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the output so far: %q", o)
		}
	}()
	eventually(t, "the command prints "+text, func() bool { return strings.Contains(o.String(), text) })
}
