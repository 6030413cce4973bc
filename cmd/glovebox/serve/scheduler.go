package serve

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/services/scheduler"
)

// SchedulerSettings are the scheduler's flags that `glovebox up` has too.
type SchedulerSettings struct {
	maxQueue int
	maxWait  time.Duration
}

// Flags returns the flags that fill s.
func (s *SchedulerSettings) Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("scheduler", pflag.ContinueOnError)
	flags.IntVar(&s.maxQueue, "max-queue", 0, "requests of one tenant that may wait for room on a host (default 256)")
	flags.DurationVar(&s.maxWait, "max-wait", 0, "how long a request may wait for room on a host (default 30s)")
	return flags
}

// Check names a flag whose value is out of range.
func (s *SchedulerSettings) Check() error {
	if s.maxQueue < 0 || s.maxWait < 0 {
		return errors.New("--max-queue and --max-wait must be positive")
	}
	return nil
}

func schedulerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "scheduler", Short: "Place sandboxes on hosts"}
	flags := cmd.Flags()
	var settings SchedulerSettings
	flags.AddFlagSet(settings.Flags())
	listen := flags.String("listen", "", "`ADDR` for the API: unix:PATH, HOST:PORT or fd:N")
	apiName := apiNameFlag(flags)
	runAs := runAsFlag(flags)

	addChecks(cmd, settings.Check, func() error { return checkPrivateListen("--listen", *listen) })
	return busService(cmd, func(ctx context.Context, p process, natsURL string) error {
		listener, err := listenPeer(*listen, p.peerTLS)
		if err != nil {
			return err
		}
		defer listener.Close()
		if err := dropPrivileges(*runAs); err != nil {
			return err
		}
		return scheduler.Run(ctx, scheduler.Config{
			Listener: listener,
			APIName:  *apiName,
			NATSURL:  natsURL,
			NATSTLS:  p.natsTLS,
			MaxQueue: settings.maxQueue,
			MaxWait:  settings.maxWait,
			Ready:    p.ready(peerAddress(listener)),
		})
	})
}
