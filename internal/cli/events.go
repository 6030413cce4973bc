package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

func eventsCommand() *cobra.Command {
	var filter glovebox.EventFilter
	cmd := leaf("events", "Print the tenant's events as they happen", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		return printStream(cmd, client.WatchEvents(cmd.Context(), filter), formatEvent)
	})
	cmd.Flags().StringVar(&filter.After, "after", "", "start after this `CURSOR`; 0 is the earliest event kept (default now)")
	sandboxFilterFlag(cmd, &filter.SandboxID)
	taskFilterFlag(cmd, &filter.TaskID)
	return cmd
}

func formatEvent(event *glovebox.Event) string {
	words := []string{formatTime(event.GetTime()), fmt.Sprintf("%-15s", event.GetType()), event.GetTaskId(), event.GetSandboxId(), event.GetRunId()}
	for _, name := range slices.Sorted(maps.Keys(event.GetDetails())) {
		words = append(words, name+"="+formatCommand([]string{event.GetDetails()[name]}, 0))
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "  ")
}
