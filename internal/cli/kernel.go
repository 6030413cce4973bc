package cli

import "github.com/spf13/cobra"

func kernelCommand() *cobra.Command { return group("kernel", "") }

func cellCommand() *cobra.Command { return group("cell", "") }
