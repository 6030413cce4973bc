// Package cli is the client side of the glovebox command. It reaches Glovebox only through the Go SDK.
package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// Main runs the command line and returns its exit code. The commands in extra join the client's own.
func Main(version string, extra ...*cobra.Command) int {
	root := &cobra.Command{Use: "glovebox", Short: "Run code in sandboxes", Version: version, SilenceUsage: true, SilenceErrors: true}
	root.PersistentFlags().Bool("json", false, "print the API's reply as JSON")
	root.AddCommand(extra...)
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "glovebox:", err)
		return 1
	}
	return 0
}
