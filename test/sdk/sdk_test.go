// Package sdk tests, against a real instance, what the Go SDK adds to the API.
package sdk

import (
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// Requests to shop.example are held and denied, so its route is never taken.
func TestMain(m *testing.M) { stack.Main(m, "--egress-route=shop.example:443=127.0.0.1:1") }

var process = glovebox.SandboxOptions{Isolation: "process"}

var must = stack.Check

func script(text string) glovebox.Command { return glovebox.Command{Args: []string{"sh", "-ec", text}} }

func newSandbox(t *testing.T, client *glovebox.Client) *glovebox.Sandbox {
	t.Helper()
	sandbox, err := client.CreateSandbox(t.Context(), process)
	must(t, err)
	return sandbox
}

// output runs a script that must succeed.
func output(t *testing.T, sandbox *glovebox.Sandbox, text string) string {
	t.Helper()
	run, err := sandbox.Exec(t.Context(), script(text))
	must(t, err)
	if run.GetExitCode() != 0 {
		t.Fatalf("%s: %v", text, run)
	}
	return run.GetStdout()
}
