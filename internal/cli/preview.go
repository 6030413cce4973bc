package cli

import "github.com/spf13/cobra"

func previewCommand() *cobra.Command { return group("preview", "") }
