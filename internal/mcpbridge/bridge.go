// Package mcpbridge lets an MCP client that speaks stdio use the tool layer.
//
// It passes each message on as it is, so the client and the tool layer settle
// the protocol's version between them, and no number is rounded. The tool layer
// keeps nothing between requests, so after its restart only streams need opening again.
package mcpbridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// lastAnswers is how long the requests under way have once the client has closed its end.
const lastAnswers = 5 * time.Second

// Config says where messages go.
type Config struct {
	// URL is the MCP endpoint's.
	URL string
	// Header goes with every request, and has the key.
	Header http.Header
	// Patience is how long a request waits for a tool layer that is not there.
	Patience time.Duration
	// Warn tells a person of a failure.
	Warn func(message string)
}

type bridge struct {
	Config
	client   mcp.Connection
	upstream *http.Client
	// requests end by themselves, and streams only with the bridge.
	requests, streams sync.WaitGroup
	// cancels has a context.CancelFunc for each open request, by id.
	cancels sync.Map
}

// session is what an `initialize` settled. A client of 2026-07-28 or later has none.
type session struct{ id, version string }

// Run passes messages until the client closes its end or ctx ends.
func Run(ctx context.Context, transport mcp.Transport, config Config) error {
	client, err := transport.Connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	b := &bridge{Config: config, client: client, upstream: newClient()}
	defer b.upstream.CloseIdleConnections()
	defer b.streams.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	err = b.read(ctx)
	defer time.AfterFunc(lastAnswers, stop).Stop()
	b.requests.Wait()
	if errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) {
		return nil
	}
	return fmt.Errorf("read the client's message: %w", err)
}

func (b *bridge) read(ctx context.Context) error {
	var settled session
	for {
		message, err := b.client.Read(ctx)
		if err != nil {
			return err
		}
		request, isRequest := message.(*jsonrpc.Request)
		switch {
		case !isRequest: // The tool layer asks nothing, so it awaits no answer.
		case !request.IsCall():
			b.notified(request)
		case request.Method == "initialize":
			if made := b.forward(ctx, session{}, request); made.id != "" {
				if settled.id == "" {
					b.streams.Go(func() { b.followSession(ctx, made) })
				}
				settled = made
			}
		default:
			b.start(ctx, settled, request)
		}
	}
}

func (b *bridge) start(ctx context.Context, settled session, request *jsonrpc.Request) {
	ctx, cancel := context.WithCancel(ctx)
	b.cancels.Store(request.ID, &cancel)
	group, serve := &b.requests, func() { b.forward(ctx, settled, request) }
	if request.Method == "subscriptions/listen" {
		group, serve = &b.streams, func() { b.followSubscription(ctx, request) }
	}
	group.Go(func() {
		defer cancel()
		defer b.cancels.CompareAndDelete(request.ID, &cancel)
		serve()
	})
}

// notified cancels a request by hanging up on it, which reaches the right replica. The tool layer needs no other notification.
func (b *bridge) notified(notice *jsonrpc.Request) {
	var params struct{ RequestID any }
	if notice.Method != "notifications/cancelled" || json.Unmarshal(notice.Params, &params) != nil {
		return
	}
	if id, err := jsonrpc.MakeID(params.RequestID); err == nil {
		if cancel, open := b.cancels.Load(id); open {
			(*cancel.(*context.CancelFunc))()
		}
	}
}

// forward gives a request one answer, unless it is canceled. It returns the session that an `initialize` made.
func (b *bridge) forward(ctx context.Context, settled session, request *jsonrpc.Request) (made session) {
	header, err := b.post(ctx, settled, request, func(message jsonrpc.Message) {
		if answer, ok := message.(*jsonrpc.Response); ok && request.Method == "initialize" {
			var result struct{ ProtocolVersion string }
			_ = json.Unmarshal(answer.Result, &result) // A refusal settles no version.
			made.version = result.ProtocolVersion
		}
		b.tell(ctx, message)
	})
	if err != nil {
		b.fail(ctx, request, err)
	} else if made.version != "" {
		made.id = header.Get(sessionHeader)
	}
	return made
}

// tell drops what a client that has gone cannot take. Reading from it ends the bridge.
func (b *bridge) tell(ctx context.Context, message jsonrpc.Message) { _ = b.client.Write(ctx, message) }

// fail answers in the tool layer's place. A call fails as any other does, so that a model can read why.
func (b *bridge) fail(ctx context.Context, request *jsonrpc.Request, cause error) {
	if ctx.Err() != nil {
		return
	}
	b.Warn(cause.Error())
	if request.Method != "tools/call" {
		b.tell(ctx, &jsonrpc.Response{ID: request.ID, Error: &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: cause.Error()}})
		return
	}
	code := "unavailable"
	if refused, ok := errors.AsType[*refusal](cause); ok {
		code = cmp.Or(codes[refused.status], code)
	}
	text, _ := json.Marshal(map[string]any{"error": map[string]string{"code": code, "message": cause.Error(), "advice": advice[code]}})
	result := map[string]any{"isError": true, "content": []any{map[string]string{"type": "text", "text": string(text)}}}
	if paramsOf(request).version() != "" {
		result["resultType"] = "complete"
	}
	encoded, _ := json.Marshal(result)
	b.tell(ctx, &jsonrpc.Response{ID: request.ID, Result: encoded})
}

var (
	codes = map[int]string{
		http.StatusBadRequest: "failed", http.StatusUnauthorized: "denied", http.StatusForbidden: "denied",
		http.StatusRequestEntityTooLarge: "limit", http.StatusTooManyRequests: "limit",
	}
	advice = map[string]string{
		"failed":      "Tell the user that this client's settings may be wrong.",
		"denied":      "Do not repeat this call. Tell the user why it was denied.",
		"limit":       "Ask for less, or try later.",
		"unavailable": "The call may have begun. Wait a little and call again with the same arguments: a risky one happens at most once.",
	}
)
