package serve

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/services/gate"
)

// GateSettings are the gate's flags that `glovebox up` has too.
type GateSettings struct{ timeout time.Duration }

// Flags returns the flags that fill s.
func (s *GateSettings) Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("gate", pflag.ContinueOnError)
	flags.DurationVar(&s.timeout, "approval-timeout", gate.DefaultTimeout, "how long an approval waits for a person, and then its grant for its use")
	return flags
}

// Check names a flag whose value is out of range.
func (s *GateSettings) Check() error {
	if s.timeout < time.Second || s.timeout > 24*time.Hour {
		return errors.New("--approval-timeout must be between 1s and 24h")
	}
	return nil
}

func gateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "gate", Short: "Decide whether risky acts may happen"}
	flags := cmd.Flags()
	var settings GateSettings
	flags.AddFlagSet(settings.Flags())
	listen := flags.String("listen", "", "`ADDR` for the API: unix:PATH, HOST:PORT or fd:N")
	apiName := apiNameFlag(flags)
	databaseURL := newSecret(flags, "database-url", DatabaseURLEnv, "PostgreSQL URL of the gate's own database")
	runAs, groups := runAsFlag(flags), groupsFlag(flags)

	addChecks(cmd, settings.Check, func() error { return checkPrivateListen("--listen", *listen) })
	return busService(cmd, func(ctx context.Context, p process, natsURL string) (err error) {
		config := gate.Config{APIName: *apiName, NATSURL: natsURL, NATSTLS: p.natsTLS, Timeout: settings.timeout}
		if config.DatabaseURL, err = databaseURL.require(); err != nil {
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
		return gate.Run(ctx, config)
	})
}
