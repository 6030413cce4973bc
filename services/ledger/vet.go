package ledger

import (
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/audit"
	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/ledgerlink"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/ledger/internal/billing"
)

const (
	// sourceLedger is the source of what the ledger logs by itself.
	sourceLedger = "ledger"

	typeMetered  = "usage.metered"
	typeRecorded = "usage.recorded"
	typeCreated  = "sandbox.created"
	typeResuming = "sandbox.resuming"

	maxDetails = 64
)

// An event's time lies between these. The ledger's own clock has no say, or a fault in it would set every event aside.
var earliest, latest = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC), time.Date(2200, time.January, 1, 0, 0, 0, 0, time.UTC)

// hostOf returns the id of the host that a source is, if it is one.
func hostOf(source string) (id string, isHost bool) {
	return strings.CutPrefix(source, bus.SourceHost(""))
}

// maySend keeps each source to its own subjects, so that no host can report an approval and no gate a bill.
func maySend(source, kind string, details map[string]string) bool {
	family, _, _ := strings.Cut(kind, ".")
	ofHosts := family == "egress" || kind == typeMetered || ofDedication(kind, details)
	ofGate := family == "approval" || family == "grant" || family == "write" || family == "rules"
	switch _, isHost := hostOf(source); {
	case isHost:
		return ofHosts
	case source == bus.SourceGate:
		return ofGate
	}
	return !ofHosts && !ofGate
}

// ofDedication reports whether an event is about a host that is set apart for a tenant. It names a sandbox only to prove that the tenant was there.
func ofDedication(kind string, details map[string]string) bool {
	return kind == "host.dedicated" || kind == "host.released" || kind == typeRecorded && details["meter"] == "dedicated_host_ms"
}

// isName admits what can stand in an index and a filter: a short word of printable ASCII.
func isName(text string, most int) bool {
	return text != "" && len(text) <= most && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// vet returns an event as an entry without its number, or why it is set aside. A reason quotes nothing, so that it can be counted.
func vet(source string, encoded []byte, live bool) (_ *audit.Entry, reason string) {
	var event v1.Event
	if len(encoded) > ledgerlink.MaxEventBytes {
		return nil, "it is too large"
	} else if proto.Unmarshal(encoded, &event) != nil {
		return nil, "it is not an event"
	}
	details := make(map[string]string, len(event.Details))
	for name, value := range event.Details {
		if name != ledgerlink.OnlyLogged {
			details[strings.TrimPrefix(name, ledgerlink.Private)] = value
		}
	}
	isID := func(kind ids.Kind, id string) bool { return id == "" || kind.Valid(id) }
	_, isHost := hostOf(source)
	// The column has no finer time, and must agree with the payload.
	at := event.Time.AsTime().Truncate(time.Microsecond)
	switch {
	case !isName(event.Tenant, 63), !isName(event.Id, 128), !isName(event.Type, 65), len(event.Details) > maxDetails:
		return nil, "its tenant, id, type or details are malformed"
	case !isID(ids.Key, event.KeyId), !isID(ids.Task, event.TaskId), !isID(ids.Sandbox, event.SandboxId), !isID(ids.Run, event.RunId):
		return nil, "it names a malformed id"
	case !event.Time.IsValid(), at.Before(earliest), at.After(latest):
		return nil, "its time is missing or absurd"
	case !maySend(source, event.Type, details), live && event.Type != typeMetered:
		return nil, "its source may not send that type"
	// A source that could choose any id could take one that another will need.
	case source != bus.SourceAPI && !ids.Event.Valid(event.Id), (isHost || event.Type == typeCreated) && event.SandboxId == "":
		return nil, "its id or its sandbox is missing or malformed"
	}
	entry := &audit.Entry{
		Tenant: event.Tenant, ID: event.Id, Time: at, Type: event.Type, Source: source,
		KeyID: event.KeyId, TaskID: event.TaskId, SandboxID: event.SandboxId, RunID: event.RunId, Details: details,
	}
	if host, key := details["host"], details["owner_key"]; (event.Type == typeCreated || event.Type == typeResuming) && (host != "" && !isName(host, 255) || !isID(ids.Key, key)) {
		return nil, "it names a malformed id"
	} else if err := billing.Check(entry); err != nil {
		return nil, err.Error()
	}
	return entry, ""
}
