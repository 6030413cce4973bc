package compute

import (
	"context"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

var (
	runEndings = []string{"exited", "signaled", endingTimeout, "out_of_memory", "blocked_syscall", endingKilled, endingLost}
	runsEnded  = telemetry.NewCounter("runs_total", "Runs whose result this replica has recorded.", "ending", runEndings...)
)

// Monitor exports the count of runs.
func Monitor(ctx context.Context) { telemetry.Export(ctx, runsEnded) }

// countRun takes no host's word for a label.
func countRun(ending string) {
	if !slices.Contains(runEndings, ending) {
		ending = "other"
	}
	runsEnded.WithLabelValues(ending).Inc()
}
