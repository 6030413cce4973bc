package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/configfile"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1/hostv1connect"
	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/presets"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/services/hostagent"
	"github.com/glovebox-dev/glovebox/services/hostagent/dedication"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

func machineName() string {
	hostname, _ := os.Hostname()
	hostname, _, _ = strings.Cut(strings.ToLower(hostname), ".")
	return hostname
}

func hostIDFlag(flags *pflag.FlagSet) *string {
	return flags.String("host-id", machineName(), "this host's `NAME`: unique, and the same after a restart")
}

func checkHostID(id string) error {
	if !identity.ValidHostID(id) {
		return fmt.Errorf("--host-id %q: use up to 32 lower-case letters, digits and hyphens", id)
	}
	return nil
}

// checkGivenHostID leaves the machine's name alone, since --identity may take its place.
func checkGivenHostID(flags *pflag.FlagSet, id string) error {
	if !flags.Changed("host-id") {
		return nil
	}
	return checkHostID(id)
}

// HostSettings are the host agent's flags that `glovebox up` has too.
type HostSettings struct {
	cache, oci       string
	overcommit       float64
	poolMin, poolMax int
	spoolMiB         int
	outputRate       int
	diskRate         int
	cacheMiB         uint32
	presets          []string
	tenancy          string
	dedicatedIdle    time.Duration
	isolations       []string
	runsc, monitor   string
	allowEmulation   bool
}

// Flags returns the flags that fill s.
func (s *HostSettings) Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("hostagent", pflag.ContinueOnError)
	flags.StringVar(&s.cache, "cache", DefaultCache(), "`DIR` of built templates, which instances may share; also $GLOVEBOX_CACHE")
	flags.StringSliceVar(&s.isolations, "isolations", strings.FieldsFunc(os.Getenv("GLOVEBOX_ISOLATIONS"), func(r rune) bool { return r == ',' }),
		"`LIST` of the isolations to offer, which must all work (default: each that passes a trial start); also $GLOVEBOX_ISOLATIONS")
	flags.StringVar(&s.runsc, "runsc", os.Getenv("GLOVEBOX_RUNSC"), "gVisor's `PROGRAM` (default: runsc if it is new enough, or else Debian's, which is fetched); also $GLOVEBOX_RUNSC")
	flags.StringVar(&s.monitor, "monitor", "", "what runs microVMs: `firecracker` or qemu (default firecracker, or qemu under emulation)")
	flags.BoolVar(&s.allowEmulation, "allow-emulation", false, "without hardware virtualization, offer microVMs on an emulated processor: slow, and no boundary to rely on")
	flags.Uint32Var(&s.cacheMiB, "cache-mib", 0, "evict tenants' templates that are not in use beyond this many `MIB` (default 20480)")
	flags.StringVar(&s.oci, "oci-runtime", "", "`crun` or runc (default: the first that passes a trial start)")
	flags.Float64Var(&s.overcommit, "overcommit", 0, "admit sandboxes until their memory limits add up to this `RATIO` of the host's memory (default 24)")
	flags.IntVar(&s.poolMin, "pool-min", 0, "warm sandboxes to keep without demand; -1 turns pools off (default 4)")
	flags.IntVar(&s.poolMax, "pool-max", 0, "most warm sandboxes in one pool (default 16)")
	flags.IntVar(&s.spoolMiB, "spool-mib", 0, "take no new work while this many `MIB` of audit events wait on the host for the ledger (default 1024)")
	flags.IntVar(&s.outputRate, "output-rate-mib", 0, "`MIB` of output a second, for each of its CPUs, that a sandbox may send while the host has another (default 8)")
	flags.IntVar(&s.diskRate, "disk-rate-mib", 0, "`MIB` a second that a disk or a volume may move; its operations are limited in proportion (default 256)")
	flags.StringVar(&s.tenancy, "tenancy", fleet.TenancyAny, "whose sandboxes this host takes: `any` (shared, and dedicated for strict ones when empty), drain (also stops taking others until it is empty for one; not the same as 'glovebox host drain'), shared or dedicated")
	flags.DurationVar(&s.dedicatedIdle, "dedicated-idle", dedication.DefaultIdle, "how long a dedicated host stays its tenant's after the last strict sandbox")
	flags.StringArrayVar(&s.presets, "preset", nil, "`NAME=URL` of the mirror for the preset pip, npm, go, apt or git (default: the machine's own settings); repeatable")
	return flags
}

func (s *HostSettings) mirrors() map[string]string {
	mirrors := map[string]string{}
	for _, preset := range s.presets {
		name, url, _ := strings.Cut(preset, "=")
		mirrors[name] = url
	}
	return mirrors
}

// Check names a flag whose value is out of range.
func (s *HostSettings) Check() error {
	for name, url := range s.mirrors() {
		if err := presets.CheckOverride(name, url); err != nil {
			return fmt.Errorf("--preset: %w", err)
		}
	}
	for _, isolation := range s.isolations {
		if !slices.Contains(hostagent.Isolations, isolation) {
			return fmt.Errorf("--isolations: %q is not one of %s", isolation, strings.Join(hostagent.Isolations, ", "))
		}
	}
	switch {
	case s.monitor != "" && s.monitor != "firecracker" && s.monitor != "qemu":
		return errors.New("--monitor must be firecracker or qemu")
	case s.cache == "":
		return errors.New("--cache must name a folder")
	case s.oci != "" && s.oci != "crun" && s.oci != "runc":
		return errors.New("--oci-runtime must be crun or runc")
	case s.overcommit < 0 || math.IsNaN(s.overcommit) || math.IsInf(s.overcommit, 0):
		return errors.New("--overcommit must be a positive number")
	case s.spoolMiB < 0 || s.spoolMiB > 1<<20:
		return errors.New("--spool-mib must be from 1 to 1048576")
	case s.outputRate < 0 || s.outputRate > 1<<20:
		return errors.New("--output-rate-mib must be from 1 to 1048576")
	case s.diskRate < 0 || s.diskRate > 1<<20:
		return errors.New("--disk-rate-mib must be from 1 to 1048576")
	case !slices.Contains(fleet.Tenancies, s.tenancy):
		return errors.New("--tenancy must be any, drain, shared or dedicated")
	case s.dedicatedIdle < time.Second:
		return errors.New("--dedicated-idle must be at least 1s")
	case s.poolMax < 0:
		return errors.New("--pool-max must be positive; --pool-min=-1 turns pools off")
	case s.poolMax > 0 && s.poolMin > s.poolMax:
		return errors.New("--pool-min must not exceed --pool-max")
	}
	return nil
}

// DefaultCache is where templates are kept unless a flag says otherwise.
func DefaultCache() string { return cmp.Or(os.Getenv("GLOVEBOX_CACHE"), template.DefaultCache) }

// GuestBinary returns the program that runs inside every sandbox, which is installed beside this one.
func GuestBinary() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	guest := filepath.Join(filepath.Dir(self), "glovebox-guest")
	if _, err := os.Stat(guest); err != nil {
		return "", fmt.Errorf("glovebox-guest must be beside glovebox, as `make build` and `make install` leave it: %w", err)
	}
	return guest, nil
}

// NeedRoot returns an error unless this process is root.
func NeedRoot(command string) error {
	if os.Geteuid() == 0 {
		return nil
	}
	return fmt.Errorf("`glovebox %s` needs root to give sandboxes their namespaces, cgroups and mounts; nothing was changed. Run: sudo %s",
		command, strings.Join(os.Args, " "))
}

// AsRoot makes the PreRunE of a command that needs root, for all but --check.
func AsRoot(check func() error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if err := NeedRoot(strings.TrimPrefix(cmd.CommandPath(), "glovebox ")); err != nil && !configfile.OnlyChecks(cmd) {
			return err
		}
		return check()
	}
}

func hostAgentCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "hostagent", Short: "Run this machine's sandboxes"}
	flags := cmd.Flags()
	var settings HostSettings
	flags.AddFlagSet(settings.Flags())
	listen := flags.String("listen", "", "`ADDR` for the API: unix:PATH, HOST:PORT or fd:N")
	advertise := flags.String("advertise", "", "`ADDR` that the API dials to get here (default: where it listens)")
	hostID := hostIDFlag(flags)
	egressAddress := flags.String("egress", "", "`unix:PATH` of this machine's egress (default: none, so no sandbox has a network)")
	apiAddress := flags.StringSlice("api", nil, "`LIST` of the API replicas' --peer-listen, for templates, volumes and the lease (default: none, so only built-in templates run)")
	apiName := apiNameFlag(flags)
	data := flags.String("data", "/var/lib/glovebox-host", "`DIR` for scratch disks, and audit events that wait for the ledger")
	runDir := flags.String("run-dir", "", "`DIR` for the sandboxes' sockets and state (default "+instance.RunRoot+"/HOST-ID)")

	cmd.PreRunE = AsRoot(func() error {
		err := errors.Join(settings.Check(), checkGivenHostID(flags, *hostID), checkPrivateListen("--listen", *listen), checkDialable("--api", *apiAddress...))
		if *advertise != "" {
			err = errors.Join(err, checkDialable("--advertise", *advertise))
		}
		if *egressAddress != "" && !strings.HasPrefix(*egressAddress, "unix:") {
			err = errors.Join(err, errors.New("--egress must be unix:PATH"))
		}
		return err
	})
	return busService(cmd, func(ctx context.Context, p process, natsURL string) (err error) {
		if *hostID, err = p.hostID(cmd, *hostID); err != nil {
			return err
		}
		egressSocket := strings.TrimPrefix(*egressAddress, "unix:")
		config := hostagent.Config{
			HostID: *hostID, NATSURL: natsURL, NATSTLS: p.natsTLS, APIName: *apiName, Progress: os.Stderr,
			DataDir: *data, RunDir: cmp.Or(*runDir, filepath.Join(instance.RunRoot, *hostID)), TemplateCache: settings.cache,
			EgressSocket: egressSocket, Presets: settings.mirrors(), Tenancy: settings.tenancy, DedicatedIdle: settings.dedicatedIdle,
			Isolations: settings.isolations, Runsc: settings.runsc, Monitor: settings.monitor, AllowEmulation: settings.allowEmulation,
			OCIRuntime: settings.oci, Overcommit: settings.overcommit, PoolMin: settings.poolMin, PoolMax: settings.poolMax, SpoolMiB: settings.spoolMiB,
			OutputRateMiB: settings.outputRate, DiskRateMiB: settings.diskRate,
		}
		var api *http.Client
		// A host that has joined renews its certificate there.
		if config.TemplateCacheMiB = int(settings.cacheMiB); len(*apiAddress) > 0 || p.identity != nil {
			if err := needPeers("--api", *apiAddress, p.peerTLS); err != nil {
				return err
			}
			api = rpc.AnyReplica(strings.Join(*apiAddress, ","), rpc.Toward(p.peerTLS, identity.API))
			config.TemplateSource = hostv1connect.NewTemplateSourceServiceClient(api, rpc.BaseURL, rpc.Options())
			config.Leases = hostv1connect.NewLeaseServiceClient(api, rpc.BaseURL, rpc.Options())
			config.VolumeSource = hostv1connect.NewVolumeSourceServiceClient(api, rpc.BaseURL, rpc.Options())
		}
		for _, dir := range []*string{&config.DataDir, &config.RunDir, &config.TemplateCache} {
			if *dir, err = filepath.Abs(*dir); err != nil {
				return err
			}
		}
		if config.GuestBinary, err = GuestBinary(); err != nil {
			return err
		}
		// Sandboxes' users must be able to pass through the folders made for them.
		syscall.Umask(0o022)
		if err := os.MkdirAll(config.RunDir, 0o711); err != nil {
			return err
		}
		if config.Listener, err = listenPeer(*listen, p.peerTLS); err != nil {
			return err
		}
		defer config.Listener.Close()
		config.Address = cmp.Or(*advertise, peerAddress(config.Listener))
		if err := needPeers("--advertise", []string{config.Address}, p.peerTLS); err != nil {
			return err
		} else if p.identity != nil && strings.HasPrefix(config.Address, "unix:") {
			return errors.New("with --identity, pass --listen and any --advertise as HOST:PORT; the API calls no Unix socket that a host names")
		}
		config.Ready = p.ready(config.Address)
		ctx, release := UntilReplaced(ctx)
		defer release()
		err = p.renewing(ctx, api, p.file(identity.File), func(ctx context.Context) error { return hostagent.Run(ctx, config) })
		if hostagent.Replaced(ctx) && errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	})
}
