package egress

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// box is a sandbox in which $SHOP is the usual origin.
type box struct {
	*glovebox.Sandbox
	t *testing.T
}

func (w *world) box(policy string) box {
	w.t.Helper()
	sandbox, err := w.CreateSandbox(w.t.Context(), glovebox.SandboxOptions{
		Isolation: "process", Policy: policy, Env: map[string]string{"SHOP": "https://api.shop.example"},
	})
	check(w.t, err)
	w.t.Cleanup(func() {
		_, err := sandbox.Kill(context.Background())
		check(w.t, err)
	})
	return box{sandbox, w.t}
}

// sh gives a script `get`, which prints a reply's body, and `code`, which prints its status and a space.
func sh(script string) []string {
	return []string{"sh", "-c", `get() { curl -sS --path-as-is "$@"; }; code() { get -o /dev/null -w '%{http_code} ' "$@"; }` + "\n" + script}
}

func python(script string) []string {
	return []string{"python3", "-u", "-c", "import os, socket, ssl, sys\n" + script}
}

func (b box) run(args []string) *glovebox.Run {
	b.t.Helper()
	run, err := b.Exec(b.t.Context(), glovebox.Command{Args: args, Timeout: 2 * stack.Patience})
	check(b.t, err)
	return run
}

// want fails the test unless the command succeeds and prints exactly stdout.
func (b box) want(args []string, stdout string) *glovebox.Run {
	b.t.Helper()
	run := b.run(args)
	if run.ExitCode != 0 || run.Stdout != stdout {
		b.t.Errorf("%s\nprinted %.2000q, want %.2000q\nexit code %d, %s, %.2000s\ndenials: %v",
			args[len(args)-1], run.Stdout, stdout, run.ExitCode, run.Message, run.Stderr, run.Denials)
	}
	return run
}

// denied fails the test unless the run reports a denial for the host whose reason has the phrase.
func denied(t testing.TB, run *glovebox.Run, host, phrase string) {
	t.Helper()
	for _, denial := range run.Denials {
		if denial.Host == host && strings.Contains(denial.Reason, phrase) {
			return
		}
	}
	t.Errorf("no denial of %s says %q: %v", host, phrase, run.Denials)
}

// talker is a command that goes on while the test reads its lines.
type talker struct {
	*glovebox.Process
	t     *testing.T
	lines *bufio.Reader
}

func (b box) start(args []string) talker {
	b.t.Helper()
	from, to := io.Pipe()
	b.t.Cleanup(func() { _ = from.Close() })
	process, err := b.Start(b.t.Context(), glovebox.Command{Args: args, Stdout: to, Stderr: to, Timeout: stack.Patience})
	check(b.t, err)
	go func() {
		<-process.Done()
		_ = to.Close()
	}()
	return talker{process, b.t, bufio.NewReader(from)}
}

func (k talker) says(want string) {
	k.t.Helper()
	if line, err := k.lines.ReadString('\n'); line != want+"\n" {
		k.t.Fatalf("the command said %q (%v), want %q", line, err, want)
	}
}

func (k talker) finish() *glovebox.Run {
	k.t.Helper()
	_, _ = io.Copy(io.Discard, k.lines)
	run, err := k.Wait()
	check(k.t, err)
	return run
}

var buildClient = sync.OnceValues(func() ([]byte, error) {
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", filepath.Join(scratch, "client"), "./testdata/client")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	return build.CombinedOutput()
})

// withClient puts the Go program of testdata/client at /tmp/client.
func (b box) withClient() box {
	b.t.Helper()
	if out, err := buildClient(); err != nil {
		b.t.Fatalf("%v\n%s", err, out)
	}
	b.upload(filepath.Join(scratch, "client"), "/tmp/client")
	return b
}

func (b box) upload(local, path string) {
	b.t.Helper()
	file, err := os.Open(local)
	check(b.t, err)
	defer file.Close()
	_, err = b.WriteFile(b.t.Context(), path, file, 0o755)
	check(b.t, err)
}

// program finds one of the host's programs.
func program(t testing.TB, name, debianPackage string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%s is missing; run `apt-get install %s`", name, debianPackage)
	}
	return path
}
