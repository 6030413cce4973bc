package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/configfile"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/headstart"
	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

// Command returns `glovebox serve`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve api|scheduler|hostagent|egress|gate|ledger|tools|nats",
		Short: "Run one service against your own PostgreSQL and NATS",
		Long: `Run one service against your own PostgreSQL and NATS.

Services reach each other at unix:PATH, which file permissions guard, or at
HOST:PORT, which needs --identity, or --peer-cert, --peer-key and --peer-ca.
Secrets come from the environment or from files, never from the command line.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name a service: api, scheduler, hostagent, egress, gate, ledger, tools or nats")
		},
	}
	cmd.AddCommand(apiCommand(), schedulerCommand(), hostAgentCommand(), egressCommand(), gateCommand(), ledgerCommand(), ledgerSetupCommand(), afterRestoreCommand(), toolsCommand(), natsCommand(), newKeyCommand())
	return cmd
}

// process is what every service is given.
type process struct {
	// folder is that of --identity. The tool layer's has no identity in it.
	folder   string
	identity *identity.Identity
	// natsTLS is nil with a NATS of the operator's own.
	peerTLS, natsTLS *tls.Config
	link             *link // nil without a supervisor
	monitor          *telemetry.Monitor
	notify           func()
}

// ready returns the function that a service calls once it serves.
func (p process) ready(address string) func() {
	return func() {
		p.monitor.Started()
		if p.link != nil {
			p.link.send(Report{Ready: true})
			return
		}
		slog.Info("ready", "address", address)
		p.notify()
	}
}

// busService is [service] for one that also needs NATS.
func busService(cmd *cobra.Command, run func(ctx context.Context, p process, natsURL string) error) *cobra.Command {
	setting := newSecret(cmd.Flags(), "nats-url", NATSURLEnv, "NATS URL, with this service's login")
	members := cmd.Flags().StringSlice("nats", nil, "with --identity, `LIST` of the cell's NATS servers as HOST:PORT, in place of --nats-url-file")
	addChecks(cmd, func() error {
		if folder, _ := cmd.Flags().GetString("identity"); len(*members) > 0 && (folder == "" || setting.given()) {
			return fmt.Errorf("--nats needs --identity, and cannot go with --%s or %s", setting.flag, setting.env)
		}
		return checkHostPorts("--nats", *members)
	})
	return service(cmd, func(ctx context.Context, p process) error {
		if len(*members) == 0 {
			natsURL, err := setting.require()
			if err != nil {
				return fmt.Errorf("%w; or pass --nats with --identity", err)
			}
			return run(ctx, p, natsURL)
		}
		p.natsTLS = rpc.Toward(p.peerTLS, identity.NATS)
		return run(ctx, p, "tls://"+strings.Join(*members, ",tls://"))
	})
}

// service completes cmd with the flags and the life cycle that all services share.
func service(cmd *cobra.Command, run func(context.Context, process) error) *cobra.Command {
	flags := cmd.Flags()
	var login credentials
	login.addFlags(cmd.Name(), flags)
	supervised := flags.Bool(SupervisedFlag, false, "report to `glovebox up`, and end with it")
	flags.Lookup(SupervisedFlag).Hidden = true
	var watched TelemetrySettings
	flags.AddFlagSet(watched.Flags())
	addChecks(cmd, watched.Check, login.check)
	stopDelay := addStopDelay(cmd)

	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		LogAs(cmd.Name())
		if os.Getenv("GOGC") == "" {
			headstart.End()
			paceCollector(100)
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGINT)
		defer stop()
		// A closed terminal or log pipe must not end a service. These signals are
		// caught, since ignored ones would stay ignored inside sandboxes.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)

		p := process{notify: Notifier()}
		if *supervised {
			p.link = openLink(stop)
			defer func() { p.link.exitOn(err) }()
		}
		ctx, p.monitor = telemetry.Watch(ctx, cmd.Name())
		ctx = linger(ctx, *stopDelay, p.monitor.HasStarted)
		stopExporting, err := watched.export(ctx, p.monitor, cmd.Name(), cmd.Root().Version)
		if err != nil {
			return err
		}
		defer stopExporting()
		if err = login.load(cmd.Name(), &p); err != nil {
			return err
		}
		p.monitorPeerCertificate(ctx)
		if p.identity != nil && p.identity.Current().Holder().JoinID == "" {
			go warnOfExpiry(ctx, p.identity)
		}
		if err = run(ctx, p); ctx.Err() != nil && errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	}
	configfile.Accept(cmd)
	return cmd
}

// addChecks adds to cmd's PreRunE, which is all that --check runs.
func addChecks(cmd *cobra.Command, checks ...func() error) {
	earlier := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) (err error) {
		if earlier != nil {
			err = earlier(cmd, args)
		}
		for _, check := range checks {
			err = errors.Join(err, check())
		}
		return err
	}
}

// LogAs names this process in each line that it logs to standard error.
func LogAs(name string) {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)).With("service", name))
}
