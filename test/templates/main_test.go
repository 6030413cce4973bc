// Package templates tests importing, building and deleting templates against a real instance.
package templates

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/images"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestMain(m *testing.M) { stack.Main(m) }

var check = stack.Check

// tenant is a test's own, on an instance.
type tenant struct {
	*stack.Tenant
	instance *stack.Stack
}

func newTenant(t *testing.T) tenant {
	t.Helper()
	s := stack.Shared(t)
	return tenant{s.NewTenant(t), s}
}

// withShell is newTenant with the template `shell`.
func withShell(t *testing.T) tenant {
	t.Helper()
	n := newTenant(t)
	check(t, stack.ErrOf(n.ImportTemplate(t.Context(), "shell", images.Local(images.Shell(t)), nil)))
	return n
}

func (n tenant) cli(t *testing.T, stdin string, env []string, args ...string) stack.Result {
	t.Helper()
	cmd := n.instance.Command(t, args...)
	cmd.Env, cmd.Stdin = append(append(cmd.Env, "GLOVEBOX_KEY="+n.Key, "DOCKER_CONFIG="+t.TempDir()), env...), strings.NewReader(stdin)
	return stack.Run(t, cmd)
}

// ok runs the CLI, which must succeed.
func (n tenant) ok(t *testing.T, args ...string) stack.Result {
	t.Helper()
	result := n.cli(t, "", nil, args...)
	if result.Code != 0 {
		t.Fatalf("%q exited with %d:\n%s", args, result.Code, result.Stderr)
	}
	return result
}

// fails runs the CLI, which must fail and say each of the phrases.
func (n tenant) fails(t *testing.T, args []string, phrases ...string) {
	t.Helper()
	result := n.cli(t, "", nil, args...)
	stack.Equal(t, "whether it failed", result.Code != 0, true)
	stack.Contains(t, result.Stderr, phrases...)
}

func on(template string) glovebox.SandboxOptions {
	return glovebox.SandboxOptions{Isolation: "process", Template: template}
}

func sh(script string) glovebox.Command { return glovebox.Command{Args: []string{"sh", "-c", script}} }

// output runs a script, which must succeed, in a new sandbox of a template.
func (n tenant) output(t *testing.T, template, script string) string {
	t.Helper()
	run, err := n.Run(t.Context(), on(template), sh(script))
	if check(t, err); run.ExitCode != 0 {
		t.Errorf("%q exited with %d: %s%s", script, run.ExitCode, run.Message, run.Stderr)
	}
	return run.Stdout
}

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
	}
	return folder
}
