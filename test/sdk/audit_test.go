package sdk

import (
	"bytes"
	"context"
	"iter"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/audit"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestFollowingTheLogOutlivesAKilledAPIAndLedger(t *testing.T) {
	t.Parallel()
	s := stack.Start(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	createTask := func() string {
		task, err := s.Client.CreateTask(ctx, &gloveboxv1.CreateTaskRequest{})
		must(t, err)
		return task.GetId()
	}
	createTask()
	filter := glovebox.EntryFilter{Type: "task.created", Since: time.Now()}
	next, stop := iter.Pull2(s.Client.FollowEntries(ctx, 0, filter))
	defer stop()
	for _, victim := range []string{"api", "ledger", ""} {
		want := createTask()
		entry, err, _ := next()
		must(t, err)
		if entry.GetTaskId() != want {
			t.Fatalf("got %v, want the entry of %s", entry, want)
		}
		if victim != "" {
			s.Kill(t, victim)
		}
	}
	if listed := stack.All(t, s.Client.ListEntries(ctx, filter)); len(listed) != 3 {
		t.Errorf("listed %v", listed)
	}
}

func TestALostReplyDoesNotSpoilAnExport(t *testing.T) {
	n := &network{lossy: true}
	client := through(t, n)
	key, err := client.GetAuditKey(t.Context())
	must(t, err)
	var export bytes.Buffer
	must(t, client.ExportAudit(t.Context(), "", &export))
	n.expect(t, "ExportAudit", 2)
	_, err = audit.Verify(&export, key.GetKey(), "")
	must(t, err)
	stack.Refused(t, client.ExportAudit(t.Context(), "xml", &export), connect.CodeInvalidArgument, "format")
}

func TestUsageAndInvoicesAreRetriedAndRefusedLikeOtherCalls(t *testing.T) {
	n := &network{lossy: true}
	client := through(t, n)
	csv, err := client.GetInvoiceCSV(t.Context(), "", "")
	must(t, err)
	stack.Contains(t, string(csv), "tenant,month,")
	n.expect(t, "invoice.csv", 2)
	_, err = client.GetInvoiceCSV(t.Context(), "", "March")
	stack.Refused(t, err, connect.CodeInvalidArgument, "month")

	if items := stack.All(t, client.ListUsage(t.Context(), glovebox.UsageFilter{By: "task"})); len(items) != 0 {
		t.Errorf("a new tenant has used %v", items)
	}
	n.expect(t, "GetUsage", 2)
}
