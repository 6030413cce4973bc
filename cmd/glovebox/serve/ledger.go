package serve

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/configfile"
	"github.com/glovebox-dev/glovebox/services/ledger"
)

// Retention is the flag of `glovebox up` and of `glovebox serve ledger-setup`.
type Retention struct{ Keep time.Duration }

// AddFlag adds the flag that fills r.
func (r *Retention) AddFlag(flags *pflag.FlagSet) {
	flags.DurationVar(&r.Keep, "audit-retention", 0, "drop the payloads of audit entries that are older than this; the log still verifies (default: never)")
}

// Check names the flag if its value is out of range.
func (r *Retention) Check() error {
	if r.Keep != 0 && r.Keep < time.Second {
		return errors.New("--audit-retention must be at least 1s, or 0 for never")
	}
	return nil
}

func ledgerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ledger", Short: "Keep the audit log, and sum usage from it"}
	flags := cmd.Flags()
	var billing BillingSettings
	flags.AddFlagSet(billing.Flags())
	listen := flags.String("listen", "", "`ADDR` for the API: unix:PATH, HOST:PORT or fd:N")
	apiName := apiNameFlag(flags)
	data := flags.String("data", "/var/lib/glovebox-ledger", "`DIR` for the key that signs checkpoints; not used with --identity, which holds that")
	databaseURL := newSecret(flags, "database-url", DatabaseURLEnv, "PostgreSQL URL of the ledger's own role")
	runAs, groups := runAsFlag(flags), groupsFlag(flags)

	addChecks(cmd, billing.Check, func() error { return checkPrivateListen("--listen", *listen) })
	return busService(cmd, func(ctx context.Context, p process, natsURL string) (err error) {
		config := ledger.Config{APIName: *apiName, NATSURL: natsURL, NATSTLS: p.natsTLS}
		if config.DatabaseURL, err = databaseURL.require(); err != nil {
			return err
		}
		if config.Billing, err = billing.config(); err != nil {
			return err
		}
		keyFile := filepath.Join(*data, SigningKeyFile)
		// With --identity no key is made, since it would differ from the other replicas'.
		if p.folder != "" {
			keyFile = p.file(SigningKeyFile)
			if _, err := os.Stat(keyFile); err != nil {
				return fmt.Errorf("--identity: %w", err)
			}
		}
		if config.Key, err = ledger.OpenKey(keyFile); err != nil {
			return err
		}
		if config.Listener, err = listenPeer(*listen, p.peerTLS); err != nil {
			return err
		}
		defer config.Listener.Close()
		if err := dropPrivileges(*runAs, *groups...); err != nil {
			return err
		}
		config.Ready = p.ready(peerAddress(config.Listener))
		return ledger.Run(ctx, config)
	})
}

func ledgerSetupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ledger-setup",
		Short: "Migrate the ledger's database as its owner, and give the ledger's role its privileges",
		Args:  cobra.NoArgs,
	}
	flags := cmd.Flags()
	var retention Retention
	retention.AddFlag(flags)
	role := flags.String("role", "ledger", "the `ROLE` that the ledger logs in as")
	databaseURL := newSecret(flags, "database-url", DatabaseURLEnv, "PostgreSQL URL of the database's owner")
	addChecks(cmd, retention.Check)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		url, err := databaseURL.require()
		if err != nil {
			return err
		}
		return ledger.Prepare(cmd.Context(), url, *role, retention.Keep)
	}
	configfile.Accept(cmd)
	return cmd
}
