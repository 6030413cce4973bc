package serve

import (
	"encoding/json"
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/manifest"
	"github.com/glovebox-dev/glovebox/services/hostagent"
)

// Prepare returns `glovebox prepare`.
func Prepare() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prepare [TEMPLATE...]",
		Short: "Build the base template, runsc and the microVM image ahead of a first start",
		Long:  "Build the base template, runsc and the microVM image ahead of a first start, and each built-in TEMPLATE that is named.",
		Args:  cobra.OnlyValidArgs, ValidArgs: manifest.BuiltIn,
	}
	cache := cmd.Flags().String("cache", DefaultCache(), "`DIR` to build in; also $GLOVEBOX_CACHE")
	refresh := cmd.Flags().Bool("refresh", false, "fetch runsc and the guest kernel anew, to get Debian's updates")
	cmd.RunE = func(cmd *cobra.Command, more []string) error {
		if err := NeedRoot("prepare"); err != nil {
			return err
		}
		ctx, release := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGINT)
		defer release()
		done, err := hostagent.Prepare(ctx, *cache, more, *refresh, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(done)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "base template  %s\nrunsc          %s\nguest kernel   %s\nroot disk      %s\n", done.Base, done.Runsc, done.Kernel, done.Disk)
		return err
	}
	return cmd
}
