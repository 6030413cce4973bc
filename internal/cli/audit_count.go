package cli

import (
	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type typeCount = gloveboxv1.TypeCount

var typeCountView = view[*typeCount]{columns: []column[*typeCount]{
	{"Type", (*typeCount).GetType},
	{"Entries", func(c *typeCount) string { return formatNumber(c.GetCount()) }},
	{"First", func(c *typeCount) string { return formatNumber(c.GetFirst()) }},
	{"Last", func(c *typeCount) string { return formatNumber(c.GetLast()) }},
}}

func auditCountCommand() *cobra.Command {
	var taskID string
	cmd := leaf("count", "Count the log's entries by type", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		if err := refuseEmpty(cmd, "task"); err != nil {
			return err
		}
		counts, err := client.CountEntries(cmd.Context(), taskID)
		if err != nil {
			return err
		}
		return typeCountView.printItems(cmd, counts)
	})
	taskFilterFlag(cmd, &taskID)
	return cmd
}
