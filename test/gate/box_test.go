package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// box is a sandbox of the world's runner.
type box struct {
	*glovebox.Sandbox
	t *testing.T
}

func (w *world) box(policy string) box {
	w.t.Helper()
	return w.boxOf(w.runner, glovebox.SandboxOptions{Policy: policy})
}

// beside returns another sandbox of the same task.
func (w *world) beside(b box) box {
	w.t.Helper()
	return w.boxOf(w.runner, glovebox.SandboxOptions{TaskID: b.Created.TaskId})
}

// boxOf approves the sandbox if its policy declares a risk.
func (w *world) boxOf(client *glovebox.Client, options glovebox.SandboxOptions) box {
	w.t.Helper()
	options.Isolation, options.OnWaiting, options.TTL = "process", w.approve, cmp.Or(options.TTL, time.Hour)
	sandbox, err := client.CreateSandbox(w.t.Context(), options)
	check(w.t, err)
	w.t.Cleanup(func() { _, _ = sandbox.Kill(context.Background()) })
	return box{sandbox, w.t}
}

// start runs a command, and returns what waits for its result.
func (b box) start(args ...string) func() *glovebox.Run {
	b.t.Helper()
	process, err := b.Start(b.t.Context(), glovebox.Command{Args: args, Timeout: 5 * stack.Patience})
	check(b.t, err)
	return func() *glovebox.Run {
		b.t.Helper()
		run, err := process.Wait()
		check(b.t, err)
		return run
	}
}

// sh fails the test unless the script succeeds, and returns what it printed.
func (b box) sh(script string) string {
	b.t.Helper()
	return succeeded(b.t, b.start("sh", "-ec", script)())
}

func succeeded(t *testing.T, run *glovebox.Run) string {
	t.Helper()
	if run.ExitCode != 0 {
		t.Fatalf("%.300q: exit code %d, %s\n%.2000s\n%v", run.Command, run.ExitCode, run.Message, run.Stderr, run.Denials)
	}
	return run.Stdout
}

// reply is what curl got. Its status is 0 if that was nothing.
type reply struct {
	t      *testing.T
	status int
	header map[string][]string
	body   string
	run    *glovebox.Run
}

// send starts curl, and returns what waits for its reply. The shell reads arguments.
func (b box) send(arguments string) func() reply {
	b.t.Helper()
	wait := b.start("sh", "-c", `exec curl -s -w '%{stderr}%{http_code} %{header_json}' `+arguments)
	return func() reply {
		b.t.Helper()
		run := wait()
		got := reply{t: b.t, body: run.Stdout, run: run}
		status, header, _ := strings.Cut(run.Stderr, " ")
		got.status, _ = strconv.Atoi(status)
		_ = json.Unmarshal([]byte(header), &got.header) // A curl that was killed prints none.
		return got
	}
}

func (b box) curl(arguments string) reply {
	b.t.Helper()
	return b.send(arguments)()
}

func (r reply) get(header string) string { return strings.Join(r.header[strings.ToLower(header)], ",") }

// is fails the test unless the reply has the status, and its body each of the parts.
func (r reply) is(status int, parts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("%s: status %d, want %d; exit code %d; %.500s", r.run.Command[2], r.status, status, r.run.ExitCode, r.body)
	}
	stack.Contains(r.t, r.body, parts...)
	return r
}

func (r reply) replayed(want bool) reply {
	r.t.Helper()
	stack.Equal(r.t, "whether the reply was replayed", r.get("Glovebox-Replayed") == "true", want)
	return r
}
