package compute

import (
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

func TestReconcile(t *testing.T) {
	asked := time.Now()
	fresh, old := asked.Add(-startGrace), asked.Add(-startGrace-1)
	type (
		status = hostv1.SandboxStatus
		row    = db.AllLiveSandboxesRow
		run    = db.AllUnfinishedRunsRow
	)
	up, one := &hostv1.Started{}, []string{"run"}
	running := &row{Sandbox: db.Sandbox{Started: true, CreatedAt: old, ExpiresAt: asked}}
	until := func(later time.Duration) *hostv1.Started {
		return &hostv1.Started{ExpiresAt: timestamppb.New(asked.Add(later))}
	}
	single := &row{Sandbox: db.Sandbox{Started: true, SingleRun: true, CreatedAt: old}}
	doomed := &row{Sandbox: running.Sandbox, Doomed: true}
	in := func(phase string) *row { return &row{Sandbox: db.Sandbox{Started: true, Phase: phase}} }

	for name, c := range map[string]struct {
		silent, gone bool
		status       *status
		row          *row
		run          *run
		want         []choreKind
	}{
		"all agree":                  {status: &status{Started: up, RunningRuns: one}, row: running, run: &run{CreatedAt: old}},
		"a start is on its way":      {row: &row{Sandbox: db.Sandbox{CreatedAt: fresh}}, run: &run{CreatedAt: fresh}},
		"a start is slow":            {status: &status{}, row: &row{Sandbox: db.Sandbox{CreatedAt: old}}},
		"a start was not recorded":   {status: &status{Started: up}, row: &row{}, want: []choreKind{recordStarted}},
		"a sandbox expired":          {status: &status{Started: up, Ending: "expired"}, row: running, want: []choreKind{recordEnded}},
		"it expired with outputs":    {status: &status{Started: up, Closing: true}, row: running, want: []choreKind{closeExpired}},
		"a stop beats its outputs":   {status: &status{Started: up, Closing: true}, row: doomed, want: []choreKind{killDoomed}},
		"a deadline moved":           {status: &status{Started: until(time.Second)}, row: running, want: []choreKind{recordExtended}},
		"a deadline was rounded":     {status: &status{Started: until(time.Microsecond)}, row: running},
		"a sandbox is missing":       {row: running, want: []choreKind{buryMissing}},
		"a task stopped":             {status: &status{Started: up}, row: doomed, want: []choreKind{killDoomed}},
		"a result waits":             {status: &status{Started: up, EndedRuns: one}, row: running, run: &run{CreatedAt: fresh}, want: []choreKind{finalizeRun}},
		"a run is missing":           {status: &status{Started: up}, row: running, run: &run{CreatedAt: old}, want: []choreKind{finalizeRun}},
		"a single run ended":         {status: &status{Started: up, Ending: "finished", EndedRuns: one}, row: single, run: &run{}, want: []choreKind{finalizeRun}},
		"a single run is missing":    {row: single, run: &run{CreatedAt: old}, want: []choreKind{finalizeRun}},
		"silence proves nothing":     {silent: true, row: doomed, run: &run{CreatedAt: old}},
		"the host is gone":           {silent: true, gone: true, row: running, run: &run{}, want: []choreKind{loseRun, loseSandbox}},
		"gone with a single run":     {silent: true, gone: true, row: single, run: &run{}, want: []choreKind{loseRun}},
		"a leaving host's results":   {gone: true, status: &status{Ending: "killed", EndedRuns: one}, row: running, run: &run{}, want: []choreKind{finalizeRun, recordEnded}},
		"an orphan":                  {status: &status{Started: up, RunningRuns: one}, want: []choreKind{releaseSandbox}},
		"a recorded result":          {status: &status{Started: up, EndedRuns: one}, row: running, want: []choreKind{releaseRun}},
		"a lost run goes on":         {status: &status{Started: up, RunningRuns: one}, row: running, want: []choreKind{releaseRun}},
		"a resume's runs are here":   {status: &status{Started: up, RunningRuns: one}, row: in(phaseResuming)},
		"a pause took the runs":      {status: &status{Started: up, EndedRuns: one}, row: in(phasePausing)},
		"a run outlasts its sandbox": {status: &status{Ending: "killed", EndedRuns: one}, run: &run{}, want: []choreKind{finalizeRun}},
	} {
		host := hostRecords{askedAt: asked}
		if !c.silent {
			host.inventory = &hostv1.InventoryResponse{}
		}
		if c.status != nil {
			c.status.Id = "sandbox"
			host.inventory.Sandboxes = []*status{c.status}
		}
		if c.row != nil {
			c.row.Sandbox.ID = "sandbox"
			host.sandboxes = []row{*c.row}
		}
		if c.run != nil {
			c.run.ID, c.run.SandboxID = "run", "sandbox"
			host.runs = []run{*c.run}
		}
		var got []choreKind
		for _, todo := range reconcile(host, func(time.Time) bool { return c.gone }) {
			got = append(got, todo.kind)
			if forRun := slices.Contains([]choreKind{finalizeRun, loseRun, releaseRun}, todo.kind); todo.sandboxID != "sandbox" || forRun != (todo.runID == "run") {
				t.Errorf("%s: the chore %+v names the wrong object", name, todo)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
