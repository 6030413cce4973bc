package calls

import (
	"context"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/ids"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// caller is the tool layer with a key.
type caller struct {
	*glovebox.Client
	// plain has the key alone.
	plain         *glovebox.Client
	t             *testing.T
	keyID, secret string
}

// reading is a call without a risk.
func reading(arguments string) *v1.BeginCallRequest {
	return &v1.BeginCallRequest{Call: &v1.ToolCall{Pack: "python.run", Version: "1.0.0", Digest: "sha256:one", Arguments: arguments}}
}

// writing is a call at risk write.
func writing(arguments string) *v1.BeginCallRequest {
	return &v1.BeginCallRequest{Call: &v1.ToolCall{Pack: "tickets.create", Version: "1.0.0", Digest: "sha256:two", Arguments: arguments}, Risks: []string{"write"}}
}

// sending is a call that names no risk, and in which the tool layer sends a request.
func sending(method, url string, accepts ...string) *v1.BeginCallRequest {
	return with(reading("{}"), func(r *v1.BeginCallRequest) {
		r.Call.Pack, r.Request = "http.request", &v1.CallRequest{Method: method, Url: url, Accepts: accepts, Body: []byte{}}
	})
}

func with(request *v1.BeginCallRequest, change func(*v1.BeginCallRequest)) *v1.BeginCallRequest {
	request = proto.CloneOf(request)
	change(request)
	return request
}

func in(task string, request *v1.BeginCallRequest) *v1.BeginCallRequest {
	return with(request, func(r *v1.BeginCallRequest) { r.Task = task })
}

// call is one that was begun, with the last answer to that.
type call struct {
	*v1.BeginCallResponse
	id      string
	request *v1.BeginCallRequest
	by      *caller
}

func (c *caller) try(request *v1.BeginCallRequest) (*call, error) {
	request = with(request, func(r *v1.BeginCallRequest) { r.Id = ids.Call.New() })
	response, err := c.Calls.BeginCall(c.t.Context(), request)
	return &call{response, request.Id, request, c}, err
}

func (c *caller) begin(request *v1.BeginCallRequest) *call {
	c.t.Helper()
	return stack.Must(c.try(request))(c.t)
}

// again repeats BeginCall with the same id.
func (c *call) again() *call {
	c.by.t.Helper()
	c.BeginCallResponse = stack.Must(c.by.Calls.BeginCall(c.by.t.Context(), c.request))(c.by.t)
	return c
}

// is stops the test unless the call has a verdict, and a reason with these phrases.
func (c *call) is(verdict string, phrases ...string) *call {
	c.by.t.Helper()
	if c.Verdict != verdict {
		c.by.t.Fatalf("the verdict is %q (%s), want %q", c.Verdict, c.Reason, verdict)
	}
	stack.Contains(c.by.t, c.Reason, phrases...)
	return c
}

func (c *call) end(effect, result string) *v1.EndCallResponse {
	c.by.t.Helper()
	return stack.Must(c.by.Calls.EndCall(c.by.t.Context(), &v1.EndCallRequest{Id: c.id, Outcome: "ok", Effect: effect, Result: []byte(result)}))(c.by.t)
}

func (c *call) keep() error {
	return stack.ErrOf(c.by.Calls.KeepCall(c.by.t.Context(), &v1.KeepCallRequest{Id: c.id}))
}

func (c *call) options(policy string) glovebox.SandboxOptions {
	return glovebox.SandboxOptions{Isolation: "process", CallID: c.id, Policy: policy}
}

func (c *call) sandbox(policy string) *glovebox.Sandbox {
	c.by.t.Helper()
	sandbox := stack.Must(c.by.CreateSandbox(c.by.t.Context(), c.options(policy)))(c.by.t)
	c.by.t.Cleanup(func() { _, _ = sandbox.Kill(context.Background()) })
	return sandbox
}

// label has the call's task carry one.
func (c *call) label(label string) {
	c.by.t.Helper()
	options := c.options("")
	options.Inputs = []*glovebox.Input{{Name: "data", Content: []byte("private"), Label: label}}
	stack.Must(c.by.Run(c.by.t.Context(), options, glovebox.Command{Args: []string{"true"}}))(c.by.t)
}

// curl is a command that prints the status that it gets.
func curl(arguments ...string) glovebox.Command {
	return glovebox.Command{Args: append([]string{"curl", "-s", "-o", "/dev/null", "-w", "%{http_code}"}, arguments...)}
}

func status(t *testing.T, sandbox *glovebox.Sandbox, arguments ...string) string {
	t.Helper()
	return stack.Must(sandbox.Exec(t.Context(), curl(arguments...)))(t).Stdout
}
