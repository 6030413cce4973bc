package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// nodeModules is where scripts/tools has installed MCP's own packages.
func nodeModules(t *testing.T) string {
	program, err := exec.LookPath("conformance")
	if err != nil {
		t.Fatal("MCP's clients are missing: use `make test`, or PATH=$(scripts/tools mcp-clients):$PATH")
	}
	return filepath.Dir(filepath.Dir(program))
}

// typescript starts the TypeScript SDK's client with a client's settings. It
// returns a function that gives testdata/client.cjs an order, and returns its answer.
func typescript(t *testing.T, settings string) func(order string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	cmd := exec.CommandContext(ctx, "node", "testdata/client.cjs")
	cmd.Env, cmd.Stderr = append(os.Environ(), "NODE_PATH="+nodeModules(t), "SETTINGS="+settings), t.Output()
	orders, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		defer cancel()
		orders.Close()
		check(t, cmd.Wait())
	})
	answers := bufio.NewReader(output)
	return func(order string) string {
		t.Helper()
		fmt.Fprintln(orders, order)
		answer, err := answers.ReadString('\n')
		check(t, err)
		return answer
	}
}

func TestTheTypeScriptClientListsAndCallsPacks(t *testing.T) {
	t.Parallel()
	for over, flags := range map[string][]string{"http": nil, "stdio": {"--stdio"}} {
		t.Run(over, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "script", "ticket")
			// The client compiles each output schema as it lists them.
			for _, p := range stack.All(t, w.admin.ListPacks(t.Context(), glovebox.PackFilter{All: true})) {
				if p.BuiltIn && p.Kind != "http" {
					stack.ApprovePack(t, w.admin, p.Name, nil)
				}
			}
			ask := typescript(t, w.settings(flags...))
			stack.Contains(t, ask(`{}`), `"name":"python_run"`, `"name":"tickets_create"`, `"outputSchema"`, `"annotations"`)
			stack.Contains(t, ask(`{"name": "python_run", "arguments": {"code": "print(6*7)"}}`), `"structuredContent":{`, `"stdout":"42\n"`)
			stack.Contains(t, ask(`{"name": "python_run", "arguments": {"code": 5}}`), `"isError":true`, `invalid_arguments`, `/code`)
			stack.Contains(t, ask(`{"name": "script", "arguments": {"code": "progress(1, 2); time.sleep(0.1); result = {'text': 'x' * 99_999}"}}`),
				`"progress":1`, "bytes are cut", "staged these artifacts")
			stack.Contains(t, ask(`{"name": "script", "arguments": {"code": "time.sleep(600)"}, "timeout": 1000}`), "Request timed out")
			stack.Equal(t, "the run's ending", w.awaitRun("finished").Ending, "killed")
			w.checkATicketArrivesOnce(ask)
		})
	}
}

// checkATicketArrivesOnce also checks that its credential is nowhere else.
func (w *world) checkATicketArrivesOnce(ask func(string) string) {
	t, seen := w.t, ""
	file := func(title string, timeout int) string {
		answer := ask(fmt.Sprintf(`{"name": "tickets_create", "arguments": {"title": %q}, "timeout": %d}`, title, timeout))
		seen += answer
		return answer
	}
	ended := func(want int) {
		stack.Eventually(t, func() error {
			entries := stack.All(t, w.ListEntries(t.Context(), glovebox.EntryFilter{Type: "tool.finished"}))
			if got := strings.Count(fmt.Sprint(entries), "tickets.create"); got != want {
				return fmt.Errorf("%d calls have ended, want %d", got, want)
			}
			return nil
		})
	}
	stack.Contains(t, file("printer", 1000), "Request timed out")
	id := w.pending()
	ended(1)
	w.approve(id)
	stack.Equal(t, "filed with nobody waiting", w.filed(), "")
	stack.Contains(t, file("printer", 60_000), `"id":1`, id)
	stack.Contains(t, file("printer", 60_000), `"id":1`, `"replayed":true`)
	stack.Contains(t, file("scanner", 500), "Request timed out")
	stack.Equal(t, "changed arguments have the same approval", w.pending() == id, false)
	ended(4)
	// The server knows this world only by its credential.
	stack.Equal(t, "filed", w.filed(), `{"title":"printer"}`)

	var events []*glovebox.Event
	for event, err := range w.WatchEvents(t.Context(), glovebox.EventFilter{After: "0"}) {
		check(t, err)
		if events = append(events, event); event.Type == "tool.finished" && event.Details["outcome"] == "replayed" {
			break
		}
	}
	approval, err := w.GetApproval(t.Context(), id)
	check(t, err)
	for where, what := range map[string]any{
		"a result": seen, "the log": w.stack.Log(), "an event": events, "the approval": approval,
		"the audit log": stack.All(t, w.ListEntries(t.Context(), glovebox.EntryFilter{})),
	} {
		text, err := json.Marshal(what)
		check(t, err)
		stack.Equal(t, "the credential is in "+where, strings.Contains(string(text), w.secret), false)
	}
}
