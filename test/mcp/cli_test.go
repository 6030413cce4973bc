package mcp

import (
	"encoding/json"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// cli runs `glovebox args…` as the admin. env is added, and input is its standard input.
func (w *world) cli(env []string, input string, args ...string) stack.Result {
	cmd := w.stack.Command(w.t, args...)
	cmd.Env, cmd.Stdin = append(append(cmd.Env, "GLOVEBOX_KEY="+w.adminKey), env...), strings.NewReader(input)
	return stack.Run(w.t, cmd)
}

// settings returns what `glovebox mcp config` prints for a client.
func (w *world) settings(flags ...string) string {
	w.t.Helper()
	printed := w.cli(nil, "", append([]string{"mcp", "config"}, flags...)...)
	if printed.Code != 0 {
		w.t.Fatal(printed)
	}
	return printed.Stdout
}

func TestConfigMakesAnAgentsKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var made struct {
		ID, Key, URL string
		HTTP, Stdio  json.RawMessage
	}
	check(t, json.Unmarshal([]byte(w.settings("--json", "--task=nightly")), &made))
	stack.Equal(t, "the URL", made.URL, w.stack.ToolsURL+"/mcp")
	stack.Contains(t, string(made.HTTP), made.URL, "Bearer "+made.Key, `"Glovebox-Task": "nightly"`)
	stack.Contains(t, string(made.Stdio), w.stack.ToolsURL, made.Key, "--task=nightly")
	_, err := w.stack.ClientFor(t, made.Key).Run(t.Context(), glovebox.SandboxOptions{Isolation: "process"}, glovebox.Command{Args: []string{"true"}})
	stack.Refused(t, err, connect.CodePermissionDenied, "agent")

	keys := len(stack.All(t, w.ListKeys(t.Context(), "")))
	stack.Contains(t, w.cli(nil, "", "mcp", "config", "--wait=1h").Stderr, "--wait", "15m")
	stack.Equal(t, "keys after a refusal", len(stack.All(t, w.ListKeys(t.Context(), ""))), keys)
}

func TestTheBridgeNeverTakesTheLocalAdminsKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, unset := range []string{"GLOVEBOX_KEY=", "GLOVEBOX_TOOLS_URL="} {
		refused := w.cli([]string{unset}, initialize+"\n", "mcp")
		if refused.Code == 0 || refused.Stdout != "" {
			t.Errorf("with %s: %v", unset, refused)
		}
		stack.Contains(t, refused.Stderr, "GLOVEBOX_KEY", "mcp config")
	}
}

func TestTheBridgeAnswersWhatWasPipedToIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "script")
	input := initialize + "\n" + `{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"script","arguments":{"code":"result = {'number': 2**63 + 1}"}}}` + "\n"
	piped := w.cli(nil, input, "mcp")
	stack.Equal(t, "the exit code", piped.Code, 0)
	stack.Equal(t, "messages", strings.Count(piped.Stdout, "\n"), 2)
	stack.Contains(t, piped.Stdout, `"structuredContent":{"number":9223372036854775809}`)

	refused := w.cli([]string{"GLOVEBOX_KEY=nonsense"}, input, "mcp")
	stack.Contains(t, refused.Stdout, `"error":{"code":-32603`, `\"code\":\"denied\"`)
	stack.Contains(t, refused.Stderr, "401")
}
