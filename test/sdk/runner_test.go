package sdk

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

type request struct {
	Op   string         `json:"op"`
	Args map[string]any `json:"args"`
}

type reply struct{ Result, Error map[string]any }

// runner has one SDK perform one operation.
type runner func(request) (reply, error)

// runners start each SDK's runner. An SDK's own file adds its entry.
var runners = map[string]func(*testing.T) runner{}

// patience is far more than any step takes, and less than any sleep in a scenario.
const patience = 50 * time.Second

// withoutInstance is this process's environment, less what would name an instance or a proxy.
func withoutInstance() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return strings.HasPrefix(name, "GLOVEBOX_") || strings.HasSuffix(name, "_PROXY")
	})
}

// startRunner speaks to a program. Its Env is added to the test's own.
func startRunner(t *testing.T, cmd *exec.Cmd) runner {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr, cmd.Env = &stderr, append(withoutInstance(), cmd.Env...)
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	watch := func() *time.Timer { return time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }) }
	t.Cleanup(func() {
		defer watch().Stop()
		_ = stdin.Close()
		if err := cmd.Wait(); err != nil || stderr.Len() > 0 {
			t.Errorf("the runner should exit by itself, and silently: %v\n%s", err, &stderr)
		}
	})
	requests, replies := json.NewEncoder(stdin), json.NewDecoder(stdout)
	return func(r request) (answer reply, err error) {
		defer watch().Stop()
		if err = requests.Encode(r); err == nil {
			err = replies.Decode(&answer)
		}
		if err != nil {
			err = fmt.Errorf("the runner died or hung: %w", err)
		}
		return answer, err
	}
}
