package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// call calls a pack as the agent, without MCP, and does not wait for an approver.
func (w *world) call(name, arguments string) *toolsv1.CallResult {
	w.t.Helper()
	result := <-w.begin(w.t.Context(), w.agent.GetKey(), name, arguments, 0)
	if result == nil {
		w.t.Fatal("the call got no answer")
	}
	return result
}

// begin is a call in the background. Its result is nil if it got no answer.
func (w *world) begin(ctx context.Context, key, name, arguments string, wait time.Duration) <-chan *toolsv1.CallResult {
	client, answered := w.stack.ToolsFor(w.t, key), make(chan *toolsv1.CallResult, 1)
	go func() {
		result, _ := client.Packs.CallPack(ctx, &toolsv1.CallPackRequest{Name: name, ArgumentsJson: arguments, Wait: durationpb.New(wait)})
		answered <- result
	}()
	return answered
}

func failedWith(t *testing.T, result *toolsv1.CallResult, code string, phrases ...string) {
	t.Helper()
	if got := result.GetError(); got.GetCode() != code || got.GetAdvice() == "" || result.GetOutputJson() != "" {
		t.Fatalf("got %.2000v, want the error %s", result, code)
	}
	stack.Contains(t, result.Error.Message, phrases...)
}

func (w *world) artifact(id string) string {
	w.t.Helper()
	var content strings.Builder
	_, err := w.ReadArtifact(w.t.Context(), id, &content)
	check(w.t, err)
	return content.String()
}

func TestBadArgumentsGetAPointerAndStartNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "python.run", "ticket")
	var recorded []string
	for _, c := range []struct{ pack, arguments, pointer, expected string }{
		{"python.run", `{"code": 5}`, "/code", "string"},
		{"python.run", `{}`, "/code", ""},
		{"python.run", `[]`, "", "an object"},
		{"python.run", `{"code": "1", "code": "2"}`, "", "repeated"},
		{"python.run", `{"code": "1", "idempotency_key": "a"}`, "/idempotency_key", ""},
		{"tickets.create", `{"title": "a", "labels": [{"name": "ok"}, {"name": 7}]}`, "/labels/1/name", "string"},
		{"tickets.create", `{"title": "a", "idempotency_key": 7}`, "/idempotency_key", "string"},
	} {
		result := w.call(c.pack, c.arguments)
		failedWith(t, result, "invalid_arguments", c.pointer)
		stack.Equal(t, "the pointer for "+c.arguments, result.Error.Problems[0].Pointer, c.pointer)
		stack.Contains(t, result.Error.Problems[0].Expected, c.expected)
		recorded = append(recorded, c.pack+" invalid_arguments")
	}
	failedWith(t, w.call("python.run", `{"code": "`+strings.Repeat("#", 4<<20)+`"}`), "limit", "4 MiB")
	markup, _ := w.admin.Call(t.Context(), "python.run", map[string]string{"markup": strings.Repeat("<", 1<<20)}, glovebox.CallOptions{})
	failedWith(t, markup, "invalid_arguments", "/code")
	failedWith(t, w.call("shell.run", `{"command": "true"}`), "not_found")
	shown, err := w.admin.Packs.GetPack(t.Context(), &toolsv1.GetPackRequest{Name: "tickets.create"})
	check(t, err)
	stack.Contains(t, shown.InputSchema.String(), "idempotency_key")
	w.awaitOutcomes(append(recorded, "python.run invalid_arguments", "python.run limit", "shell.run not_found")...)
	stack.Equal(t, "sandboxes", len(stack.All(t, w.ListSandboxes(t.Context(), glovebox.SandboxFilter{}))), 0)
	stack.Equal(t, "approvals", len(stack.All(t, w.ListApprovals(t.Context(), glovebox.ApprovalFilter{}))), 0)
}

func TestAnOutputIsCheckedAndItsHashRecorded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "script")
	bad := w.call("script", `{"code": "result = {'number': 'one'}"}`)
	failedWith(t, bad, "invalid_output", "/number")
	good := w.call("script", `{"code": "result = {'number': 2**63 + 1}"}`)
	stack.Equal(t, "the output", good.OutputJson, `{"number":9223372036854775809}`)
	stack.Equal(t, "the task", good.TaskId, bad.TaskId)
	w.awaitOutcomes("script invalid_output", "script ok")
	entries := stack.All(t, w.ListEntries(t.Context(), glovebox.EntryFilter{Type: "tool.finished"}))
	stack.Contains(t, fmt.Sprint(entries), fmt.Sprintf("%x", sha256.Sum256([]byte(good.OutputJson))))
}

func TestALargeResultBecomesAnArtifact(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "script")
	long := w.call("script", `{"code": "result = {'number': 1, 'text': 'é' * 100_000}"}`)
	if long.Error != nil || len(long.OutputJson) > 64<<10 || len(long.OutputJson) < 63<<10 || len(long.Artifacts) != 1 {
		t.Fatalf("%d bytes: %.500v", len(long.OutputJson), long)
	}
	stack.Contains(t, long.OutputJson[len(long.OutputJson)-200:], "bytes are cut", long.Artifacts[0].Id)
	var whole struct{ Text string }
	check(t, json.Unmarshal([]byte(w.artifact(long.Artifacts[0].Id)), &whole))
	stack.Equal(t, "the staged text", whole.Text, strings.Repeat("é", 100_000))

	for _, code := range []string{`result = {'list': list(range(30_000))}`, `result = {'digits': '7' * 100_000}`} {
		uncut := w.call("script", `{"code": "`+code+`"}`)
		failedWith(t, uncut, "limit", "64 KiB", "art_")
		stack.Equal(t, "its artifact is JSON", json.Valid([]byte(w.artifact(uncut.Artifacts[0].Id))), true)
	}

	media := w.call("script", `{"code": "result = {'_media': [media('a.bin', 'a/b', b'a' * 4_200_000), media('b.txt', 'text/plain', b'b')]}"}`)
	if len(media.Media) != 1 || media.Media[0].Name != "b.txt" || len(media.Artifacts) != 1 || media.Artifacts[0].Size != 4_200_000 {
		t.Errorf("got %.500v", media)
	}
}

func TestAPacksTimeoutEndsItsCall(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	stack.AddPack(t, w.admin, `{name: slow, version: "1", description: Sleeps., family: tests, risk: read, trust: code, timeout: 1s,
input: {type: object}, output: {type: object}, run: {command: [sleep, "600"]}}`)
	stack.ApprovePack(t, w.admin, "slow", nil)
	failedWith(t, w.call("slow", `{}`), "timeout")
	w.awaitRun("finished")
}

func TestAKeyHasOnlySoManyCallsUnderWay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "ticket")
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	results := make(chan *toolsv1.CallResult, 33)
	for range cap(results) {
		answered := w.begin(ctx, w.agent.GetKey(), "tickets.create", `{"title": "a"}`, time.Minute)
		go func() { results <- <-answered }()
	}
	failedWith(t, <-results, "limit", "32 calls")
	failedWith(t, <-w.begin(ctx, w.key("agent").GetKey(), "tickets.create", `{"title": "a"}`, 0), "approval_pending")
	hangUp()
	stack.Eventually(t, func() error {
		if code := w.call("tickets.create", `{"title": "a"}`).GetError().GetCode(); code != "approval_pending" {
			return fmt.Errorf("the call ended as %q", code)
		}
		return nil
	})
}

func TestAnAgentThatUsesUpTheRateCannotKeepAPackFromBeingRevoked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "ticket")
	_, err := w.stack.Client.Tenants.UpdateTenant(t.Context(), &v1.UpdateTenantRequest{Name: w.name, Settings: &v1.TenantSettings{RequestsPerSecond: new(uint32(1))}})
	check(t, err)
	admin := w.stack.ToolsFor(t, w.key("admin").GetKey())
	stack.Eventually(t, func() error {
		if result := <-w.begin(t.Context(), w.agent.GetKey(), "tickets.create", ticketA, 0); result != nil && result.GetError().GetCode() != "limit" {
			return fmt.Errorf("the agent is not throttled: %v", result)
		}
		return nil
	})
	_, err = admin.Packs.RevokePack(t.Context(), &toolsv1.RevokePackRequest{Name: "tickets.create"})
	check(t, err)
}

func TestWhatALabelledTaskFetchedGoesOnlyToAClearedKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	stack.ApprovePack(t, w.admin, w.add("packs/ticket"), &glovebox.Terms{Accepts: []string{"pii"}})
	w.store("pii")
	w.permitAll()
	withheld := w.call("tickets.create", `{"title": "a"}`)
	failedWith(t, withheld, "withheld", "pii")
	stack.Equal(t, "artifacts", len(withheld.Artifacts), 1)
	stack.Contains(t, w.artifact(withheld.Artifacts[0].Id), `"id":1`)
	repeat := w.call("tickets.create", `{"title": "a"}`)
	failedWith(t, repeat, "withheld", "not made again")
	stack.Equal(t, "filed", w.filed(), `{"title":"a"}`)

	cleared := <-w.begin(t.Context(), w.key("agent", "pii").GetKey(), "tickets.create", `{"title": "b"}`, 0)
	stack.Contains(t, cleared.GetOutputJson(), `"id":2`)
	_, err := w.Keys.StopKey(t.Context(), &v1.StopKeyRequest{Id: w.agent.Id})
	check(t, err)
	failedWith(t, w.call("tickets.create", `{"title": "c"}`), "denied", "stopped")
}
