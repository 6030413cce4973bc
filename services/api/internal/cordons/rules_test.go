package cordons

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

func TestOrders(t *testing.T) {
	cordon, drain := Order{Cordon: true}, Order{Cordon: true, Drain: true}
	deadline := Order{Cordon: true, Drain: true, KillAfter: new(time.Duration(0))}
	var row db.Cordon
	for i, step := range []struct {
		order  Order
		onHost int64
		want   string
	}{
		{Order{}, 0, "0 false false: "},
		{cordon, 0, "1 false false: cordoned"},
		{cordon, 1, "1 false false: "},
		{drain, 1, "1 true false: drain_started"},
		{drain, 1, "1 true false: "},
		{deadline, 1, "1 true true: deadline_changed"},
		{drain, 1, "1 true false: deadline_changed"},
		{deadline, 1, "1 true true: deadline_changed"},
		{cordon, 1, "1 false false: drain_stopped"},
		{Order{}, 1, "2 false false: uncordoned"},
		{deadline, 2, "3 true true: cordoned drain_started"},
		{Order{}, 3, "4 false false: uncordoned"},
		{Order{}, 9, "10 false false: uncordoned"}, // The database is from a backup.
	} {
		var news []*v1.Event
		row, news = step.order.apply(row, &hostv1.Cordon{Revision: step.onHost}, time.Now())
		var kinds []string
		for _, event := range news {
			kinds = append(kinds, strings.TrimPrefix(event.Type, "host."))
		}
		if got := fmt.Sprintf("%d %v %v: %s", row.Revision, isDraining(row), row.Deadline != nil, strings.Join(kinds, " ")); got != step.want {
			t.Fatalf("step %d: revision, draining, deadline and events are %q, want %q", i, got, step.want)
		}
	}
}

func TestADeadlineKillsOnlyWhatCannotBeMoved(t *testing.T) {
	host := &v1.Host{Runtimes: []*v1.Runtime{{Isolation: "process", Preserves: []string{"files"}}, {Isolation: "gvisor", Preserves: []string{"files", "memory"}}}}
	residents := []db.ListResidentsRow{
		{Sandbox: db.Sandbox{ID: "stuck", Isolation: "gvisor", Started: true}, Resting: true},
		{Sandbox: db.Sandbox{ID: "first", Isolation: "gvisor", Started: true, Volumes: []byte(`[{"name":"data"}]`)}},
		{Sandbox: db.Sandbox{ID: "second", Isolation: "gvisor", Started: true}},
		{Sandbox: db.Sandbox{ID: "pausing", Isolation: "gvisor", Started: true, Phase: "pausing"}},
		{Sandbox: db.Sandbox{ID: "arriving", Isolation: "gvisor", Started: true, Phase: "resuming"}},
		{Sandbox: db.Sandbox{ID: "unstarted", Isolation: "process"}},
		{Sandbox: db.Sandbox{ID: "process", Isolation: "process", Started: true}},
		{Sandbox: db.Sandbox{ID: "frozen", Isolation: "process", Started: true, Phase: "paused"}},
		{Sandbox: db.Sandbox{ID: "run", Isolation: "gvisor", Started: true, SingleRun: true}},
		{Sandbox: db.Sandbox{ID: "call", Isolation: "gvisor", Started: true, CallApprovalID: "apr"}},
	}
	ids := func(sandboxes []db.Sandbox) (all []string) {
		for _, sandbox := range sandboxes {
			all = append(all, sandbox.ID)
		}
		return all
	}
	for overdue, want := range map[bool]string{false: "[first] []", true: "[first] [process frozen run call]"} {
		for i := range residents {
			residents[i].Overdue = overdue
		}
		if move, kill := nextSteps(residents, host); fmt.Sprint(ids(move), ids(kill)) != want {
			t.Errorf("overdue %v: moves %v and kills %v, want %s", overdue, ids(move), ids(kill), want)
		}
	}
}
