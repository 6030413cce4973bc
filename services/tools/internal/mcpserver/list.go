package mcpserver

import (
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

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/callers"
	"github.com/glovebox-dev/glovebox/services/tools/internal/dispatch"
	"github.com/glovebox-dev/glovebox/services/tools/internal/load"
)

var streamLimits = load.Limits{
	Of:      "streams of list changes",
	Key:     load.Amount{Count: 128},
	Tenant:  load.Amount{Count: 1024},
	Replica: load.Amount{Count: 16384},
}

// listTools has one page, since many clients read no second one.
func (s *Server) listTools(ctx context.Context, request *mcp.ListToolsRequest) (mcp.Result, error) {
	if request.Params != nil && request.Params.Cursor != "" {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "the list has one page, so no cursor is valid"}
	}
	caller, wanted := callers.From(ctx), exchangeOf(ctx).wanted
	packs, err := s.registry.List(wanted, caller)
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: call.Explain(err).Message}
	}
	size := 0
	for _, p := range packs {
		size += len(p.Description) + len(p.Input.JSON) + len(p.Output.JSON)
	}
	// A list counts until its client has read it. The longest can still be had, one at a time.
	release, err := s.requests.Admit(requestLimits, caller.Tenant, caller.KeyId, min(size, requestLimits.Key.Bytes/2))
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
	}
	context.AfterFunc(wanted, release)
	list := &mcp.ListToolsResult{Tools: make([]*mcp.Tool, len(packs)), Cacheable: mcp.Cacheable{CacheScope: "private"}}
	for i, p := range packs {
		list.Tools[i] = toolOf(p.Pack)
	}
	return list, nil
}

func toolOf(p *pack.Pack) *mcp.Tool {
	return &mcp.Tool{
		Name: pack.ToolName(p.Name), Title: p.Title, Description: p.Description,
		InputSchema: dispatch.InputSchema(p), OutputSchema: p.Output.JSON,
		Annotations: &mcp.ToolAnnotations{
			Title: p.Title, ReadOnlyHint: p.Hints.ReadOnly, DestructiveHint: new(p.Hints.Destructive), IdempotentHint: p.Hints.Idempotent,
			OpenWorldHint: new(p.HTTP != nil || p.Target != nil || hasEgress(p)),
		},
		Meta: mcp.Meta{metaPrefix + "pack": map[string]string{"name": p.Name, "version": p.Version, "digest": p.Digest, "risk": p.Risk}},
	}
}

func hasEgress(p *pack.Pack) bool {
	var policy struct{ Egress json.RawMessage }
	return json.Unmarshal(p.Policy, &policy) == nil && policy.Egress != nil
}

// edition changes when a key's list of tools does, and not with another key's.
func (s *Server) edition(ctx context.Context, caller *call.Caller) (string, error) {
	packs, err := s.registry.List(ctx, caller)
	if err != nil {
		return "", err
	}
	digests := make([]string, len(packs))
	for i, p := range packs {
		digests[i] = p.Digest
	}
	return shortHash(digests...), nil
}

// watch calls changed with each edition after the known one, and idle between them, until either fails, ctx ends or the server closes.
func (s *Server) watch(ctx context.Context, caller *call.Caller, known string, changed func(edition string) error, idle func() error) {
	stale := make(chan struct{}, 1)
	defer s.registry.Watch(func(tenant string) {
		if tenant == "" || tenant == caller.Tenant {
			select {
			case stale <- struct{}{}:
			default:
			}
		}
	})()
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	for err := error(nil); err == nil; {
		if edition, unread := s.edition(ctx, caller); unread == nil && edition != known {
			known, err = edition, changed(edition)
			continue
		}
		select {
		case <-stale:
		case <-ticker.C:
			err = idle()
		case <-ctx.Done():
			return
		case <-s.closing.Done():
			return
		}
	}
}

// streamChanges is a session's GET. An event's id is the edition, so a client that comes back hears of what it missed.
func (s *Server) streamChanges(w http.ResponseWriter, r *http.Request, session sessionID) {
	caller := callers.From(r.Context())
	release, err := s.streams.Admit(streamLimits, caller.Tenant, caller.KeyId, 0)
	if err != nil {
		callers.Errors.Write(w, r, fault.Throttled(keepAlive, "%v", err))
		return
	}
	defer release()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache, no-transform")
	w.Header().Set("X-Accel-Buffering", "no")
	send := func(event string) error {
		_, err := io.WriteString(w, event+"\n\n")
		return errors.Join(err, http.NewResponseController(w).Flush())
	}
	known := r.Header.Get("Last-Event-ID")
	if known == "" {
		known = session.edition()
	}
	if send(":") != nil {
		return
	}
	s.watch(r.Context(), caller, known, func(edition string) error {
		return send(fmt.Sprintf("event: message\nid: %s\ndata: %s", edition, `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`))
	}, func() error { return send(":") })
}

// listen is that stream from 2026-07-28 on. The SDK's subscribe holds it open until its context ends.
func (s *Server) listen(ctx context.Context, request *mcp.SubscriptionsListenRequest, subscribe func(context.Context) (mcp.Result, error)) (mcp.Result, error) {
	caller := callers.From(ctx)
	release, err := s.streams.Admit(streamLimits, caller.Tenant, caller.KeyId, 0)
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
	}
	defer release()
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()
	defer context.AfterFunc(exchangeOf(ctx).wanted, end)()
	known, _ := s.edition(ctx, caller)
	watching.Go(func() {
		defer end()
		s.watch(ctx, caller, known, func(string) error { return request.Session.NotifyToolListChanged(ctx, nil) }, func() error { return nil })
	})
	return subscribe(ctx)
}
