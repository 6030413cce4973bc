package ledger

import (
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/ledgerlink"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestTheLedger(t *testing.T) {
	shared := newRig(t)
	for _, c := range []struct {
		name string
		run  func(rig)
	}{
		{"logs each event once", logsOnce},
		{"sets malformed events aside", malformed},
		{"a host speaks only for its sandboxes", hostsOwn},
		{"a host bills only a tenant that it had", hostsBill},
		{"a long wait is made up in steps", longWait},
		{"filters pages and follows", reading},
		{"searches", searching},
		{"proves single entries", proving},
		{"an export comes in small pieces", smallPieces},
		{"a run without a start has no receipt", noReceipt},
		{"tampering is found", tampering},
		{"no role can rewrite it", roles},
		{"retention keeps it verifiable", retention},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := shared
			r.t, r.tenant = t, strings.ReplaceAll(c.name, " ", "-")
			c.run(r)
		})
	}
}

func logsOnce(r rig) {
	other := r
	other.tenant += "-too"
	var events [][]byte
	for range 1500 {
		events = append(events, r.event("key.created", &v1.Event{}), other.event("key.created", &v1.Event{}))
	}
	earlier := r.checkpoint()
	var senders sync.WaitGroup
	for sender := range uint64(4) {
		senders.Go(func() {
			random, own := mathrand.New(mathrand.NewPCG(5, sender)), slices.Concat(events, events[:100])
			random.Shuffle(len(own), func(i, j int) { own[i], own[j] = own[j], own[i] })
			for len(own) > 0 {
				size := min(len(own), 1+random.IntN(300))
				r.send(bus.SourceAPI, own[:size]...)
				own = own[size:]
			}
		})
	}
	senders.Wait()
	for _, log := range []rig{r, other} {
		seen := map[string]bool{}
		for number, entry := range log.list(nil, 1000) {
			if seen[entry.Id] = true; entry.Number != int64(number) {
				r.t.Fatalf("entry %d has number %d", number, entry.Number)
			}
		}
		equal(r.t, "events and entries", []int{len(seen), len(log.types())}, "[1500 1500]")
	}
	_, err := r.verify(earlier)
	check(r.t, err)
	_, err = other.verify("")
	check(r.t, err)
}

func malformed(r rig) {
	bad := [][]byte{
		{}, []byte("not an event"),
		r.event("", &v1.Event{}),
		r.event("key.\x00", &v1.Event{}),
		r.event("key.created", &v1.Event{Tenant: "a\x00"}),
		r.event("key.created", &v1.Event{TaskId: strings.Repeat("x", 5000)}),
		r.event("key.created", &v1.Event{Time: &timestamppb.Timestamp{}}),
		r.event("key.created", &v1.Event{Time: &timestamppb.Timestamp{Seconds: 1 << 60}}),
		r.event("key.created", &v1.Event{Details: map[string]string{"a": strings.Repeat("x", 2<<20)}}),
		r.event(typeCreated, &v1.Event{SandboxId: ids.Sandbox.New(), Details: map[string]string{"host": "a\x00"}}),
		r.event("approval.approved", &v1.Event{}),
		r.event("usage.recorded", &v1.Event{Details: map[string]string{"meter": "cpu_ms", "quantity": "-1"}}),
	}
	odd := map[string]string{"text": "\x00\n\u2028\"</"}
	batch := slices.Concat([][]byte{r.event("task.created", &v1.Event{Details: odd})}, bad, [][]byte{r.event("task.stopped", &v1.Event{})})
	for range 2 {
		r.send(bus.SourceAPI, batch...)
	}
	r.send(bus.SourceGate, r.event("budget.set", &v1.Event{Details: map[string]string{"amount": "1"}}))
	equal(r.t, "the log", r.types(), "[task.created task.stopped]")
	equal(r.t, "odd text", r.list(nil, 1)[0].Details, fmt.Sprint(odd))
	equal(r.t, "set aside", []int64{r.setAside(bus.SourceAPI), r.setAside(bus.SourceGate)}, fmt.Sprint([]int{len(bad), 1}))
	_, err := r.verify("")
	check(r.t, err)
}

func hostsBill(r rig) {
	own, other := bus.SourceHost("own"), bus.SourceHost("other")
	sandbox, created := r.place("own")
	r.send(bus.SourceAPI, created)
	recorded := func(details map[string]string) []byte {
		details["quantity"] = "5"
		return r.event(typeRecorded, &v1.Event{SandboxId: sandbox, TaskId: ids.Task.New(), Details: details})
	}
	bill := recorded(map[string]string{"meter": "dedicated_host_ms"})
	r.send(other, bill)
	r.send(own, bill, bill, recorded(map[string]string{"meter": "stored_byte_hours"}), recorded(map[string]string{"audit.meter": "cpu_ms"}))
	equal(r.t, "the log", r.types(), "[sandbox.created usage.recorded]")
	equal(r.t, "its task", r.list(&v1.ListEntriesRequest{Type: typeRecorded}, 1)[0].TaskId, "")
	equal(r.t, "set aside", []int64{r.setAside(own), r.setAside(other)}, "[2 0]")

	// The other host's bill has waited, since a resume may take the sandbox there.
	r.send(other, recorded(map[string]string{"meter": "dedicated_host_ms"}))
	equal(r.t, "the log meanwhile", r.types(), "[sandbox.created usage.recorded]")
	r.send(bus.SourceAPI, r.event("sandbox.resuming", &v1.Event{SandboxId: sandbox, Details: map[string]string{"host": "other"}}))
	equal(r.t, "the log then", r.types(), "[sandbox.created usage.recorded sandbox.resuming usage.recorded]")
}

func hostsOwn(r rig) {
	one, two := bus.SourceHost("one"), bus.SourceHost("two")
	sandbox, created := r.place("one")
	_, unrelated := r.place("one")
	denial := func(tenant string) []byte {
		return r.event("egress.denied", &v1.Event{Tenant: tenant, SandboxId: sandbox, TaskId: ids.Task.New(), KeyId: ids.Key.New()})
	}
	// Each of them comes once before the API has reported the sandbox, and once after.
	for _, step := range [][]byte{created, unrelated} {
		own := denial("")
		r.send(one, own, own, denial("another"), r.event("run.finished", &v1.Event{SandboxId: sandbox}), r.event("egress.denied", &v1.Event{}))
		r.send(two, denial(""))
		r.send(bus.SourceAPI, step)
		r.send(one, own)
	}
	entries := r.list(&v1.ListEntriesRequest{SandboxId: sandbox}, 10)
	equal(r.t, "the log", r.types(), "[sandbox.created egress.denied egress.denied sandbox.created]")
	for _, entry := range entries[1:] {
		equal(r.t, "whose it is", []string{entry.Source, entry.TaskId, entry.KeyId}, fmt.Sprint([]string{one, entries[0].TaskId, entries[0].Details["owner_key"]}))
	}
	equal(r.t, "set aside", []int64{r.setAside(one), r.setAside(two)}, "[6 0]")

	// The other host's events have waited, and count once the API says that it resumes the sandbox there.
	r.send(bus.SourceAPI, r.event("sandbox.resuming", &v1.Event{SandboxId: sandbox, TaskId: entries[0].TaskId, Details: map[string]string{"host": "two"}}))
	r.send(two, denial(""), denial("another"))
	var sources []string
	for _, entry := range r.list(&v1.ListEntriesRequest{SandboxId: sandbox}, 10)[3:] {
		sources = append(sources, entry.Source)
	}
	equal(r.t, "after a resume", sources, fmt.Sprint([]string{bus.SourceAPI, two, two, two}))
	equal(r.t, "set aside", r.setAside(two), "1")

	// No source can have a confirmation sent to another.
	stolen, err := r.nc.SubscribeSync(bus.FromLedger(bus.SourceAPI) + ".stolen")
	check(r.t, err)
	check(r.t, r.nc.PublishRequest(bus.ToLedger(two), stolen.Subject, nil))
	if _, err := stolen.NextMsg(300 * time.Millisecond); !errors.Is(err, nats.ErrTimeout) {
		r.t.Errorf("the API's subject got an answer: %v", err)
	}
}

func longWait(r rig) {
	sandbox, created := r.place("early")
	events := make([][]byte, 2500)
	for i := range events {
		events[i] = r.event("egress.denied", &v1.Event{SandboxId: sandbox})
	}
	r.send(bus.SourceHost("early"), events...)
	r.send(bus.SourceAPI, created)
	stack.Eventually(r.t, func() error {
		status, err := r.GetStatus(r.t.Context(), &ledgerv1.GetStatusRequest{})
		if err == nil && status.Waiting > 0 {
			err = fmt.Errorf("%d events wait", status.Waiting)
		}
		return err
	})
	equal(r.t, "entries", len(r.types()), "2501")

	check(r.t, r.sql(r.ownerURL, `INSERT INTO waiting (sandbox_id, source, id, event) SELECT n, 'host.early', '', '' FROM generate_series(1, 100000) n`))
	err := ledgerlink.Link{Conn: r.nc, Source: bus.SourceHost("early")}.Send(r.t.Context(), [][]byte{r.event("egress.denied", &v1.Event{SandboxId: ids.Sandbox.New()})})
	stack.Contains(r.t, fmt.Sprint(err), "could not commit")
	check(r.t, r.sql(r.ownerURL, `TRUNCATE waiting`))
}

func reading(r rig) {
	random, began := mathrand.New(mathrand.NewPCG(5, 5)), time.Now().Add(-time.Hour)
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	task, sandbox, run, key := ids.Task.New(), ids.Sandbox.New(), ids.Run.New(), ids.Key.New()
	at := func() *timestamppb.Timestamp {
		return timestamppb.New(began.Add(time.Duration(random.IntN(60)) * time.Second).Truncate(time.Second))
	}
	var events [][]byte
	for range 400 {
		events = append(events, r.event(pick("run.started", "run.refused", "runs.other"), &v1.Event{
			Tenant: pick("", "", "another"), Time: at(), TaskId: pick("", task), SandboxId: pick("", sandbox), RunId: pick("", run), KeyId: pick("", key),
		}))
	}
	r.send(bus.SourceAPI, events...)
	all := r.list(nil, 1000)
	for range 100 {
		f := &v1.ListEntriesRequest{
			TaskId: pick("", task), SandboxId: pick("", sandbox), RunId: pick("", run), KeyId: pick("", key),
			Type: pick("", "run.*", "run.started"), NewestFirst: random.IntN(2) == 0,
		}
		f.Types, f.ExceptTypes = strings.Fields(pick("", "", "runs.*", "run.refused runs.other")), strings.Fields(pick("", "", "run.*", "run.refused"))
		wanted := strings.Fields(f.Type + " " + strings.Join(f.Types, " "))
		if random.IntN(3) == 0 {
			f.Since, f.Until = at(), at()
		}
		want := slices.DeleteFunc(slices.Clone(all), func(e *v1.Entry) bool {
			isOf := func(kind string) bool { return strings.HasPrefix(e.Type, strings.TrimSuffix(kind, "*")) }
			differs := func(wanted, got string) bool { return wanted != "" && wanted != got }
			return differs(f.TaskId, e.TaskId) || differs(f.SandboxId, e.SandboxId) || differs(f.RunId, e.RunId) || differs(f.KeyId, e.KeyId) ||
				len(wanted) > 0 && !slices.ContainsFunc(wanted, isOf) || slices.ContainsFunc(f.ExceptTypes, isOf) ||
				f.Since != nil && (e.Time.Seconds < f.Since.Seconds || e.Time.Seconds >= f.Until.Seconds)
		})
		if f.NewestFirst {
			slices.Reverse(want)
		}
		if got := r.list(f, 1+random.Int32N(40)); !slices.EqualFunc(got, want, func(a, b *v1.Entry) bool { return a.Id == b.Id }) {
			r.t.Fatalf("%v found %d entries, want %d", f, len(got), len(want))
		}
	}

	sent := make(chan struct{})
	time.AfterFunc(100*time.Millisecond, func() {
		defer close(sent)
		r.send(bus.SourceAPI, r.event("key.created", &v1.Event{}))
		r.send(bus.SourceAPI, r.event("task.stopped", &v1.Event{TaskId: task}))
	})
	page, err := r.ListEntries(r.t.Context(), &ledgerv1.ListEntriesRequest{
		Tenant: r.tenant, Filter: &v1.ListEntriesRequest{TaskId: task}, From: new(int64(len(all))), Count: 10, Wait: durationpb.New(maxWait),
	})
	if <-sent; err != nil || len(page.Items) != 1 || page.Items[0].Type != "task.stopped" || page.Next != int64(len(all))+2 {
		r.t.Errorf("following gave %v, %v", page, err)
	}
}

func (r rig) fill(count int) {
	events := make([][]byte, count)
	for i := range events {
		events[i] = r.event("key.created", &v1.Event{Details: map[string]string{"role": "admin"}})
	}
	r.send(bus.SourceAPI, events...)
}

func smallPieces(r rig) {
	for range 200 {
		r.send(bus.SourceAPI, r.event("key.created", &v1.Event{Details: map[string]string{"name": strings.Repeat("n", 4000)}}))
	}
	stream, err := r.ExportAudit(r.t.Context(), &ledgerv1.ExportAuditRequest{Tenant: r.tenant})
	check(r.t, err)
	defer stream.Close()
	largest := 0
	for stream.Receive() {
		largest = max(largest, len(stream.Msg().Data))
	}
	check(r.t, stream.Err())
	equal(r.t, "the largest piece", largest, fmt.Sprint(chunkBytes))
	_, err = r.verify("")
	check(r.t, err)
}

// A ledger that was restored from a backup can lack the start of a sandbox that outlived it.
func noReceipt(r rig) {
	run := &v1.Event{TaskId: ids.Task.New(), SandboxId: ids.Sandbox.New(), RunId: ids.Run.New()}
	r.send(bus.SourceAPI, r.event("run.finished", run))
	_, err := r.GetReceipt(r.t.Context(), &ledgerv1.GetReceiptRequest{Tenant: r.tenant, RunId: run.RunId})
	stack.Refused(r.t, err, connect.CodeFailedPrecondition, "the start of the run's sandbox")
}

// tampering is by the database's owner, whom no privilege stops.
func tampering(r rig) {
	for i, c := range []struct{ statement, found string }{
		{`UPDATE entries SET payload = replace(convert_from(payload, 'UTF8'), 'admin', 'agent')::bytea WHERE number = 5 AND tenant = TENANT`, "entry 5"},
		{`UPDATE entries SET payload = NULL WHERE number = 5 AND tenant = TENANT`, "entry 5"},
		{`DELETE FROM entries WHERE number = 5 AND tenant = TENANT`, "entry 5"},
		{`DELETE FROM entries WHERE number >= 5 AND tenant = TENANT`, "earlier"},
	} {
		r.tenant = fmt.Sprint("tampered-", i)
		r.fill(20)
		earlier := r.checkpoint()
		check(r.t, r.sql(r.ownerURL, c.statement))
		_, err := r.verify(earlier)
		stack.Contains(r.t, fmt.Sprint(err), c.found)
	}
}

func roles(r rig) {
	r.fill(3)
	for _, statement := range []string{
		`UPDATE entries SET payload = NULL`, `DELETE FROM entries`, `TRUNCATE entries`, `DROP TABLE entries`, `ALTER TABLE entries RENAME TO old`,
		`INSERT INTO entries SELECT * FROM entries`, // It would set logged_at.
		`UPDATE logs SET dropped = 3`, `INSERT INTO logs VALUES ('new', 3)`, `INSERT INTO retention VALUES ('1s')`,
		`UPDATE sandboxes SET host_id = 'mine'`, `DELETE FROM set_aside`, `SET ROLE ledger_owner`, `CREATE TABLE shadow ()`,
		`CREATE OR REPLACE FUNCTION drop_old_payloads() RETURNS bigint LANGUAGE sql AS 'SELECT 0'`,
	} {
		if refusal, ok := errors.AsType[*pgconn.PgError](r.sql(r.url, statement)); !ok || refusal.Code != "42501" {
			r.t.Errorf("the ledger's role: %s: %v", statement, refusal)
		}
	}
	check(r.t, r.sql(r.url, `CREATE TEMP TABLE retention AS SELECT interval '0.001s' AS keep; SELECT drop_old_payloads()`))
	equal(r.t, "whether a payload was dropped", r.list(nil, 1)[0].Dropped, "false")

	for _, name := range []string{"api", "gate"} {
		login := r.outside.Database(r.t, name)
		check(r.t, r.sql(login, `SELECT 1`))
		stack.Contains(r.t, fmt.Sprint(r.sql(strings.Replace(login, "/"+name+"?", "/ledger?", 1), `SELECT 1`)), "no pg_hba.conf entry")
		stack.Contains(r.t, fmt.Sprint(r.sql(strings.Replace(r.url, "/ledger?", "/"+name+"?", 1), `SELECT 1`)), "no pg_hba.conf entry")
	}
	// On a server that lets any role connect, they still have no privilege.
	check(r.t, r.sql(r.ownerURL, `DO $$ BEGIN
		ASSERT NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND has_table_privilege('api', oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE'));
		ASSERT NOT has_function_privilege('api', 'drop_old_payloads()', 'EXECUTE');
	END $$`))

	stack.Contains(r.t, fmt.Sprint(Run(r.t.Context(), Config{DatabaseURL: r.ownerURL})), "could change or delete entries")
	stack.Contains(r.t, fmt.Sprint(Run(r.t.Context(), Config{DatabaseURL: r.outside.Database(r.t, "empty")})), "ledger-setup")
	stack.Contains(r.t, fmt.Sprint(Prepare(r.t.Context(), r.ownerURL, "ledger_owner", 0)), "a role of its own")
}

func retention(r rig) {
	r.fill(6000)
	earlier := r.checkpoint()
	check(r.t, r.sql(r.ownerURL, `UPDATE entries SET logged_at = now() - interval '2 hours' WHERE tenant = TENANT AND number < 5500`))
	check(r.t, Prepare(r.t.Context(), r.ownerURL, "ledger", time.Hour))
	check(r.t, r.sql(r.url, `SELECT drop_old_payloads() FROM generate_series(1, 3)`))
	r.fill(1)
	entries := r.list(nil, 1000)
	equal(r.t, "around the border", []any{entries[0].Dropped, entries[5499].Details, entries[5499].Type, entries[5500].Details}, "[true map[] key.created map[role:admin]]")
	_, err := r.verify(earlier)
	check(r.t, err)

	// That export holds the log for a while.
	check(r.t, r.sql(r.ownerURL, `UPDATE entries SET logged_at = now() - interval '2 hours' WHERE tenant = TENANT; SELECT drop_old_payloads()`))
	report, err := r.verify(earlier)
	check(r.t, err)
	equal(r.t, "payloads that are gone", report.WithoutPayload, "5500")
}

func TestTheKeyOutlastsARestart(t *testing.T) {
	path := t.TempDir() + "/new/key"
	first, firstErr := OpenKey(path)
	second, secondErr := OpenKey(path)
	check(t, errors.Join(firstErr, secondErr))
	equal(t, "the key", second.verifier, first.verifier)
	check(t, os.WriteFile(path, []byte("damaged"), 0o600))
	_, err := OpenKey(path)
	stack.Contains(t, fmt.Sprint(err), "restore it")
}
