package cli

import (
	"strconv"
	"time"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

var sampleView = view[*glovebox.Sample]{columns: []column[*glovebox.Sample]{
	{"Time", func(s *glovebox.Sample) string { return formatTime(s.GetTime()) }},
	{"CPUs", func(s *glovebox.Sample) string { return strconv.FormatFloat(s.GetCpus(), 'f', 2, 64) }},
	{"Memory", func(s *glovebox.Sample) string { return formatBytes(s.GetMemoryBytes()) }},
	{"Disk", func(s *glovebox.Sample) string {
		return formatBytes(s.GetDiskBytes()) + " of " + formatBytes(s.GetDiskLimitBytes())
	}},
}}

func metricsCommand() *cobra.Command {
	return leaf("metrics", "List a sandbox's recent use of CPU, memory and disk", []operand{sandboxID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		samples, err := client.Sandbox(args[0]).Samples(cmd.Context(), time.Time{})
		if err != nil {
			return err
		}
		return sampleView.printItems(cmd, samples)
	})
}
