package history

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/audit"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const acme = "acme"

// story writes the history of a cluster that does all that it should, a second at a time.
type story struct {
	History
	now    time.Time
	tenant Tenant
}

func (s *story) tick() time.Time {
	s.now = s.now.Add(time.Second)
	return s.now
}

func (s *story) do(op Op) {
	op.Tenant, op.Replica, op.Began, op.Ended = acme, "api", s.tick(), s.tick()
	if op.Asked = op.Began; op.Outcome == "" {
		op.Outcome = Acknowledged
	}
	s.Ops = append(s.Ops, op)
}

func (s *story) log(kind, sandbox, run string, details ...string) {
	entry := audit.Entry{ID: fmt.Sprint("evt", len(s.Books.Logs[acme])), Type: kind, SandboxID: sandbox, RunID: run, Details: map[string]string{}}
	for pair := range slices.Chunk(details, 2) {
		entry.Details[pair[0]] = pair[1]
	}
	s.Books.Logs[acme] = append(s.Books.Logs[acme], entry)
}

// sandbox returns what ends it.
func (s *story) sandbox(id string, metadata map[string]string) func(ending string) {
	sandbox := &v1.Sandbox{Id: id, HostId: "host", MemoryMib: 100, Metadata: metadata, CreatedAt: timestamppb.New(s.tick())}
	s.tenant.Sandboxes = append(s.tenant.Sandboxes, sandbox)
	s.log("sandbox.created", id, "")
	return func(ending string) {
		sandbox.State, sandbox.Ending, sandbox.EndedAt = "ended", ending, timestamppb.New(s.tick())
		s.log("sandbox.ended", id, "")
		s.log("usage.metered", id, "", "series", "host", "memory_mib_ms", "40000")
		s.log("usage.metered", id, "", "series", "host", "memory_mib_ms", "100000")
		s.Books.Billed[acme]["memory_mib_ms"] += 100000
	}
}

func (s *story) run(kind Kind, token, sandbox, output string) {
	s.do(Op{Kind: kind, Token: token, Sandbox: sandbox, Run: "run_" + token, Output: output})
	s.tenant.Runs = append(s.tenant.Runs, &v1.Run{Id: "run_" + token, Tag: token, State: "finished", Ending: "exited"})
	s.log("run.started", sandbox, "run_"+token)
	s.log("run.finished", sandbox, "run_"+token)
}

func (s *story) write(op Op) {
	s.do(Op{Kind: Approve, Token: op.Token, Approval: "apr_" + op.Token})
	for _, kind := range []string{"approval.requested", "approval.approved", "grant.spent", "write.answered"} {
		s.log(kind, op.Sandbox, "", "approval", "apr_"+op.Token)
	}
	op.Output = "reply to " + op.Token
	s.Arrivals = append(s.Arrivals, Arrival{Token: op.Token, Reply: op.Output, At: s.tick(), WithSecret: true})
	s.do(op)
	s.do(op)
}

// round does all kinds of work. Each token and id ends with n.
func (s *story) round(n string) {
	box := "sbx" + n
	end := s.sandbox(box, map[string]string{TokenName: "create" + n})
	s.do(Op{Kind: Create, Token: "create" + n, Sandbox: box, Host: "host", Number: 1})
	s.do(Op{Kind: Create, Token: "create" + n, Sandbox: box, Host: "host", Number: 1})
	finish := s.sandbox("single"+n, nil)
	s.run(Run, "run"+n, "single"+n, fmt.Sprint("run", n, " ", s.now.UnixNano()))
	finish("finished")
	s.do(Op{Kind: Run, Token: "excess" + n, Outcome: Refused, Code: "resource_exhausted", Reason: "max_sandboxes"})
	s.do(Op{Kind: Count, Token: "count" + n, Number: 2})
	s.do(Op{Kind: Receipt})
	s.run(Command, "command"+n, box, "command"+n)
	s.do(Op{Kind: Tally, Token: "tally" + n, Sandbox: box, Output: "command" + n})
	s.do(Op{Kind: Put, Token: "file" + n, Sandbox: box})
	s.log("file.written", box, "", "path", "/workspace/file"+n)
	s.do(Op{Kind: Get, Token: "file" + n, Sandbox: box, Output: "file" + n})
	s.write(Op{Kind: Write, Token: "write" + n, Sandbox: box, Host: "host"})
	s.log("egress.allowed", box, "", "secret", "shop", "count", "1")
	s.do(Op{Kind: Write, Token: "second" + n, Sandbox: box, Outcome: Refused, Code: "429", Reason: "limits.writes"})
	s.write(Op{Kind: Connector, Token: "connector" + n, Call: "charge" + n})
	s.log("tool.called", "", "", "call", "charge"+n)
	s.log("tool.finished", "", "", "call", "charge"+n)
	s.do(Op{Kind: Connector, Token: "ignored" + n, Outcome: Unknown, Code: "approval_pending"})
	s.do(Op{Kind: Deny, Token: "denied" + n, Approval: "apr_denied" + n})
	s.log("approval.requested", box, "", "approval", "apr_denied"+n)
	s.log("approval.denied", box, "", "approval", "apr_denied"+n)
	s.do(Op{Kind: Shell, Token: "shell" + n, Call: "call" + n, Output: "shell" + n})
	s.log("tool.called", "", "", "call", "call"+n)
	s.log("tool.finished", "", "", "call", "call"+n)
	s.do(Op{Kind: Kill, Token: "kill" + n, Sandbox: box})
	end("killed")
}

// sound has a round before a host is away and loses sbx0, one meanwhile, and one afterwards.
func sound() *History {
	s := &story{now: time.Unix(1e9, 0), tenant: Tenant{Quota: 2}, History: History{
		Lease: 10 * time.Second, Hosts: []string{"host"}, Replicas: []string{"api"},
		Books: Books{Logs: map[string][]audit.Entry{}, Billed: map[string]map[string]int64{acme: {}}},
	}}
	s.round("1")
	end := s.sandbox("sbx0", map[string]string{TokenName: "create0"})
	s.do(Op{Kind: Create, Token: "create0", Sandbox: "sbx0", Host: "host"})
	away := Fault{Harm: Away, Part: "host", Host: "host", Redundant: true, Began: s.tick()}
	end("lost")
	s.round("2")
	away.Healed = s.tick()
	s.Faults = []Fault{away}
	s.round("3")
	s.End = State{Tenants: map[string]Tenant{acme: s.tenant}}
	s.Rest = State{
		Tenants:  map[string]Tenant{acme: {Used: 1, Sandboxes: []*v1.Sandbox{{Id: "sbx3", State: "running", HostId: "host", Metadata: map[string]string{TokenName: "create3"}}}}},
		Reported: map[string]int{"host": 1}, Breathing: []string{"sbx3"},
	}
	return &s.History
}

func (h *History) op(kind Kind, token string) *Op {
	return &h.Ops[slices.IndexFunc(h.Ops, func(op Op) bool { return op.Kind == kind && op.Token == token })]
}

func (h *History) sandbox(id string) *v1.Sandbox {
	all := h.End.Tenants[acme].Sandboxes
	return all[slices.IndexFunc(all, func(s *v1.Sandbox) bool { return s.Id == id })]
}

func (h *History) entry(kind string) *audit.Entry {
	return &h.Books.Logs[acme][slices.IndexFunc(h.Books.Logs[acme], func(e audit.Entry) bool { return e.Type == kind })]
}

func (s State) change(edit func(*Tenant)) {
	tenant := s.Tenants[acme]
	edit(&tenant)
	s.Tenants[acme] = tenant
}

func TestASoundHistoryPasses(t *testing.T) {
	for name, edit := range map[string]func(*History){
		"as it is":                        func(*History) {},
		"an approval whose answer is cut": func(h *History) { h.op(Approve, "write1").Outcome = Unknown },
		"a write with no known outcome":   func(h *History) { h.entry("write.answered").Type = "write.unknown" },
		"a kill whose answer is cut": func(h *History) {
			h.Ops = append(h.Ops, *h.op(Kill, "kill3"))
			h.op(Kill, "kill3").Outcome = Unknown
		},
	} {
		h := sound()
		edit(h)
		if found := Check(h); len(found) > 0 {
			t.Errorf("%s: %v", name, found)
		}
	}
}

func TestEachDoctoredHistoryFails(t *testing.T) {
	type doctored struct {
		rule   Rule
		phrase string
		edit   func(*History)
	}
	cases := []doctored{
		{Forgotten, "does not list it", func(h *History) { h.sandbox("sbx1").Id = "other" }},
		{Forgotten, "nobody had asked", func(h *History) { h.op(Kill, "kill1").Sandbox = "other" }},
		{Forgotten, "its host host was well", func(h *History) { h.Faults[0].Host = "other" }},
		{Forgotten, "its host host was well", func(h *History) { h.Lease = time.Hour }},
		{Forgotten, "in the live sbx1", func(h *History) { op := h.op(Get, "file1"); op.Outcome, op.Code = Refused, "not_found" }},
		{Forgotten, "no trace of the command", func(h *History) { h.op(Tally, "tally1").Output = "" }},
		{Forgotten, "acknowledged as exited", func(h *History) { h.End.Tenants[acme].Runs[0].Ending = "lost" }},
		{Forgotten, "its host host was well", func(h *History) { h.Faults[0].Harm, h.Faults[0].EndsEgress = Killed, true }},
		{Forgotten, "its host host was well", func(h *History) { h.sandbox("sbx0").CreatedAt = timestamppb.New(h.Faults[0].Healed) }},
		{Forgotten, "and ended lost", func(h *History) { h.End.Tenants[acme].Runs[1].Ending = "lost" }},
		{Forgotten, "its processes are gone", func(h *History) { h.Rest.Breathing = nil }},
		{Forgotten, "which has 0", func(h *History) { h.Rest.Reported["host"] = 0 }},
		{Unfenced, "the API knows of 1", func(h *History) { h.Rest.Reported["host"] = 2 }},
		{Unfenced, "its processes go on", func(h *History) { h.End.Breathing = []string{"sbx0"} }},
		{Unfenced, "after it had ended lost", func(h *History) { h.op(Command, "command3").Sandbox = "sbx0" }},
		{Unfenced, "after the last kill", func(h *History) { h.sandbox("sbx3").EndedAt = nil }},
		{Repeated, "ran twice", func(h *History) { h.op(Tally, "tally1").Output = "command1\ncommand1" }},
		{Repeated, "made both", func(h *History) { h.op(Create, "create2").Token = "create1" }},
		{Repeated, "made both", func(h *History) {
			twin := proto.CloneOf(h.sandbox("sbx1"))
			twin.Id = "twin"
			h.End.change(func(n *Tenant) { n.Sandboxes = append(n.Sandboxes, twin) })
		}},
		{Repeated, "made both", func(h *History) {
			h.End.change(func(n *Tenant) { n.Runs = append(n.Runs, &v1.Run{Id: "twin", Tag: "run1"}) })
		}},
		{QuotaPassed, "had 3 sandboxes", func(h *History) { h.sandbox("sbx1").EndedAt = h.sandbox("sbx3").EndedAt }},
		{QuotaPassed, "counted 3", func(h *History) { h.op(Count, "count1").Number = 3 }},
		{QuotaPassed, "made 1 writes", func(h *History) { h.op(Create, "create1").Number = 0 }},
		{QuotaLeaked, "its quota counts 1", func(h *History) { h.End.change(func(n *Tenant) { n.Used = 1 }) }},
		{QuotaLeaked, "no client waits", func(h *History) { h.Rest.Tenants[acme].Sandboxes[0].State = "starting" }},
		{QuotaLeaked, "is still running", func(h *History) { h.End.Tenants[acme].Runs[0].State = "running" }},
		{WriteTwice, "write1", func(h *History) { h.Arrivals = append(h.Arrivals, h.Arrivals[0]) }},
		{WriteUnapproved, "denied1", func(h *History) { h.Arrivals = append(h.Arrivals, Arrival{Token: "denied1", At: time.Unix(2e9, 0)}) }},
		{WriteUnapproved, "write1", func(h *History) { h.op(Approve, "write1").Outcome = Refused }},
		{WriteUnapproved, "write1", func(h *History) { h.Arrivals[0].At = h.Ops[0].Began }},
		{WrongAnswer, "the origin said", func(h *History) { h.Arrivals = h.Arrivals[1:] }},
		{WrongAnswer, "without its secret", func(h *History) { h.Arrivals[0].WithSecret = false }},
		{WrongAnswer, "file1", func(h *History) { h.op(Get, "file1").Output = "file2" }},
		{AuditLost, "set aside", func(h *History) { h.Books.Unlogged = 1 }},
		{AuditLost, "no usage.metered", func(h *History) { h.entry("usage.metered").Type = ""; h.entry("usage.metered").Type = "" }},
		{AuditTwice, "logged again", func(h *History) { h.Books.Logs[acme] = append(h.Books.Logs[acme], *h.entry("file.written")) }},
		{AuditTwice, "2 times sandbox.ended", func(h *History) {
			twin := *h.entry("sandbox.ended")
			twin.ID = "twin"
			h.Books.Logs[acme] = append(h.Books.Logs[acme], twin)
		}},
		{WrongCharge, "adds up to", func(h *History) { h.Books.Billed[acme]["memory_mib_ms"] += 100000 }},
		{WrongCharge, "adds up to", func(h *History) { h.Books.Billed[acme]["memory_mib_ms"]-- }},
		{WrongCharge, "is billed for", func(h *History) { h.entry("usage.metered").Details["memory_mib_ms"] = "900000" }},
		{WrongCharge, "is metered", func(h *History) { h.entry("usage.metered").SandboxID = "other" }},
		{NoProgress, "0 faults", func(h *History) { h.Faults = nil }},
		{NoProgress, "without shell", func(h *History) { h.op(Shell, "shell1").Outcome = Unknown }},
		{NoProgress, "a denied write", func(h *History) { h.Ops = slices.DeleteFunc(h.Ops, func(op Op) bool { return op.Kind == Deny }) }},
		{NoProgress, "the limit of writes", func(h *History) { h.Ops = slices.DeleteFunc(h.Ops, Op.MetWriteLimit) }},
		{NoProgress, "refused nothing", func(h *History) { h.Faults[0].Harm = DiskFull }},
		{NoFailover, "nothing came of shell", func(h *History) { h.op(Shell, "shell2").Outcome = Refused }},
		{NoFailover, "nothing came of api-2", func(h *History) { h.Replicas = append(h.Replicas, "api-2") }},
		{NoRecovery, "nothing came of api-2", func(h *History) {
			h.Replicas, h.op(Count, "count3").Replica = append(h.Replicas, "api-2"), "api-2"
		}},
		{NoFailover, "became lost", func(h *History) { h.sandbox("sbx0").Ending = "killed" }},
		{NoRecovery, "nothing came of shell", func(h *History) { h.op(Shell, "shell3").Asked = h.Faults[0].Began }},
		{NoRecovery, "nothing came of host-2", func(h *History) { h.Hosts = append(h.Hosts, "host-2") }},
	}
	for _, kind := range []string{
		"sandbox.created", "sandbox.ended", "run.started", "run.finished", "file.written", "egress.allowed",
		"approval.requested", "approval.approved", "approval.denied", "grant.spent", "tool.called", "tool.finished",
	} {
		cases = append(cases, doctored{AuditLost, kind, func(h *History) { h.entry(kind).Type = "" }})
	}
	cases = append(cases, doctored{AuditLost, "its outcome", func(h *History) { h.entry("write.answered").Type = "" }})
	for i, c := range cases {
		h := sound()
		c.edit(h)
		found := Check(h)
		if !slices.ContainsFunc(found, func(v Violation) bool { return v.Rule == c.rule && strings.Contains(v.Detail, c.phrase) }) {
			t.Errorf("case %d: want %s: …%s…, got %v", i, c.rule, c.phrase, found)
		}
	}
}
