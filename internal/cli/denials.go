package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

// reportDenials prints what egress refused a run. The sandbox chose the hosts
// and paths, which the reasons and rules repeat, so every part is escaped.
func reportDenials(cmd *cobra.Command, run *glovebox.Run) {
	fixable := 0
	for _, denial := range run.GetDenials() {
		warn(cmd, "denied %s: %s", formatDenied(denial), denial.GetReason())
		if denial.GetRule() != "" {
			fixable++
			fmt.Fprintln(cmd.ErrOrStderr(), "  to allow it, add to egress.allow:", escape(denial.GetRule()))
		}
	}
	if fixable > 1 {
		warn(cmd, "`glovebox policy suggest %s` writes one policy for all that the run tried", run.GetId())
	}
}

// formatDenied gives a request as `GET host:443/path`, and a connection as `host:5432`.
func formatDenied(denial *glovebox.Denial) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s:%d%s", denial.GetMethod(), denial.GetHost(), denial.GetPort(), denial.GetPath()))
}
