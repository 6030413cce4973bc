package glovebox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1/toolsv1connect"
)

// The tool layer's messages, under names that need no second import.
type (
	// Pack is a tool that an agent can be allowed to call.
	Pack = toolsv1.Pack
	// Terms are what an admin adds to a pack in approving it.
	Terms = toolsv1.Terms
	// CallResult is what a call of a pack made, or why it failed.
	CallResult = toolsv1.CallResult
	// Credential says where a connector credential belongs.
	Credential = toolsv1.Credential
)

// Tools calls the tool layer of one Glovebox instance. It is safe for concurrent use.
//
// Its fields are the generated clients, which send the key and do nothing more.
type Tools struct {
	Packs      toolsv1connect.PackServiceClient
	Connectors toolsv1connect.ConnectorServiceClient

	// base has no generated client.
	base *Client
}

// NewTools returns a client of the tool layer. It makes no call. The URL in options is
// the tool layer's, and defaults to $GLOVEBOX_TOOLS_URL, else the local instance's.
func NewTools(options Options) (*Tools, error) {
	target, err := findInstance(toolsURLEnv, options.URL, options.Key)
	if err != nil {
		return nil, err
	}
	t := newTransport(target, options.HTTPClient)
	return &Tools{
		Packs:      toolsv1connect.NewPackServiceClient(t, target.url, clientOptions()),
		Connectors: toolsv1connect.NewConnectorServiceClient(t, target.url, clientOptions()),
		base:       &Client{url: target.url, transport: t, retryFor: cmp.Or(options.RetryFor, defaultRetryFor)},
	}, nil
}

// URL returns the address that the client calls. MCP is at its path /mcp.
func (t *Tools) URL() string { return t.base.URL() }

// Close closes idle connections. The client stays usable.
func (t *Tools) Close() { t.base.Close() }

// PackFilter widens [Tools.ListPacks].
type PackFilter struct {
	// All adds those that are not approved for the key. It is for admins, approvers and auditors.
	All bool
}

// ListPacks yields, by name, the packs that are approved for the key.
func (t *Tools) ListPacks(ctx context.Context, filter PackFilter) iter.Seq2[*Pack, error] {
	return pages(ctx, t.base, t.Packs.ListPacks, func(token string) *toolsv1.ListPacksRequest {
		return &toolsv1.ListPacksRequest{PageToken: token, All: filter.All}
	})
}

// ListCredentials yields the tenant's connector credentials by name, without their values.
func (t *Tools) ListCredentials(ctx context.Context) iter.Seq2[*Credential, error] {
	return pages(ctx, t.base, t.Connectors.ListCredentials, func(token string) *toolsv1.ListCredentialsRequest {
		return &toolsv1.ListCredentialsRequest{PageToken: token}
	})
}

// AddPack stores a pack's files, by relative path with slashes, as its newest version.
func (t *Tools) AddPack(ctx context.Context, files map[string][]byte) (*Pack, error) {
	request := &toolsv1.AddPackRequest{}
	for path, content := range files {
		request.Files = append(request.Files, &toolsv1.PackFile{Path: path, Content: content})
	}
	return repeat(ctx, t.base, t.Packs.AddPack, request)
}

// CallOptions are the optional parts of [Tools.Call].
type CallOptions struct {
	// Task is a task's id, or a name for one of this key's. Default: the key's standing task.
	Task string
	// OnWaiting is called once for each approval that the call waits for.
	OnWaiting func(approvalID string)
}

// CallError is a call that failed. Its code is one of a closed set.
type CallError struct{ *toolsv1.CallError }

func (e *CallError) Error() string { return e.Code + ": " + e.Message }

// Call calls a pack with arguments that encode as a JSON object, and waits through an
// approval until ctx ends. For a call that failed it returns both the result and a [*CallError].
func (t *Tools) Call(ctx context.Context, name string, arguments any, options CallOptions) (*CallResult, error) {
	// The first wait is short, so that OnWaiting is prompt.
	request := &toolsv1.CallPackRequest{Name: name, Task: options.Task, Wait: durationpb.New(time.Second)}
	if arguments != nil {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false) // Each < would count as six bytes against the limit.
		if err := encoder.Encode(arguments); err != nil {
			return nil, fmt.Errorf("encode the arguments: %w", err)
		}
		request.ArgumentsJson = strings.TrimSpace(text.String())
	}
	result, err := t.Packs.CallPack(ctx, request)
	for told := ""; result.GetError().GetCode() == "approval_pending"; {
		if id := result.ApprovalId; id != told && options.OnWaiting != nil {
			told = id
			options.OnWaiting(id)
		}
		// Only a call that is known to stop at the gate is safe to repeat.
		request.Wait = nil
		result, err = repeatWith(ctx, backoff{client: t.base, throttled: true}, t.Packs.CallPack, request)
	}
	if result.GetError() != nil {
		err = &CallError{result.Error}
	}
	return result, err
}
