package stack

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// Result is how a program ended. Code is -1 after a signal.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// CLI runs `glovebox args…` as the operator, with no standard input.
func (s *Stack) CLI(t testing.TB, args ...string) Result {
	t.Helper()
	return Run(t, s.Command(t, args...))
}

// Command prepares `glovebox args…` as the operator, for a test that sets its
// input or appends to its environment. It is killed after three minutes, or with the test.
func (s *Stack) Command(t testing.TB, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, s.Bin, args...)
	cmd.Env = append(os.Environ(), "GLOVEBOX_URL="+s.URL, "GLOVEBOX_TOOLS_URL="+s.ToolsURL, "GLOVEBOX_KEY="+s.Key, "GLOVEBOX_DATA="+s.Data)
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// Run runs cmd to its end. Only a program that cannot start fails the test.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, ran := errors.AsType[*exec.ExitError](err); !ran {
		Check(t, err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}
