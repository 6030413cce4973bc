// Package secrets tests `glovebox secret` and its API on a real instance.
package secrets

import (
	"bytes"
	"crypto/rand"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// No test here starts a sandbox.
const noPools = "--pool-min=-1"

func TestMain(m *testing.M) { stack.Main(m, noPools) }

// admin is the admin of a new tenant.
type admin struct {
	*stack.Tenant
	t     *testing.T
	stack *stack.Stack
}

func newAdmin(t *testing.T, s *stack.Stack) admin { return admin{s.NewTenant(t), t, s} }

func (a admin) command(line string, rest ...string) *exec.Cmd {
	cmd := a.stack.Command(a.t, append(strings.Fields(line), rest...)...)
	cmd.Env = append(cmd.Env, "GLOVEBOX_KEY="+a.Key)
	return cmd
}

func (a admin) try(input, line string, rest ...string) stack.Result {
	cmd := a.command(line, rest...)
	cmd.Stdin = strings.NewReader(input)
	return stack.Run(a.t, cmd)
}

func (a admin) ok(input, line string, rest ...string) string {
	a.t.Helper()
	got := a.try(input, line, rest...)
	if got.Code != 0 {
		a.t.Fatalf("%s: %+v", line, got)
	}
	return got.Stdout + got.Stderr
}

const put = "secret put tickets --host api.tickets.example --scope tickets:read "

func newValue() string { return "value-" + rand.Text() }

var must = stack.Check

var contains = stack.Contains

func lacks(t *testing.T, where, text, value string) {
	t.Helper()
	if strings.Contains(text, value) {
		t.Errorf("%s holds %q", where, value)
	}
}

// onDisk reports whether any file of the instance holds text.
func onDisk(t *testing.T, s *stack.Stack, text string) (found bool) {
	t.Helper()
	must(t, filepath.WalkDir(s.Data, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !found {
			content, _ := os.ReadFile(path) // PostgreSQL may have removed it.
			found = bytes.Contains(content, []byte(text))
		}
		return nil
	}))
	return found
}
