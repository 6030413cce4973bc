package audit

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// details reads pairs of a name and a value.
func details(pairs ...string) map[string]string {
	all := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		all[pair[0]] = pair[1]
	}
	return all
}

// story is the log of a task that ran run_1 in sbx_1, among other things.
func story() *memoryLog {
	log := &memoryLog{tenant: "acme"}
	in := func(source, kind, run string, pairs ...string) Entry {
		return Entry{Type: kind, Source: source, KeyID: "key_1", TaskID: "task_1", SandboxID: "sbx_1", RunID: run, Details: details(pairs...)}
	}
	policy := func(sum string) Entry {
		return Entry{Type: "task.policy_changed", Source: "api", KeyID: "key_2", TaskID: "task_1", Details: details("policy_sha256", sum)}
	}
	late := in("gate", "approval.denied", "", "approval", "apr_2", "kind", "request", "risks", "billing")
	late.Time = start.Add(6500 * time.Millisecond)
	for _, e := range []Entry{
		policy("0ld"),
		in("api", "sandbox.created", "", "isolation", "process", "policy_sha256", "aa"),
		in("api", "run.started", "run_1", "command", "python3 pay.py", "command_sha256", "cc"),
		in("gate", "approval.requested", "", "approval", "apr_1"),
		in("gate", "approval.approved", "", "approval", "apr_1", "kind", "request", "risks", "write", "rule", "tickets"),
		policy("bb"),
		in("api", "artifact.staged", "run_1", "artifact", "art_1", "sha256", "dd"),
		in("api", "run.finished", "run_1", "ending", "exited", "exit_code", "3", "template_digest", "sha256:ee", "stdout_sha256", "01", "stderr_sha256", "02"),
		late,
		in("api", "run.started", "run_2", "command", "true"),
		in("gate", "approval.approved", "", "approval", "apr_3"),
		policy("ff"),
		in("api", "file.written", "", "path", "/workspace/é\n.csv", "bytes", "12", "sha256", strings.Repeat("ab", 32)),
		in("api", "file.changed", "", "path", "/workspace/old", "op", "remove"),
		in("host.a", "egress.allowed", "", "host", "api.shop.example", "port", "443", "method", "POST", "path", "/charges", "secret", "shop"),
		in("host.a", "egress.denied", "", "host", "api.shop.example", "port", "443", "method", "BREW", "path", "/", "reason", "no rule"),
		in("host.a", "egress.denied", "", "host", "192.0.2.1", "port", "22", "reason", "no rule", "count", "9", "first", "2026-03-01T12:00:10Z"),
		{Type: "signin.refused", Source: "api", Details: details("reason", "revoked", "address", "192.0.2.7")},
		{Type: "call.denied", Source: "api", KeyID: "key_1", Details: details("procedure", "/glovebox.v1.KeyService/CreateKey", "address", "192.0.2.7:4000")},
	} {
		log.add(e)
	}
	return log
}

func (l *memoryLog) receipt(runID string) (*gloveboxv1.Receipt, error) {
	c, signed := l.checkpoint()
	l.reads = 0
	return NewReceipt(l, c, signed, runID, l.records)
}

func TestAReceiptHasWhatBearsOnItsRun(t *testing.T) {
	log := story().drop(1)
	got := must(log.receipt("run_1"))
	if log.reads != 1 {
		t.Errorf("hashes were read %d times", log.reads)
	}
	want := &gloveboxv1.Receipt{
		Tenant: "acme", RunId: "run_1", SandboxId: "sbx_1", TaskId: "task_1", Command: "python3 pay.py", CommandSha256: "cc",
		Isolation: "process", TemplateDigest: "sha256:ee", PolicySha256: []string{"aa", "bb"},
		Ending: "exited", ExitCode: 3, StdoutSha256: "01", StderrSha256: "02",
		Approvals: []*gloveboxv1.ReceiptApproval{
			{Id: "apr_1", State: "approved", Kind: "request", Risks: "write", KeyId: "key_1", Rule: "tickets"},
			{Id: "apr_2", State: "denied", Kind: "request", Risks: "billing", KeyId: "key_1"},
		},
		Artifacts:  []*gloveboxv1.ReceiptArtifact{{Id: "art_1", Sha256: "dd"}},
		Checkpoint: log.signed(), Entries: got.GetEntries(),
	}
	if !proto.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if report, err := VerifyReceipt(got, key); err != nil || report.Entries != 7 {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestARunWithoutAReceipt(t *testing.T) {
	if _, err := story().receipt("run_2"); !errors.Is(err, ErrUnfinished) {
		t.Errorf("a run that goes on: %v", err)
	}
	if _, err := story().drop(2).receipt("run_1"); !errors.Is(err, ErrDropped) {
		t.Errorf("a run whose sandbox's entry is dropped: %v", err)
	}
}

func TestEveryFieldOfAReceiptIsChecked(t *testing.T) {
	genuine := must(story().receipt("run_1"))
	fields := genuine.ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		field, receipt := fields.Get(i), proto.CloneOf(genuine)
		switch message := receipt.ProtoReflect(); {
		case field.IsList():
			list := message.Mutable(field).List()
			list.Truncate(list.Len() - 1)
		case field.Kind() == protoreflect.StringKind:
			message.Set(field, protoreflect.ValueOfString(message.Get(field).String()+"0"))
		case field.Kind() == protoreflect.BoolKind:
			message.Set(field, protoreflect.ValueOfBool(!message.Get(field).Bool()))
		default:
			message.Clear(field)
		}
		if _, err := VerifyReceipt(receipt, key); err == nil {
			t.Errorf("a receipt with another %s verified", field.Name())
		}
	}

	// The policy that the task had before the sandbox started.
	log := story()
	old := &gloveboxv1.ProvenEntry{Entry: string(log.records[0].Payload)}
	for _, hash := range must(tlog.ProveRecord(int64(len(log.records)), 0, log)) {
		old.Proof = append(old.Proof, hash[:])
	}
	for reason, edit := range map[string]func(r *gloveboxv1.Receipt){
		"exitCode does not follow":  func(r *gloveboxv1.Receipt) { r.ExitCode = 0 },
		"approvals does not follow": func(r *gloveboxv1.Receipt) { r.Approvals[1].State = "approved" },
		"entry 2 was changed": func(r *gloveboxv1.Receipt) {
			r.Command, r.Entries[1].Entry = "python3 say.py", strings.Replace(r.Entries[1].Entry, "pay", "say", 1)
		},
		"entry -1 was changed":     func(r *gloveboxv1.Receipt) { r.Entries[0].Number = -1 },
		"a hash of 1 bytes":        func(r *gloveboxv1.Receipt) { r.Entries[0].Proof[0] = []byte{1} },
		"entry 8 is repeated":      func(r *gloveboxv1.Receipt) { r.Entries = append(r.Entries, r.Entries[6]) },
		"entry 0 has no bearing":   func(r *gloveboxv1.Receipt) { r.Entries = slices.Insert(r.Entries, 0, old) },
		"lacks the start of its r": func(r *gloveboxv1.Receipt) { r.Entries = nil },
	} {
		receipt := proto.CloneOf(genuine)
		edit(receipt)
		_, err := VerifyReceipt(receipt, key)
		refused(t, err, reason)
	}
	_, otherKey := keys(2)
	_, err := VerifyReceipt(genuine, otherKey)
	refused(t, err, "another key")
}
