package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/services/api"
)

// maxRequestLimit keeps a request inside one message between services.
const maxRequestLimit = 256 << 20

// APISettings are the API's flags that `glovebox up` has too.
type APISettings struct {
	certFile, keyFile string
	maxRequestBytes   int
	hostLease         time.Duration
	Secrets           SecretStoreSettings
	artifacts         artifactSettings
	snapshots         snapshotSettings
	volumes           volumeSettings
	previews          previewSettings
	console           consoleSettings
}

// Flags returns the flags that fill s.
func (s *APISettings) Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("api", pflag.ContinueOnError)
	flags.StringVar(&s.certFile, "tls-cert", "", "serve HTTPS with the certificate chain in `FILE`")
	flags.StringVar(&s.keyFile, "tls-key", "", "key `FILE` of --tls-cert")
	flags.IntVar(&s.maxRequestBytes, "max-request-bytes", 0, "largest request, streamed files aside (default 16 MiB)")
	flags.DurationVar(&s.hostLease, "host-lease", api.DefaultHostLease, "how long a host may be out of touch before its sandboxes are lost; they stand still for the last third")
	s.Secrets.addFlags(flags)
	s.artifacts.addFlags(flags)
	s.snapshots.addFlags(flags)
	s.volumes.addFlags(flags)
	s.previews.addFlags(flags)
	s.console.addFlags(flags)
	return flags
}

// Check names a flag whose value is out of range.
func (s *APISettings) Check() error {
	if s.maxRequestBytes < 0 || s.maxRequestBytes > maxRequestLimit {
		return fmt.Errorf("--max-request-bytes must be between 1 and %d", maxRequestLimit)
	}
	if s.hostLease < 2*time.Second || s.hostLease > time.Hour {
		return errors.New("--host-lease must be between 2s and 1h")
	}
	return errors.Join(s.checkTLS(), s.Secrets.check(), s.artifacts.check(), s.snapshots.check(), s.previews.check(), s.console.check())
}

func (s *APISettings) checkTLS() error {
	if (s.certFile == "") != (s.keyFile == "") {
		return errors.New("pass both --tls-cert and --tls-key, or neither")
	}
	return nil
}

// TLS loads the API's certificate. It returns nil if there is none.
func (s *APISettings) TLS() (*tls.Config, error) {
	if s.certFile == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(s.certFile, s.keyFile)
	if err != nil {
		return nil, fmt.Errorf("load --tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{certificate}}, nil
}

func apiCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "api", Short: "Serve the public API"}
	flags := cmd.Flags()
	var settings APISettings
	flags.AddFlagSet(settings.Flags())
	var outbound OutboundSettings
	flags.AddFlagSet(outbound.Flags())
	peerListen := flags.String("peer-listen", "", "`ADDR` for the hosts' egress: unix:PATH, HOST:PORT or fd:N (default: none, so no sandbox has a network)")
	listen := flags.String("listen", DefaultListen, "`ADDR` for clients: HOST:PORT, or fd:N for an inherited socket")
	previewListen := PreviewListenFlag(flags)
	scheduler := flags.StringSlice("scheduler", nil, "`LIST` of the scheduler's replicas, the preferred one first: unix:PATH or HOST:PORT")
	gate := flags.StringSlice("gate", nil, "`LIST` of the gate's replicas, the preferred one first: unix:PATH or HOST:PORT")
	ledger := flags.StringSlice("ledger", nil, "`LIST` of the ledger's replicas, the preferred one first: unix:PATH or HOST:PORT")
	databaseURL := newSecret(flags, "database-url", DatabaseURLEnv, "PostgreSQL URL")
	operatorKey := newSecret(flags, "operator-key", OperatorKeyEnv, "operator's key, from 'glovebox serve new-key'")
	toolTokens := flags.StringArray("tools-token-sha256", nil, "SHA-256 of the tool layer's token, in `HEX`; repeat it to change tokens (default: none, so no tool can be called)")
	var cell cellSettings
	cell.addFlags(flags)
	var tools toolsLink
	tools.addFlags(flags)
	data := flags.String("data", "/var/lib/glovebox-api", "`DIR` for the buckets that --staging and --published do not name")
	runAs, groups := runAsFlag(flags), groupsFlag(flags)

	addChecks(cmd, cell.check, settings.Check, outbound.Check, tools.check, func() error {
		return errors.Join(
			CheckListen("--listen", *listen), CheckListen("--preview-listen", *previewListen), checkPrivateListen("--peer-listen", *peerListen),
			checkDialable("--scheduler", *scheduler...), checkDialable("--gate", *gate...), checkDialable("--ledger", *ledger...),
		)
	})
	return busService(cmd, func(ctx context.Context, p process, natsURL string) (err error) {
		config := api.Config{NATSURL: natsURL, NATSTLS: p.natsTLS, PeerTLS: p.peerTLS, MaxRequestBytes: settings.maxRequestBytes}
		config.SchedulerAddress, config.GateAddress, config.LedgerAddress = strings.Join(*scheduler, ","), strings.Join(*gate, ","), strings.Join(*ledger, ",")
		if err := errors.Join(needPeers("--scheduler", *scheduler, p.peerTLS), needPeers("--gate", *gate, p.peerTLS), needPeers("--ledger", *ledger, p.peerTLS)); err != nil {
			return err
		}
		if config.DatabaseURL, err = databaseURL.require(); err != nil {
			return err
		}
		if p.supply(operatorKey, OperatorKeyFile); settings.Secrets.NeedsKey() {
			p.supply(settings.Secrets.key, SecretKeyFile)
		}
		if config.OperatorKey, err = operatorKey.read(); err != nil {
			return err
		}
		config.VolumeLimits, config.HostLease = settings.volumes.limits(), settings.hostLease
		config.SnapshotLimits, config.ToolTokenHashes = settings.snapshots.limits(), *toolTokens
		if err := errors.Join(settings.Secrets.fill(&config), cell.fill(&config, p)); err != nil {
			return err
		}
		if err := errors.Join(settings.console.fill(&config.Console), tools.fill(&config.Console, p.link != nil)); err != nil {
			return err
		}
		if config.TLS, err = settings.TLS(); err != nil {
			return err
		}
		monitorCertificate(ctx, "public", config.TLS)
		if config.Dialer, err = outbound.dialer(); err != nil {
			return err
		}
		if *peerListen != "" {
			if config.PeerListener, err = listenPeer(*peerListen, p.openToJoins()); err != nil {
				return err
			}
			defer config.PeerListener.Close()
		}
		if config.Listener, err = ListenPublic(*listen); err != nil {
			return err
		}
		defer config.Listener.Close()
		if address, ok := config.Listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() && config.TLS == nil {
			slog.Warn("listening beyond loopback without TLS: keys and data cross the network in the clear; pass --tls-cert and --tls-key", "address", address)
		}
		if err := settings.artifacts.fill(&config, *data, *runAs); err != nil {
			return err
		}
		if config.PreviewListener, err = PreviewPort(*previewListen, *data).Listen(*listen, config.TLS != nil); err != nil {
			return err
		}
		defer config.PreviewListener.Close()
		if config.PreviewSite, err = settings.previews.site(config); err != nil {
			return err
		}
		if err := dropPrivileges(*runAs, *groups...); err != nil {
			return err
		}
		config.Ready = p.ready(config.Listener.Addr().String())
		return api.Run(ctx, config)
	})
}

func newKeyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "new-key",
		Short: "Print a random operator key for `serve api`",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), api.NewKey())
			return err
		},
	}
}
