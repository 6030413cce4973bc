package calls

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/printable"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// A call's events are joined from pieces, since encoded messages merge when one follows another.
// So the statement that finds a call's task, or that ends the call, can write its event too.

const (
	// loggedBytes is how much of the arguments, the effect and a reason the audit log gets, and summaryBytes how much a task's history.
	loggedBytes  = 1 << 10
	summaryBytes = 200
	// maxChangeBytes keeps the record of a change inside what the ledger takes.
	maxChangeBytes = 48 << 10
)

// taskField is the encoding of an event's task, up to where the id begins.
var taskField = protowire.AppendVarint(
	protowire.AppendTag(nil, new(v1.Event).ProtoReflect().Descriptor().Fields().ByName("task_id").Number(), protowire.BytesType),
	uint64(len(ids.Task.New())))

// piece encodes part of an event. It is never nil, which would be NULL and make the whole so.
func piece(event *v1.Event) []byte {
	// Marshal fails only on text that is not UTF-8, and this came from a parsed message.
	encoded, _ := proto.MarshalOptions{}.MarshalAppend([]byte{}, withoutBlanks(event))
	return encoded
}

func withoutBlanks(event *v1.Event) *v1.Event {
	maps.DeleteFunc(event.Details, func(_, value string) bool { return value == "" })
	return event
}

// about is what both events of a call have.
func about(p *auth.Principal, id, taskID string, call *v1.ToolCall) []byte {
	return piece(&v1.Event{Tenant: p.Tenant.Name, KeyId: p.KeyID, TaskId: taskID, Details: map[string]string{
		"call": id, "pack": printable.Line(call.Pack, summaryBytes), "version": printable.Line(call.Version, summaryBytes),
	}})
}

func withApproval(id string) []byte {
	return piece(&v1.Event{Details: map[string]string{"approval": id}})
}

func (b *beginning) called() []byte {
	return events.Encode(withoutBlanks(&v1.Event{Type: "tool.called", Details: map[string]string{
		"risks":                             strings.Join(b.risks, ","),
		events.Private + "digest":           printable.Line(b.Call.Digest, summaryBytes),
		events.Private + "isolation":        printable.Line(b.Call.Isolation, summaryBytes),
		events.Private + "scopes":           printable.Line(strings.Join(b.Call.Scopes, ","), loggedBytes),
		events.Private + "host":             printable.Line(b.sends.host(), 255),
		events.Private + "arguments_sha256": b.argumentsSHA256,
		events.Private + "arguments_bytes":  strconv.Itoa(len(b.Call.Arguments)),
	}}))
}

// chosen is the part of `tool.called` that the agent wrote. A labelled task's has none.
func (b *beginning) chosen() []byte {
	return piece(&v1.Event{Details: map[string]string{
		events.Private + "arguments": printable.Line(b.Call.Arguments, loggedBytes),
		events.Private + "effect":    printable.Line(b.Call.Effect, loggedBytes),
	}})
}

func (b *beginning) summary() string {
	return b.Call.Pack + " " + printable.Line(b.Call.Arguments, summaryBytes)
}

func finished(outcome string, details map[string]string) []byte {
	event := &v1.Event{Type: "tool.finished", Details: map[string]string{"outcome": outcome}}
	maps.Copy(event.Details, details)
	return events.Encode(withoutBlanks(event))
}

// RecordChange logs what an admin has changed in the tool layer.
func (s *Service) RecordChange(ctx context.Context, p *auth.Principal, req *v1.RecordToolChangeRequest) error {
	if proto.Size(req) > maxChangeBytes {
		return fault.Invalid("details", "may have %d KiB in all", maxChangeBytes>>10)
	}
	details := map[string]string{}
	for name, value := range req.Details {
		if !slices.Contains([]string{"pack", "version", "digest", "secret"}, name) {
			name = events.Private + name
		}
		details[name] = value
	}
	defer s.Events.Nudge()
	return s.Store.InsertEvent(ctx, events.Encode(&v1.Event{Type: req.Type, Tenant: p.Tenant.Name, KeyId: p.KeyID, Details: details}))
}

// recordRedirect logs where a further request of a call goes, before it does.
func (s *Service) recordRedirect(ctx context.Context, call db.Call, r *request) error {
	defer s.Events.Nudge()
	return s.Store.InsertEvent(ctx, slices.Concat(call.About, events.OnlyLogged(&v1.Event{
		Type: "tool.redirected", Details: map[string]string{"method": r.asked.Method, "host": r.host()},
	})))
}
