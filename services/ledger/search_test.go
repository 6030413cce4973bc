package ledger

import (
	"fmt"
	"testing"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/audit"
	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func searching(r rig) {
	task := ids.Task.New()
	started := func(commands ...string) {
		for _, command := range commands {
			r.send(bus.SourceAPI, r.event("run.started", &v1.Event{TaskId: task, Details: map[string]string{"command": command}}))
		}
	}
	started(`echo "<B>" > a\b`, "cat ÜBER\x00.txt", "100% done")
	r.fill(maxSearched)
	started("cat last.txt")
	for search, want := range map[string]string{
		`"<b>"`: "[0]", `a\b`: "[0]", "über": "[1]", "%": "[2]", "TXT cat": "[1 2003]", "cat echo": "[]", " run.STARTED  " + task: "[0 1 2 2003]",
		// These are in every payload, but as its syntax.
		"command": "[]", "u003c": "[]", r.tenant: "[]",
	} {
		var numbers []int64
		for _, entry := range r.list(&v1.ListEntriesRequest{Search: search}, 2) {
			numbers = append(numbers, entry.Number)
		}
		equal(r.t, search, numbers, want)
	}
	page, err := r.ListEntries(r.t.Context(), &ledgerv1.ListEntriesRequest{Tenant: r.tenant, Filter: &v1.ListEntriesRequest{Search: "echo", NewestFirst: true}, Count: 10})
	check(r.t, err)
	equal(r.t, "one call's work", fmt.Sprint(len(page.Items), page.Next, page.More), "0 3 true")

	for _, c := range []struct {
		request *ledgerv1.GetEntryCountsRequest
		want    string
	}{
		{&ledgerv1.GetEntryCountsRequest{Tenant: r.tenant}, "[key.created 2000 3 2002 run.started 4 0 2003] 2004"},
		{&ledgerv1.GetEntryCountsRequest{Tenant: r.tenant, TaskId: task, Start: 2}, "[run.started 2 2 2003] 2004"},
		{&ledgerv1.GetEntryCountsRequest{Tenant: "another", TaskId: task, Start: 5000}, "[] 5000"},
	} {
		counts, err := r.GetEntryCounts(r.t.Context(), c.request)
		check(r.t, err)
		var got []any
		for _, some := range counts.Types {
			got = append(got, some.Type, some.Count, some.First, some.Last)
		}
		equal(r.t, "counts", fmt.Sprint(got, counts.Next), c.want)
	}
}

func proving(r rig) {
	r.fill(21)
	check(r.t, r.sql(r.ownerURL, `UPDATE entries SET payload = replace(convert_from(payload, 'UTF8'), 'admin', 'agent')::bytea WHERE number = 5 AND tenant = TENANT;
		UPDATE entries SET payload = NULL WHERE number = 1 AND tenant = TENANT`))
	proofs, err := r.GetProofs(r.t.Context(), &ledgerv1.GetProofsRequest{Tenant: r.tenant, Numbers: []int64{20, 5, 1, 0}})
	check(r.t, err)
	checkpoint, err := audit.OpenCheckpoint(proofs.Checkpoint, r.key.verifier)
	check(r.t, err)
	var included []any
	for _, proven := range proofs.Entries {
		_, err := checkpoint.Includes(proven)
		included = append(included, proven.Number, err == nil)
	}
	equal(r.t, "what is included", included, "[0 true 5 false 20 true]")
	_, err = r.GetProofs(r.t.Context(), &ledgerv1.GetProofsRequest{Tenant: r.tenant, Numbers: []int64{0, 21}})
	stack.Refused(r.t, err, connect.CodeNotFound, "no entry 21")
}

func TestAStretchIsBounded(t *testing.T) {
	for _, c := range []struct {
		from        *int64
		newestFirst bool
		want        string
	}{
		{nil, false, "{0 9 1 10 true}"},
		{new(int64(20)), false, "{20 24 1 25 false}"},
		{new(int64(1 << 62)), false, "{4611686018427387904 24 1 4611686018427387904 false}"},
		{nil, true, "{15 24 -1 14 true}"},
		{new(int64(4)), true, "{0 4 -1 -1 false}"},
	} {
		equal(t, "the stretch", stretchOf(25, c.from, c.newestFirst, 10), c.want)
	}
}
