package cli

import "github.com/spf13/cobra"

func portCommand() *cobra.Command { return group("port", "") }

func portsCommand() *cobra.Command { return group("ports", "") }
