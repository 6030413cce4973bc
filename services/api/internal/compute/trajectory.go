package compute

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"strconv"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/printable"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// maxLoggedText bounds a command or a path in an event, in bytes.
const maxLoggedText = 4 << 10

// sandboxCreated also tells the ledger which host may speak for the sandbox, and whose usage that is.
func sandboxCreated(sandbox db.Sandbox, policy, byKeyID string) []byte {
	event := &v1.Event{
		Type: "sandbox.created", Tenant: sandbox.Tenant, KeyId: byKeyID, TaskId: sandbox.TaskID, SandboxId: sandbox.ID,
		Details: noteEmulation(sandbox.Emulated, map[string]string{
			"isolation":                      sandbox.Isolation,
			"template":                       sandbox.Template,
			events.Private + "host":          sandbox.HostID,
			events.Private + "owner_key":     sandbox.OwnerKeyID,
			events.Private + "trust":         sandbox.Trust,
			events.Private + "policy_sha256": events.SHA256(policy),
			events.Private + "cpus":          strconv.FormatFloat(float64(sandbox.MilliCpus)/1000, 'f', -1, 64),
			events.Private + "memory_mib":    strconv.Itoa(int(sandbox.MemoryMib)),
			events.Private + "disk_mib":      strconv.Itoa(int(sandbox.DiskMib)),
		}),
	}
	if sandbox.SnapshotID != "" {
		event.Details["snapshot"] = sandbox.SnapshotID
	}
	noteCall(sandbox.CallID, event.Details)
	return events.Encode(event)
}

func noteCall(callID string, details map[string]string) map[string]string {
	if callID != "" {
		details["call"] = callID
	}
	return details
}

func noteEmulation(emulated bool, details map[string]string) map[string]string {
	if emulated {
		details["emulated"] = "true"
	}
	return details
}

func runStarted(run db.Run, user, callID, byKeyID string) []byte {
	return runEvent("run.started", run, byKeyID, noteCall(callID, map[string]string{
		events.Private + "command":        clip(printable.Command(run.Command, maxLoggedText)),
		events.Private + "command_sha256": events.SHA256(strings.Join(run.Command, "\x00") + "\x00"),
		events.Private + "user":           cmp.Or(user, "user"),
	}))
}

func inputGiven(sandbox db.Sandbox, file *v1.Input, byKeyID string) []byte {
	details := map[string]string{
		"kind": "input", "outcome": "done", "path": file.Name, "bytes": strconv.Itoa(len(file.Content)), "sha256": events.SHA256(file.Content),
		"label": file.Label, "input": file.InputId,
	}
	maps.DeleteFunc(details, func(_, value string) bool { return value == "" })
	return events.OnlyLogged(&v1.Event{
		Type: "file.written", Tenant: sandbox.Tenant, KeyId: byKeyID, TaskId: sandbox.TaskID, SandboxId: sandbox.ID, Details: details,
	})
}

func runFinished(run db.Run, got outcome) []byte {
	details := map[string]string{
		"ending":                           run.Ending,
		"exit_code":                        strconv.Itoa(int(run.ExitCode)),
		events.Private + "template_digest": got.started.GetTemplateDigest(),
		events.Private + "stdout_sha256":   hexHash(got.result.StdoutSha256),
		events.Private + "stderr_sha256":   hexHash(got.result.StderrSha256),
		events.Private + "stdout_bytes":    strconv.FormatInt(run.StdoutSize, 10),
		events.Private + "stderr_bytes":    strconv.FormatInt(run.StderrSize, 10),
	}
	maps.DeleteFunc(details, func(_, value string) bool { return value == "" })
	return runEvent("run.finished", run, "", noteEmulation(run.Emulated, details))
}

// hexHash drops what a guest gave as a hash and is none, so that it cannot make its run's end unfit for the log.
func hexHash(text string) string {
	if len(text) != 2*sha256.Size || strings.Trim(text, "0123456789abcdef") != "" {
		return ""
	}
	return text
}

// recordControl logs a signal that a host has delivered. Input is only counted, since a terminal sends it key by key.
func (s *Service) recordControl(run db.Run, req *hostv1.ControlRunRequest, byKeyID string) error {
	event := &v1.Event{Tenant: run.Tenant, KeyId: byKeyID, TaskId: run.TaskID, SandboxId: run.SandboxID, RunId: run.ID}
	if signal := req.GetSignal(); signal != "" {
		event.Type, event.Details = "run.signaled", map[string]string{"signal": signal}
		return s.folder.CommitFirst(event, s.record)
	}
	if size := len(req.GetInput().GetData()); size > 0 {
		event.Type = "run.input"
		s.folder.Add(event, size)
	}
	return nil
}

// clip bounds text in bytes, and keeps it UTF-8.
func clip(text string) string {
	const cut = "..."
	if len(text) > maxLoggedText {
		text = strings.ToValidUTF8(text[:maxLoggedText-len(cut)], "") + cut
	}
	return text
}
