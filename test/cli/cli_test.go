// Package cli tests the glovebox command against a real instance, as a person or a script uses it.
package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/oidctest"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var provider = oidctest.Shared()

func TestMain(m *testing.M) { stack.Main(m, provider.Flags()...) }

// shell is someone at a prompt, with a key and a working folder.
type shell struct {
	t        *testing.T
	stack    *stack.Stack
	key, dir string
}

// newShell holds the admin key of a new tenant whose floor is `process`.
func newShell(t *testing.T) *shell {
	t.Helper()
	sh := operatorShell(t)
	return sh.withKey(sh.stack.NewTenant(t).Key)
}

func operatorShell(t *testing.T) *shell {
	t.Helper()
	s := stack.Shared(t)
	return &shell{t: t, stack: s, key: s.Key, dir: t.TempDir()}
}

func (sh *shell) withKey(key string) *shell {
	other := *sh
	other.key = key
	return &other
}

// command splits line at spaces, and adds each of rest as one word.
func (sh *shell) command(line string, rest ...string) *exec.Cmd {
	cmd := sh.stack.Command(sh.t, append(strings.Fields(line), rest...)...)
	cmd.Dir, cmd.Env = sh.dir, append(cmd.Env, "GLOVEBOX_KEY="+sh.key)
	return cmd
}

func (sh *shell) try(line string, rest ...string) stack.Result {
	sh.t.Helper()
	return stack.Run(sh.t, sh.command(line, rest...))
}

// ok returns the output of a command that must succeed, without its last line break.
func (sh *shell) ok(line string, rest ...string) string {
	sh.t.Helper()
	result := sh.try(line, rest...)
	if result.Code != 0 {
		sh.t.Fatalf("%s %q: %+v", line, rest, result)
	}
	return strings.TrimSuffix(result.Stdout, "\n")
}

// refused checks that a command prints no result, exits with code and says each of parts.
func (sh *shell) refused(code int, line string, parts ...string) {
	sh.t.Helper()
	result := sh.try(line)
	if result.Code != code || result.Stdout != "" {
		sh.t.Errorf("%s: got %+v, want exit code %d and no output", line, result, code)
	}
	contains(sh.t, result.Stderr, parts...)
}

// object is a JSON object.
type object map[string]any

func (sh *shell) json(line string, rest ...string) object {
	sh.t.Helper()
	return decode(sh.t, sh.ok("--json "+line, rest...))
}

func decode(t *testing.T, text string) (o object) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &o); err != nil {
		t.Fatalf("%q is not one JSON object: %v", text, err)
	}
	return o
}

func (o object) text(name string) string {
	text, _ := o[name].(string)
	return text
}

// column returns one field of each item in a list, joined by spaces.
func (o object) column(t *testing.T, name string) string {
	t.Helper()
	items, ok := o["items"].([]any)
	if !ok || len(o) != 1 {
		t.Fatalf(`%v is not {"items": [...]}`, o)
	}
	var values []string
	for _, item := range items {
		values = append(values, object(item.(map[string]any)).text(name))
	}
	return strings.Join(values, " ")
}

const run = "run --isolation process "

// sandbox makes one that ends with the test.
func (sh *shell) sandbox(flags ...string) string {
	sh.t.Helper()
	id := sh.ok("sandbox create --isolation process", flags...)
	sh.t.Cleanup(func() {
		cmd := exec.Command(sh.stack.Bin, "sandbox", "kill", id)
		cmd.Env = []string{"GLOVEBOX_URL=" + sh.stack.URL, "GLOVEBOX_KEY=" + sh.key}
		equal(sh.t, stack.Run(sh.t, cmd).Code, 0)
	})
	return id
}

func (sh *shell) script(id, script string) string {
	sh.t.Helper()
	return sh.ok("sandbox exec "+id+" -- sh -ec", script)
}

func (sh *shell) path(name string) string { return filepath.Join(sh.dir, name) }

func (sh *shell) write(name, content string) {
	sh.t.Helper()
	must(sh.t, os.MkdirAll(filepath.Dir(sh.path(name)), 0o755))
	must(sh.t, os.WriteFile(sh.path(name), []byte(content), 0o644))
}

func (sh *shell) read(name string) string {
	sh.t.Helper()
	content, err := os.ReadFile(sh.path(name))
	must(sh.t, err)
	return string(content)
}

var must = stack.Check

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %.300q, want %.300q", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

var contains = stack.Contains

// listed returns an error unless a list has exactly these ids, joined by spaces.
func (sh *shell) listed(line, ids string) error {
	sh.t.Helper()
	if got := sh.json(line).column(sh.t, "id"); got != ids {
		return fmt.Errorf("%s has %q, want %q", line, got, ids)
	}
	return nil
}
