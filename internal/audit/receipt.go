package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// The reasons why a run has no receipt.
var (
	ErrUnfinished = errors.New("the log does not have both the start of the run's sandbox and the end of the run")
	ErrDropped    = errors.New("retention has dropped the payloads of the run's entries")
)

// NewReceipt proves what records, in the order of the log, say of a run. It leaves out those that
// have no bearing on it, such as what was decided after its end, and reads hashes once.
func NewReceipt(hashes tlog.HashReader, c Checkpoint, signed, runID string, records []Record) (*gloveboxv1.Receipt, error) {
	var entries []*Entry
	payloads, dropped := map[int64][]byte{}, false
	for _, record := range records {
		switch {
		case record.Number >= c.Size:
		case record.Payload == nil:
			dropped = true
		default:
			entry, err := record.entry()
			if err != nil {
				return nil, err
			}
			entries, payloads[entry.Number] = append(entries, entry), record.Payload
		}
	}
	receipt, used, err := summarize(c.Tenant, runID, entries)
	if errors.Is(err, ErrUnfinished) && dropped {
		return nil, ErrDropped
	} else if err != nil {
		return nil, err
	}

	bearing := make([]Record, len(used))
	for i, number := range used {
		bearing[i] = Record{Number: number, Payload: payloads[number]}
	}
	if receipt.Entries, err = Prove(hashes, c.Size, bearing); err != nil {
		return nil, err
	}
	receipt.Checkpoint = signed
	return receipt, nil
}

func (r Record) entry() (*Entry, error) {
	entry := &Entry{}
	if err := json.Unmarshal(r.Payload, entry); err != nil || entry.Number != r.Number {
		return nil, badEntry(r.Number, "does not have the payload of that entry")
	}
	return entry, nil
}

// VerifyReceipt checks a receipt's signature and proofs against a verifier key, and that all
// it says follows from its entries. It cannot tell whether the log has more about the run.
func VerifyReceipt(receipt *gloveboxv1.Receipt, key string) (Report, error) {
	c, err := OpenCheckpoint(receipt.GetCheckpoint(), key)
	if err != nil {
		return Report{}, err
	}
	var entries []*Entry
	for _, proven := range receipt.GetEntries() {
		entry, err := c.Includes(proven)
		if err != nil {
			return Report{}, err
		}
		if len(entries) > 0 && entry.Number <= entries[len(entries)-1].Number {
			return Report{}, badEntry(entry.Number, "is repeated or out of order")
		}
		entries = append(entries, entry)
	}
	want, used, err := summarize(c.Tenant, receipt.GetRunId(), entries)
	if errors.Is(err, ErrUnfinished) {
		return Report{}, errors.New("the receipt lacks the start of its run's sandbox or the end of its run")
	} else if err != nil {
		return Report{}, err
	}
	for _, entry := range entries {
		if _, found := slices.BinarySearch(used, entry.Number); !found {
			return Report{}, badEntry(entry.Number, "has no bearing on the run")
		}
	}
	want.Checkpoint, want.Entries = receipt.GetCheckpoint(), receipt.GetEntries()
	if !proto.Equal(receipt, want) {
		return Report{}, fmt.Errorf("the receipt's %s does not follow from its entries", firstDifference(receipt, want))
	}
	return Report{Checkpoint: c, Entries: int64(len(entries))}, nil
}

func firstDifference(a, b *gloveboxv1.Receipt) string {
	fields := a.ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); !a.ProtoReflect().Get(field).Equal(b.ProtoReflect().Get(field)) {
			return field.JSONName()
		}
	}
	return "content"
}

// summarize returns what entries say of a run, and the numbers of those that say it.
// Before and after go by time, as the log's order is only that in which the sources' events arrived.
func summarize(tenant, runID string, entries []*Entry) (*gloveboxv1.Receipt, []int64, error) {
	at := slices.IndexFunc(entries, func(e *Entry) bool { return e.Type == "run.finished" && e.RunID == runID })
	if at < 0 {
		return nil, nil, ErrUnfinished
	}
	finished := entries[at]
	at = slices.IndexFunc(entries, func(e *Entry) bool { return e.Type == "sandbox.created" && e.SandboxID == finished.SandboxID })
	if at < 0 {
		return nil, nil, ErrUnfinished
	}
	created := entries[at]
	if !slices.ContainsFunc(entries, func(e *Entry) bool { return e.Type == "run.started" && e.RunID == runID }) {
		return nil, nil, ErrUnfinished
	}
	exitCode, err := strconv.ParseInt(finished.Details["exit_code"], 10, 32)
	if err != nil {
		return nil, nil, badEntry(finished.Number, "has no exit code")
	}
	receipt := &gloveboxv1.Receipt{
		Tenant: tenant, RunId: runID, SandboxId: created.SandboxID, TaskId: created.TaskID,
		Isolation: created.Details["isolation"], TemplateDigest: finished.Details["template_digest"],
		Emulated:     finished.Details["emulated"] == "true",
		PolicySha256: []string{created.Details["policy_sha256"]},
		Ending:       finished.Details["ending"], ExitCode: int32(exitCode),
		StdoutSha256: finished.Details["stdout_sha256"], StderrSha256: finished.Details["stderr_sha256"],
	}
	var used []int64
	for _, e := range slices.SortedStableFunc(slices.Values(entries), func(a, b *Entry) int { return a.Time.Compare(b.Time) }) {
		inTime := !e.Time.After(finished.Time)
		switch {
		case e == created || e == finished:
		case e.Type == "run.started" && e.RunID == runID:
			receipt.Command, receipt.CommandSha256 = e.Details["command"], e.Details["command_sha256"]
		case e.Type == "artifact.staged" && e.RunID == runID:
			receipt.Artifacts = append(receipt.Artifacts, &gloveboxv1.ReceiptArtifact{Id: e.Details["artifact"], Sha256: e.Details["sha256"]})
		case e.Type == "task.policy_changed" && e.TaskID == created.TaskID && inTime && !e.Time.Before(created.Time):
			receipt.PolicySha256 = append(receipt.PolicySha256, e.Details["policy_sha256"])
		case slices.Contains(decisions, e.Type) && e.SandboxID == created.SandboxID && inTime:
			receipt.Approvals = append(receipt.Approvals, &gloveboxv1.ReceiptApproval{
				Id: e.Details["approval"], State: strings.TrimPrefix(e.Type, "approval."),
				Kind: e.Details["kind"], Risks: e.Details["risks"], KeyId: e.KeyID, Rule: e.Details["rule"],
			})
		default:
			continue
		}
		used = append(used, e.Number)
	}
	slices.Sort(used)
	return receipt, used, nil
}

var decisions = []string{"approval.approved", "approval.denied", "approval.expired", "approval.voided"}
