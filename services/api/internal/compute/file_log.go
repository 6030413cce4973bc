package compute

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"log/slog"
	"strconv"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
)

// A FileAct is a transfer or a change of a sandbox's files, on its way to the audit log.
type FileAct struct {
	service *Service
	files   *Files
	kind    string
	details map[string]string
	// content is set for a transfer.
	content hash.Hash
	bytes   int64
}

// Writing begins the record of an upload.
func (s *Service) Writing(files *Files, details map[string]string) *FileAct {
	return &FileAct{service: s, files: files, kind: "file.written", details: details, content: sha256.New()}
}

// Changing begins the record of any other change.
func (s *Service) Changing(files *Files, details map[string]string) *FileAct {
	return &FileAct{service: s, files: files, kind: "file.changed", details: details}
}

// Pass counts a piece of a transfer, before it is sent on.
func (a *FileAct) Pass(data []byte) {
	a.content.Write(data)
	a.bytes += int64(len(data))
}

// Download passes what read gives to send, and no byte before its record is committed. It holds the first
// piece until it knows whether there are more: a single piece makes one entry, and more make one at each end.
func (s *Service) Download(files *Files, details map[string]string, read func(send func(*v1.FileChunk) error) error, send func(*v1.FileChunk) error) error {
	a := &FileAct{service: s, files: files, kind: "file.read", details: details, content: sha256.New()}
	pass := func(chunk *v1.FileChunk) error {
		a.Pass(chunk.Data)
		return send(chunk)
	}
	var held *v1.FileChunk
	err := read(func(chunk *v1.FileChunk) error {
		if first := held; first != nil {
			held = nil
			opening := a.event()
			opening.Details["begun"] = "true"
			if err := s.folder.CommitFirst(opening, s.record); err != nil {
				return err
			}
			if err := pass(first); err != nil {
				return err
			}
		} else if a.bytes == 0 && len(chunk.Data) > 0 {
			held = chunk
			return nil
		}
		return pass(chunk)
	})
	if err != nil || held == nil {
		return cmp.Or(a.End(err), err)
	}
	a.Pass(held.Data)
	if err := a.End(nil); err != nil {
		return err
	}
	return send(held)
}

// event has what is known of an act at its start.
func (a *FileAct) event() *v1.Event {
	details := map[string]string{}
	for name, value := range a.details {
		if value != "" {
			details[name] = clip(value)
		}
	}
	sandbox := &a.files.sandbox
	return &v1.Event{Type: a.kind, Tenant: sandbox.Tenant, KeyId: a.files.caller.KeyID, TaskId: sandbox.TaskID, SandboxId: sandbox.ID, Details: details}
}

// End records the act, given its error. It fails only for an act that
// worked, whose call must not succeed without its record.
func (a *FileAct) End(failure error) error {
	event, reading := a.event(), a.kind == "file.read"
	details := event.Details
	if a.content != nil {
		details["bytes"], details["sha256"] = strconv.FormatInt(a.bytes, 10), hex.EncodeToString(a.content.Sum(nil))
	}
	switch {
	case failure == nil:
		details["outcome"] = "done"
	case reading && a.files.Closed():
		details["outcome"] = "withheld"
	case a.bytes > 0:
		details["outcome"] = "broke_off"
	default:
		details["outcome"] = "failed"
	}
	var err error
	switch s, inVain := a.service, failure != nil && a.bytes == 0; {
	case reading && inVain:
		s.folder.Add(event, 0)
	case reading || inVain: // A change that failed may have been made in part, so its path is never folded away.
		err = s.folder.CommitFirst(event, s.record)
	default:
		err = s.record(events.OnlyLogged(event))
	}
	if failure != nil {
		return nil
	}
	return err
}

// record commits the event of something that a host has done.
func (s *Service) record(event []byte) error {
	err := s.persist(func(ctx context.Context) error { return s.store.InsertEvent(ctx, event) })
	if err != nil {
		slog.Error("an act is missing from the audit log", "error", err)
		return fault.Unavailable("the sandbox has done this, but it could not be recorded in the audit log; the API's log says why")
	}
	return nil
}
