package serve

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/services/api"
	"github.com/glovebox-dev/glovebox/services/gate"
	"github.com/glovebox-dev/glovebox/services/ledger"
)

func afterRestoreCommand() *cobra.Command {
	steps := map[string]func(ctx context.Context, databaseURL string) error{"api": api.Restored, "gate": gate.Restored, "ledger": ledger.Restored}
	cmd := &cobra.Command{
		Use:   "after-restore api|gate|ledger",
		Short: "Make a service's restored database safe to start on",
		Long: `Make a service's restored database safe to start on. Run it for each that was restored, before any service starts.

  api     ends live sandboxes and runs as lost, and denies those that wait
  gate    voids every grant and open approval
  ledger  keeps usage that Stripe may have been sent from being sent again`,
		ValidArgs: []string{"api", "gate", "ledger"},
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || steps[args[0]] == nil {
				return errors.New("name one service: api, gate or ledger")
			}
			return nil
		},
	}
	databaseURL := newSecret(cmd.Flags(), "database-url", DatabaseURLEnv, "PostgreSQL URL of the database's owner")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		url, err := databaseURL.require()
		if err != nil {
			return err
		}
		return steps[args[0]](cmd.Context(), url)
	}
	return cmd
}
