package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const (
	// sessionless is the first version of the protocol without sessions, and withSessions the last with them.
	sessionless  = "2026-07-28"
	withSessions = "2025-11-25"
)

// client is the Go SDK's, with the notifications that it got.
type client struct {
	*mcp.ClientSession
	t        *testing.T
	progress chan *mcp.ProgressNotificationParams
	changes  chan struct{}
}

// keyed adds a key to each request.
type keyed string

func (key keyed) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(r)
}

// connect connects as the agent, over `http` or `stdio`.
func (w *world) connect(over, version string) *client {
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: w.stack.ToolsURL + "/mcp", HTTPClient: &http.Client{Transport: keyed(w.agent.GetKey())}}
	if over == "stdio" {
		cmd := w.stack.Command(w.t, "mcp")
		cmd.Env = append(cmd.Env, "GLOVEBOX_KEY="+w.agent.GetKey())
		transport = &mcp.CommandTransport{Command: cmd}
	}
	c := &client{t: w.t, progress: make(chan *mcp.ProgressNotificationParams, 100), changes: make(chan struct{}, 100)}
	sdk := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { c.progress <- r.Params },
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { c.changes <- struct{}{} },
	})
	// Without sessions, Connect returns before the client has subscribed.
	subscribed, acknowledge := context.WithCancel(w.t.Context())
	defer acknowledge()
	sdk.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "notifications/subscriptions/acknowledged" {
				acknowledge()
			}
			return next(ctx, method, request)
		}
	})
	var err error
	c.ClientSession, err = sdk.Connect(w.t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	check(w.t, err)
	w.t.Cleanup(func() { _ = c.Close() })
	stack.Equal(w.t, "the protocol's version", c.InitializeResult().ProtocolVersion, version)
	if version == sessionless {
		await(w.t, "the subscription", subscribed.Done())
	}
	return c
}

func (c *client) tools() (names []string) {
	for _, tool := range stack.All(c.t, c.Tools(c.t.Context(), nil)) {
		names = append(names, tool.Name)
	}
	return names
}

func script(code string) *mcp.CallToolParams {
	return &mcp.CallToolParams{Name: "script", Arguments: map[string]string{"code": code}, Meta: mcp.Meta{"progressToken": "p"}}
}

func (c *client) call(params *mcp.CallToolParams) *mcp.CallToolResult {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), params)
	check(c.t, err)
	return result
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// eachWay runs a test over both transports, in each of some versions.
func eachWay(t *testing.T, versions []string, test func(t *testing.T, over, version string)) {
	t.Parallel()
	for _, over := range []string{"http", "stdio"} {
		for _, version := range versions {
			t.Run(over+" "+version, func(t *testing.T) {
				t.Parallel()
				test(t, over, version)
			})
		}
	}
}

func TestClientsOfEachVersionListAndCall(t *testing.T) {
	eachWay(t, mcp.SupportedProtocolVersions(), func(t *testing.T, over, version string) {
		w := newWorld(t, "script", "ticket")
		c := w.connect(over, version)
		stack.Equal(t, "capabilities", asJSON(c.InitializeResult().Capabilities), `{"tools":{"listChanged":true}}`)
		stack.Contains(t, c.InitializeResult().Instructions, "approval_pending")
		tools := stack.All(t, c.Tools(t.Context(), nil))
		stack.Equal(t, "tools", strings.Join(c.tools(), " "), "script tickets_create")
		stack.Contains(t, asJSON(tools[0]), `"readOnlyHint":true`, `"openWorldHint":false`, `"outputSchema":{`)
		stack.Contains(t, asJSON(tools[1]), `"readOnlyHint":false`, `"openWorldHint":true`, `"idempotency_key":{`)

		result := c.call(script(`progress(1, 2); progress(1, 2); progress(2, 2); result = {'number': 42, '_media': [media('a.png', 'image/png', b'\x89PNG\r\n\x1a\n')]}`))
		stack.Equal(t, "structured content", asJSON(result.StructuredContent), `{"number":42}`)
		stack.Equal(t, "content", asJSON(result.Content), `[{"type":"text","text":"{\"number\":42}"},{"type":"image","mimeType":"image/png","data":"iVBORw0KGgo="}]`)
		for _, want := range []string{"1 of 2", "1.001 of 2", "2 of 2"} {
			got := await(t, "progress", c.progress)
			stack.Equal(t, "progress", fmt.Sprint(got.Progress, " of ", got.Total), want)
		}

		failed := c.call(&mcp.CallToolParams{Name: "script", Arguments: map[string]int{"code": 5}})
		if !failed.IsError || failed.StructuredContent != nil {
			t.Errorf("got %s", asJSON(failed))
		}
		stack.Contains(t, failed.Content[0].(*mcp.TextContent).Text, `"code":"invalid_arguments"`, `"advice":"Correct`, `"pointer":"/code"`)
		stack.Contains(t, asJSON(c.call(&mcp.CallToolParams{Name: "nö such"})), `not_found`)
		if _, err := c.ListResources(t.Context(), nil); err == nil {
			t.Error("it lists resources")
		}
	})
}

func TestACanceledCallsRunIsKilled(t *testing.T) {
	eachWay(t, []string{withSessions, sessionless}, func(t *testing.T, over, version string) {
		w := newWorld(t, "script")
		c := w.connect(over, version)
		ctx, cancel := context.WithCancel(t.Context())
		go func() { _, _ = c.CallTool(ctx, script(`progress(0, 1); time.sleep(600)`)) }()
		await(t, "the program", c.progress)
		cancel()
		stack.Equal(t, "the run's ending", w.awaitRun("finished").Ending, "killed")
		w.awaitOutcomes("script failed")
		stack.Equal(t, "tools", len(c.tools()), 1)
	})
}

func TestAWaitingCallTellsOfItsApproval(t *testing.T) {
	eachWay(t, []string{sessionless}, func(t *testing.T, over, version string) {
		w := newWorld(t, "ticket")
		c := w.connect(over, version)
		answered := make(chan *mcp.CallToolResult, 1)
		go func() {
			result, _ := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "tickets_create", Arguments: json.RawMessage(ticketA), Meta: mcp.Meta{"progressToken": 1}})
			answered <- result
		}()
		id := w.pending()
		stack.Contains(t, await(t, "progress", c.progress).Message, id)
		w.approve(id)
		stack.Contains(t, asJSON(await(t, "the result", answered)), `"id":1`, `"approval_id":"`+id)
	})
}

func TestAClientHearsOfChangesToItsOwnTools(t *testing.T) {
	eachWay(t, []string{withSessions, sessionless}, func(t *testing.T, over, version string) {
		w := newWorld(t)
		c := w.connect(over, version)
		stack.Equal(t, "tools", len(c.tools()), 0)
		stack.ApprovePack(t, w.admin, "node.run", &glovebox.Terms{KeyIds: []string{w.key("agent").Id}})
		stack.ApprovePack(t, w.admin, "python.run", nil)
		await(t, "the approval", c.changes)
		stack.Equal(t, "tools", strings.Join(c.tools(), " "), "python_run")
		_, err := w.admin.Packs.RevokePack(t.Context(), &toolsv1.RevokePackRequest{Name: "python.run"})
		check(t, err)
		await(t, "the revocation", c.changes)
		stack.Equal(t, "tools", len(c.tools()), 0)
		stack.Equal(t, "further changes", len(c.changes), 0)
	})
}

// It kills the shared tool layer, so it runs alone.
func TestClientsOutlastARestart(t *testing.T) {
	w := newWorld(t, "script")
	clients := []*client{w.connect("stdio", withSessions), w.connect("stdio", sessionless), w.connect("http", withSessions)}
	w.stack.Kill(t, "tools")
	stack.ApprovePack(t, w.admin, "python.run", nil)
	for i, c := range clients {
		await(t, fmt.Sprint("the change at client ", i), c.changes)
		stack.Equal(t, "it lists the new tool", slices.Contains(c.tools(), "python_run"), true)
		stack.Equal(t, "structured content", asJSON(c.call(script(`result = {'number': 1}`)).StructuredContent), `{"number":1}`)
	}
}
