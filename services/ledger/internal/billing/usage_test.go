package billing

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func testUsageAndInvoice(t *testing.T, f *fixture) {
	empty, err := f.GetUsage(t.Context(), &gloveboxv1.GetUsageRequest{Tenant: "acme"})
	stack.Check(t, err)
	equal(t, fmt.Sprint(len(empty.Items), empty.Currency, empty.Items[4].Cost), "5EUR0.000000")

	f.record(
		recorded(on("02-01"), cpu, 7000), recorded(on("03-31"), cpu, 1000), recorded(on("04-09"), cpu, 500), recorded(on("04-10"), cpu, 250),
		recorded(on("04-01"), memory, 1), recorded(on("04-02"), memory, 1), recorded(on("04-03"), memory, 1),
		recorded(on("04-01"), egress, 1), recorded(on("04-01"), egress, 1).of("k2", "t2"),
		recorded(on("04-01"), stored, 3).of("", ""), recorded(on("04-01"), cpu, 9).in("other"),
		recorded(on("05-01").Add(-11*time.Hour).In(time.FixedZone("west", -5*3600)), dedicated, 1),
	)
	const k = "cpu_ms 750 1.000000; memory_mib_ms 3 1.000000; egress_bytes 1 0.000001"
	for req, want := range map[*gloveboxv1.GetUsageRequest]string{
		{}:                                     "cpu_ms 750 1.000000; memory_mib_ms 3 1.000000; egress_bytes 2 0.000001; stored_byte_hours 3 0.300000",
		{KeyId: "k"}:                           k,
		{To: "2030-03-31"}:                     "cpu_ms 1000 1.000000",
		{TaskId: "t", To: "2030-03-31"}:        "cpu_ms 8000 1.000000",
		{From: "2030-04-10"}:                   "cpu_ms 250 0.500000; dedicated_host_ms 1 0.000000",
		{TaskId: "t2", By: "key"}:              "k2 egress_bytes 1 0.000001",
		{KeyId: "k2", By: "task"}:              "t2 egress_bytes 1 0.000001",
		{KeyId: "k2", TaskId: "t"}:             "",
		{Tenant: "third", TaskId: "t"}:         "",
		{Tenant: "other", By: "task"}:          "t cpu_ms 9 0.009000",
		{By: "key", PageSize: 1}:               "stored_byte_hours 3 0.300000",
		{From: "0000-01-01", To: "2030-02-28"}: "cpu_ms 7000 0.000000",
	} {
		if got := f.usage(req); got != want {
			t.Errorf("%v: got %q, want %q", req, got, want)
		}
	}
	for req, want := range map[*gloveboxv1.GetUsageRequest]string{
		{}:                               "tenant",
		{Tenant: "a", KeyId: "\x00"}:     "key_id",
		{Tenant: "a", By: "hour"}:        "key, task or day",
		{Tenant: "a", By: "day", Top: 1}: "key or task",
		{Tenant: "a", By: "task", Top: 1, PageToken: "dGFzazp4"}: "one page",
		{Tenant: "a", From: "2030-02-30"}:                        "no day",
		{Tenant: "a", From: "2030-02-02", To: "2030-02-01"}:      "after",
		{Tenant: "a", By: "key", PageToken: "dGFzazp4"}:          "page_token",
	} {
		_, err := f.GetUsage(t.Context(), req)
		stack.Refused(t, err, connect.CodeInvalidArgument, want)
	}

	f.exec(`INSERT INTO entries (tenant, number, id, time, type, key_id, task_id, sandbox_id, run_id, hashes)
		VALUES ('acme', 41, 'e', now(), '', '', '', '', '', '')`)
	invoice := func(month string) string {
		reply, err := f.GetInvoice(t.Context(), &gloveboxv1.GetInvoiceRequest{Tenant: "acme", Month: month})
		stack.Check(t, err)
		text := fmt.Sprintln(reply.Month, reply.Total, reply.Currency, reply.LogSize)
		for _, l := range reply.Lines {
			text += fmt.Sprintln(l.KeyId, l.Meter, l.PricedFrom, l.Quantity, l.Price, l.Per, l.Amount)
		}
		return text
	}
	equal(t, invoice(""), `2030-04 2.300002 EUR 42
 stored_byte_hours 2030-03-01 3 0.10 1 0.300000
k cpu_ms 2030-03-01 500 1 1000 0.500000
k cpu_ms 2030-04-10 250 2 1000 0.500000
k memory_mib_ms 2030-03-01 3 1 3 1.000000
k egress_bytes 2030-03-01 1 0.000001 2 0.000001
k2 egress_bytes 2030-03-01 1 0.000001 2 0.000001
`)
	equal(t, invoice("2030-02"), "2030-02 0.000000 EUR 42\nk cpu_ms  7000 0 1 0.000000\n")
	_, err = f.GetInvoice(t.Context(), &gloveboxv1.GetInvoiceRequest{Tenant: "acme", Month: "2030-13"})
	stack.Refused(t, err, connect.CodeInvalidArgument, "no month")
}

func testUsagePages(t *testing.T, f *fixture) {
	var facts []Fact
	for i := range 23 {
		for day := i % 3; day < 5; day += 1 + i%2 {
			facts = append(facts, recorded(on("04-01").AddDate(0, 0, day), cpu, int64(1+i)).of(fmt.Sprint("k", i%7), fmt.Sprint("t", i)))
		}
	}
	f.record(append(facts, recorded(on("04-09"), stored, 1).of("", ""))...)
	for by, groups := range map[string]int{"key": 8, "task": 24, "day": 6} {
		var pages []string
		for req := (&gloveboxv1.GetUsageRequest{Tenant: "acme", By: by, PageSize: 2}); len(pages) == 0 || req.PageToken != ""; {
			pages = append(pages, f.usage(req))
			reply, err := f.GetUsage(t.Context(), req)
			stack.Check(t, err)
			req.PageToken = reply.NextPageToken
		}
		equal(t, len(pages), groups/2)
		equal(t, strings.Join(pages, "; "), f.usage(&gloveboxv1.GetUsageRequest{By: by}))
	}
}

func testDaysAddUp(t *testing.T, f *fixture) {
	// Rounded one by one, the three days' memory would cost 0.999999, and their egress 0.000003.
	for _, day := range []string{"04-08", "04-09", "04-11"} {
		f.record(recorded(on(day), memory, 1), recorded(on(day), egress, 1).of("k2", "t2"))
	}
	f.record(recorded(on("04-09"), cpu, 500), recorded(on("04-11"), cpu, 500), recorded(on("03-31"), memory, 1))
	equal(t, f.usage(&gloveboxv1.GetUsageRequest{}), "cpu_ms 1000 1.500000; memory_mib_ms 3 1.000000; egress_bytes 3 0.000002")
	equal(t, f.usage(&gloveboxv1.GetUsageRequest{By: "day"}), strings.Join([]string{
		"2030-04-08 memory_mib_ms 1 0.333333; 2030-04-08 egress_bytes 1 0.000001",
		"2030-04-09 cpu_ms 500 0.500000; 2030-04-09 memory_mib_ms 1 0.333334; 2030-04-09 egress_bytes 1 0.000000",
		"2030-04-11 cpu_ms 500 1.000000; 2030-04-11 memory_mib_ms 1 0.333333; 2030-04-11 egress_bytes 1 0.000001",
	}, "; "))

	const second = "2030-04-09 egress_bytes 1 0.000000; 2030-04-11 egress_bytes 1 0.000001"
	for _, req := range []*gloveboxv1.GetUsageRequest{{KeyId: "k2"}, {TaskId: "t2"}} {
		req.Tenant, req.By, req.PageSize = "acme", "day", 1
		first, err := f.GetUsage(t.Context(), req)
		stack.Check(t, err)
		req.PageSize, req.PageToken = 2, first.NextPageToken
		equal(t, f.usage(req), second)
	}
}

func testCostliest(t *testing.T, f *fixture) {
	f.record(
		recorded(on("04-01"), cpu, 900).of("k1", "a"), recorded(on("03-01"), cpu, 9000).of("k1", "a"),
		recorded(on("04-01"), cpu, 100).of("k1", "b"), recorded(on("04-01"), cpu, 200).of("k1", "c"),
		recorded(on("04-10"), cpu, 500).of("k2", "d"), // at twice the price
		recorded(on("04-02"), cpu, 600).of("k2", "e"), recorded(on("04-03"), memory, 2).of("k2", "e"),
		recorded(on("04-01"), cpu, 9000).of("k2", "f").in("other"),
	)
	const e = "e cpu_ms 600 0.600000; e memory_mib_ms 2 0.666667"
	for req, want := range map[*gloveboxv1.GetUsageRequest]string{
		{By: "task", Top: 1}:                     e,
		{By: "task", Top: 3}:                     e + "; d cpu_ms 500 1.000000; a cpu_ms 900 0.900000",
		{By: "task", Top: 2, KeyId: "k1"}:        "a cpu_ms 900 0.900000; c cpu_ms 200 0.200000",
		{By: "task", Top: 1, From: "2030-03-01"}: "a cpu_ms 9900 9.900000",
		{By: "task", Top: 9, TaskId: "b"}:        "b cpu_ms 100 0.100000",
		{By: "key", Top: 1}:                      "k2 cpu_ms 1100 1.600000; k2 memory_mib_ms 2 0.666667",
	} {
		if got := f.usage(req); got != want {
			t.Errorf("%v: got %q, want %q", req, got, want)
		}
	}
}
