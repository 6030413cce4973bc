// Package call has the types that the parts of the tool layer share.
package call

import (
	"context"
	"encoding/json"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pack"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
)

// Caller is an authenticated key.
type Caller struct {
	*v1.Caller
	// API acts with that key, as its delegate.
	API *glovebox.Client
}

// Approved is a pack as an admin has let a tenant call it.
type Approved struct {
	*pack.Pack
	// Terms is never nil.
	Terms *toolsv1.Terms
}

// Request is a call as it arrives.
type Request struct {
	// Pack is a pack's name, or its tool's.
	Pack      string
	Arguments json.RawMessage
	// Task is a task's id or name, or empty.
	Task string
	// Wait is how long to wait for an approver.
	Wait time.Duration
	// Progress may be nil.
	Progress func(Progress)
}

// Progress is news of a call under way.
type Progress struct {
	// Total is zero if it is unknown.
	Done, Total float64
	Message     string
}

// Call is a request whose arguments fit its pack's schema.
type Call struct {
	ID     string
	Caller *Caller
	Pack   Approved
	// Arguments have the schema's defaults, and json.Number for numbers.
	Arguments map[string]any
	// Progress is never nil, and is safe for concurrent use.
	Progress func(Progress)

	// These are set once the call may go ahead.
	TaskID, ApprovalID string
}

// Runner does the calls of one kind of pack.
type Runner interface {
	// Prepare says what a call comes to. It changes nothing, makes no sandbox, and sends nothing outside.
	Prepare(ctx context.Context, c *Call) (*Plan, error)
}

// Plan is a call as the gate is told of it, and the way to do it.
type Plan struct {
	// TaskID is set if the arguments settle the task, as a workspace does.
	TaskID string
	// Risks are those for which it stops at the gate.
	Risks []string
	// Effect and Scopes are as in [v1.ToolCall].
	Effect string
	Scopes []string
	// Request is set if the tool layer will send one, and Policy if a sandbox will have one.
	Request *v1.CallRequest
	Policy  string
	// Do is called at most once. An error that is no [*Error] is explained by [Explain].
	Do func(ctx context.Context) (*Result, error)
}

// Result is what a call made.
type Result struct {
	// Output is encoded as JSON, and must then fit the pack's output schema.
	Output    any
	Media     []*toolsv1.Media
	Artifacts []*toolsv1.CallArtifact
	// Status is the upstream's, for a request.
	Status uint32
}
