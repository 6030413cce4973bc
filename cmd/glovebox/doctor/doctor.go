// Package doctor says what this machine offers Glovebox, and how to get the
// rest. It only looks: it starts no sandbox and changes nothing.
package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/services/hostagent"
)

// Command returns `glovebox doctor`.
func Command() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Show what this machine offers, and how to get the rest",
		Long:  "Show what this machine offers, and how to get the rest. It fails if `sudo glovebox up` lacks something.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			checks := append(examine(), hostagent.ProbeIsolations(cmd.Context(), serve.DefaultCache())...)
			ready := hostagent.Missing(checks) == nil
			if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
				err = json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{"ok": ready, "items": checks})
			} else {
				err = printTable(cmd.OutOrStdout(), checks)
			}
			if err == nil && !ready {
				err = errors.New("this machine lacks something that `glovebox up` needs")
			}
			return err
		},
	}
}

// Require returns an error for each thing that `glovebox up` needs and this machine lacks.
func Require() error { return hostagent.Missing(examine()) }

func printTable(out io.Writer, checks []check) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, c := range checks {
		verdict := "ok"
		if !c.OK && c.Required {
			verdict = "MISSING"
		} else if !c.OK {
			verdict = "no"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", verdict, c.Name, c.Detail)
		if !c.OK && c.Fix != "" {
			fmt.Fprintf(table, "\t\t%s\n", c.Fix)
		}
	}
	return table.Flush()
}
