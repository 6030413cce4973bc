package cli

import "github.com/spf13/cobra"

func e2bCommand() *cobra.Command { return group("e2b", "") }
