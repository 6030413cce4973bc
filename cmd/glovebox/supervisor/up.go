package supervisor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/configfile"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/doctor"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
)

type options struct {
	data, listen, toolsListen string
	previewListen             *string
	detach                    bool

	api       serve.APISettings
	scheduler serve.SchedulerSettings
	host      serve.HostSettings
	gate      serve.GateSettings
	billing   serve.BillingSettings
	retention serve.Retention
	outbound  serve.OutboundSettings
	tools     serve.ToolsSettings

	telemetry      serve.TelemetrySettings
	telemetryFlags *pflag.FlagSet

	apiFlags, schedulerFlags, hostFlags, gateFlags, billingFlags, outboundFlags, toolsFlags *pflag.FlagSet
}

// Up returns `glovebox up`.
func Up() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run all of Glovebox on this machine",
		Long: `Run all of Glovebox on this machine, as root, until SIGTERM, Ctrl-C or 'glovebox down'.

Once a sandbox can run, DIR/admin.env holds the URLs and the operator's key. The
first start on a machine builds the base template, which takes a few minutes.`,
		Args:    cobra.NoArgs,
		PreRunE: serve.AsRoot(o.check),
		RunE:    func(cmd *cobra.Command, _ []string) error { return up(cmd, &o) },
	}
	flags := cmd.Flags()
	dataFlag(flags, &o.data)
	flags.StringVar(&o.listen, "listen", serve.DefaultListen, "the API's `ADDR`; port 0 picks a free one")
	flags.StringVar(&o.toolsListen, "tools-listen", "",
		"the tool layer's `ADDR`; port 0 picks a free one (default "+serve.DefaultToolsListen+", or with --listen a free port that restarts keep)")
	o.previewListen = serve.PreviewListenFlag(flags)
	flags.BoolVar(&o.detach, "detach", false, "go on in the background once ready, and log to DIR/"+logFile)
	o.apiFlags, o.schedulerFlags, o.hostFlags = o.api.Flags(), o.scheduler.Flags(), o.host.Flags()
	flags.AddFlagSet(o.apiFlags)
	flags.AddFlagSet(o.schedulerFlags)
	flags.AddFlagSet(o.hostFlags)
	o.gateFlags, o.outboundFlags = o.gate.Flags(), o.outbound.Flags()
	flags.AddFlagSet(o.gateFlags)
	o.billingFlags = o.billing.Flags()
	flags.AddFlagSet(o.billingFlags)
	o.retention.AddFlag(flags)
	flags.AddFlagSet(o.outboundFlags)
	o.toolsFlags = o.tools.Flags()
	flags.AddFlagSet(o.toolsFlags)
	o.telemetryFlags = o.telemetry.Flags()
	flags.AddFlagSet(o.telemetryFlags)
	configfile.Accept(cmd)
	return cmd
}

func (o *options) check() error {
	return errors.Join(o.api.Check(), o.scheduler.Check(), o.host.Check(), o.gate.Check(), o.billing.Check(), o.retention.Check(), o.outbound.Check(),
		o.tools.CheckBeside(&o.api.Secrets), o.telemetry.Check(),
		serve.CheckListen("--listen", o.listen), serve.CheckListen("--tools-listen", o.toolsListen), serve.CheckListen("--preview-listen", *o.previewListen))
}

func dataFlag(flags *pflag.FlagSet, data *string) {
	flags.StringVar(data, "data", instance.DefaultData(), "the instance's data `DIR`; also $GLOVEBOX_DATA")
}

func up(cmd *cobra.Command, o *options) error {
	notify := serve.Notifier()
	if err := doctor.Require(); err != nil {
		return err
	}
	serve.LogAs("up")
	stopSignals := []os.Signal{syscall.SIGTERM, syscall.SIGINT}
	if !signal.Ignored(syscall.SIGHUP) {
		stopSignals = append(stopSignals, syscall.SIGHUP)
	}
	// Signals stay caught to the end: neither a second Ctrl-C nor a closed log pipe cuts the stop short.
	ctx, release := signal.NotifyContext(cmd.Context(), stopSignals...)
	defer release()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	syscall.Umask(0o022)

	owner := invoker()
	home, err := openDataFolder(o.data, owner)
	if err != nil {
		return err
	}
	announce := func(status instance.Status) {
		notify()
		_ = report(cmd, status, func(w io.Writer) {
			fmt.Fprintf(w, "Glovebox is running at %s. The operator's key is in %s.\n", status.URL, home.AdminEnv())
		})
	}
	if o.detach {
		// The file's settings are among the flags by now, and it may say to detach.
		return detach(ctx, home, owner, changedFlags(cmd.LocalFlags(), "detach", "config"), announce)
	}
	ctx, stop := serve.UntilReplaced(ctx)
	defer stop()
	s := &supervisor{options: o, home: home, owner: owner, requestStop: stop, version: cmd.Root().Version}
	return s.run(ctx, announce)
}

// changedFlags repeats what the user set, for a child's command line.
func changedFlags(flags *pflag.FlagSet, except ...string) (args []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || slices.Contains(except, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if repeated, ok := flag.Value.(pflag.SliceValue); ok {
			values = repeated.GetSlice()
		}
		for _, value := range values {
			args = append(args, "--"+flag.Name+"="+value)
		}
	})
	return args
}
