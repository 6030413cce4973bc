package cli

import "github.com/spf13/cobra"

func metricsCommand() *cobra.Command { return group("metrics", "") }
