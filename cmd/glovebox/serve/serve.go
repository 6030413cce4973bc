package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/rpc"
)

// Command returns `glovebox serve`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve api|scheduler|hostagent|egress|gate|ledger|tools",
		Short: "Run one service against your own PostgreSQL and NATS",
		Long: `Run one service against your own PostgreSQL and NATS.

Services reach each other at unix:PATH, which file permissions guard, or at
HOST:PORT, which needs --peer-cert, --peer-key and --peer-ca. Secrets come from
the environment or from files, never from the command line.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name a service: api, scheduler, hostagent, egress, gate, ledger or tools")
		},
	}
	cmd.AddCommand(apiCommand(), schedulerCommand(), hostAgentCommand(), egressCommand(), gateCommand(), ledgerCommand(), ledgerSetupCommand(), toolsCommand(), newKeyCommand())
	return cmd
}

// process is what every service is given.
type process struct {
	peerTLS *tls.Config
	link    *link // nil without a supervisor
}

// ready returns the function that a service calls once it serves.
func (p process) ready(address string) func() {
	return func() {
		if p.link != nil {
			p.link.send(Report{Ready: true})
			return
		}
		slog.Info("ready", "address", address)
	}
}

// busService is [service] for one that also needs NATS.
func busService(cmd *cobra.Command, run func(ctx context.Context, p process, natsURL string) error) *cobra.Command {
	setting := newSecret(cmd.Flags(), "nats-url", NATSURLEnv, "NATS URL, with this service's login")
	return service(cmd, func(ctx context.Context, p process) error {
		natsURL, err := setting.require()
		if err != nil {
			return err
		}
		return run(ctx, p, natsURL)
	})
}

// service completes cmd with the flags and the life cycle that all services share.
func service(cmd *cobra.Command, run func(context.Context, process) error) *cobra.Command {
	flags := cmd.Flags()
	peerCert := flags.String("peer-cert", "", "certificate `FILE` that this service shows to the others")
	peerKey := flags.String("peer-key", "", "key `FILE` of --peer-cert")
	peerCA := flags.String("peer-ca", "", "authority `FILE` that signs the other services' certificates")
	supervised := flags.Bool(SupervisedFlag, false, "report to `glovebox up`, and end with it")
	flags.Lookup(SupervisedFlag).Hidden = true

	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		LogAs(cmd.Name())
		if os.Getenv("GOGC") == "" {
			paceCollector(100)
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGINT)
		defer stop()
		// A closed terminal or log pipe must not end a service. These signals are
		// caught, since ignored ones would stay ignored inside sandboxes.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)

		var p process
		if *supervised {
			p.link = openLink(stop)
			defer func() { p.link.exitOn(err) }()
		}
		if p.peerTLS, err = rpc.MutualTLS(*peerCert, *peerKey, *peerCA); err != nil {
			return err
		}
		if err = run(ctx, p); ctx.Err() != nil && errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	}
	return cmd
}

// LogAs names this process in each line that it logs to standard error.
func LogAs(name string) {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)).With("service", name))
}
