package hostagent

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1/hostv1connect"
	"github.com/glovebox-dev/glovebox/internal/ledgerlink"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/hostagent/cordon"
	"github.com/glovebox-dev/glovebox/services/hostagent/dedication"
	"github.com/glovebox-dev/glovebox/services/hostagent/egresslink"
	"github.com/glovebox-dev/glovebox/services/hostagent/lease"
	"github.com/glovebox-dev/glovebox/services/hostagent/pool"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/seed"
	"github.com/glovebox-dev/glovebox/services/hostagent/sandbox"
	"github.com/glovebox-dev/glovebox/services/hostagent/shelf"
	"github.com/glovebox-dev/glovebox/services/hostagent/spool"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// Config is a host agent's settings.
type Config struct {
	Listener net.Listener
	// Address is where the API finds Listener.
	Address string
	// HostID names the host in heartbeats and its cgroups. It must survive a restart, as must RunDir.
	HostID  string
	NATSURL string
	// NATSTLS, if set, has the certificate that is its login to NATS.
	NATSTLS *tls.Config
	// APIName is the name in the certificate of the one client that is served over TLS.
	APIName string
	// DataDir holds scratch disks, snapshots and volumes in transit, and the spool of events for the ledger.
	DataDir string
	// SpoolMiB is how large the spool may grow before the host takes no new work. Default 1024.
	SpoolMiB int
	// RunDir holds what describes live sandboxes. Any user must be able to pass through it.
	RunDir string
	// TemplateCache defaults to [template.DefaultCache].
	TemplateCache string
	// TemplateCacheMiB is the size beyond which fetched templates are evicted. Default 20480.
	TemplateCacheMiB int
	// TemplateSource is the API's peer port. Without it, only built-in templates run.
	TemplateSource hostv1connect.TemplateSourceServiceClient
	// VolumeSource is the same port. Without it, no sandbox here has a volume.
	VolumeSource hostv1connect.VolumeSourceServiceClient
	// Leases is the same port. Without it, the host is never frozen or fenced, and the API goes by its heartbeats.
	Leases      hostv1connect.LeaseServiceClient
	GuestBinary string
	// EgressSocket is the path at which this host's egress listens. Without one, sandboxes have no network.
	EgressSocket string
	// Presets maps a preset's name to its mirror's URL, in place of the machine's own settings.
	Presets map[string]string
	// Isolations must all work. Default: each that passes a trial start.
	Isolations []string
	// Runsc is gVisor's program. Default: the one in PATH if it is new enough, or else Debian's, which is fetched.
	Runsc string
	// Monitor is firecracker or qemu. Default firecracker, or qemu where the processor must be emulated.
	Monitor string
	// AllowEmulation offers microVMs without hardware virtualization.
	AllowEmulation bool
	// OCIRuntime is crun or runc. Default: the first that passes a trial start.
	OCIRuntime string
	// Overcommit is the sum of memory limits that the host admits, as a multiple of its memory. Default 24.
	Overcommit float64
	// PoolMin is how many default sandboxes are always warm: default 4, and negative turns pools off.
	// PoolMax bounds each pool. Default 16.
	PoolMin, PoolMax int
	// OutputRateMiB is as in [sandbox.Config].
	OutputRateMiB int
	// DiskRateMiB is what one disk may move in a second. Default 256.
	DiskRateMiB int
	// Tenancy and DedicatedIdle are as in [dedication.Config].
	Tenancy       string
	DedicatedIdle time.Duration
	// Progress shows the first build of the base template.
	Progress io.Writer
	// Ready is called once the host can run a sandbox.
	Ready func()
}

type agent struct {
	Config
	templates *template.Store
	runtimes  map[string]runtime.Runtime
	table     *sandbox.Table
	egress    *egresslink.Link
	spool     *spool.Spool
	collector *egresslink.Collector
	presets   []*egressv1.Preset
	memoryMiB uint32
	freeMiB   atomic.Uint32
	news      chan struct{}

	lease *lease.Lease
	// handingOver is set once the sandboxes are to be left to the next host agent, and emptied once none is left.
	handingOver atomic.Bool
	emptied     bool

	dedication *dedication.Keeper
	cordon     *cordon.Switch
	fetches    fetches
	// unavailable says, for each other isolation, why it is not offered.
	unavailable map[string]string
	pairs       *egresslink.Pairs
	seeds       *seed.Cache
	shelf       *shelf.Shelf
}

// maxSeeds bounds the started templates that are kept on disk.
const maxSeeds = 16

// handOverPatience is how long a host agent that is replaced waits for the calls under way.
const handOverPatience = 5 * time.Second

var validHostID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Run serves until ctx ends, and then destroys the host's sandboxes. If it
// fails, is killed or is [Replaced] instead, they live on for the next call to adopt.
func Run(ctx context.Context, config Config) error {
	if !validHostID.MatchString(config.HostID) {
		return fmt.Errorf("host id %q must be at most 64 letters, digits, hyphens and underscores", config.HostID)
	}
	if err := Missing(Probe()); err != nil {
		return err
	}
	lock, err := lockFolder(config.RunDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	conn, err := bus.Connect(config.NATSURL, "hostagent", bus.Secure(config.NATSTLS))
	if bus.Away(err) {
		// The sandboxes of an earlier host agent need their deadlines kept meanwhile.
		slog.Warn("starting without NATS, so this host gets no sandbox yet", "error", err)
		conn, err = bus.Connect(config.NATSURL, "hostagent", bus.Secure(config.NATSTLS), nats.RetryOnFailedConnect(true))
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	a := &agent{Config: config, news: make(chan struct{}, 1)}
	defer a.keepLease(ctx)()
	if err := a.prepare(ctx); err != nil {
		return err
	}
	if _, err := conn.Subscribe(bus.RollCall, func(*nats.Msg) { a.changed() }); err != nil {
		return err
	}
	a.monitor(ctx, conn)
	return a.serve(ctx, conn)
}

func lockFolder(folder string) (*os.File, error) {
	if err := os.MkdirAll(folder, 0o711); err != nil {
		return nil, err
	}
	lock, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	// A child that the last host agent had just forked holds the lock until it executes its program.
	for deadline := time.Now().Add(2 * time.Second); unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			_ = lock.Close()
			return nil, fmt.Errorf("another host agent is using %s", folder)
		}
	}
	return lock, nil
}

// prepare builds what is missing, takes over what is left, and proves that a sandbox starts.
func (a *agent) prepare(ctx context.Context) (err error) {
	if a.templates, err = template.Open(cmp.Or(a.TemplateCache, template.DefaultCache)); err != nil {
		return err
	}
	if a.TemplateSource != nil {
		source := apiSource{a.TemplateSource, a.HostID}
		a.templates.Source, a.templates.Host = source, a.HostID
		a.templates.Deleted, a.templates.Forgotten = source.Deleted, func(digest string) { a.seeds.DropEnding(digest) }
	}
	if err := a.templates.EnsureBase(ctx, cmp.Or(a.Progress, io.Discard)); err != nil {
		return err
	}
	if a.memoryMiB, err = meminfoMiB("MemTotal"); err != nil {
		return err
	}
	a.measureMemory()
	trust, err := a.prepareEgress(ctx)
	if err != nil {
		return err
	}
	if a.spool, err = spool.Open(filepath.Join(a.DataDir, "spool"), int64(cmp.Or(a.SpoolMiB, 1024))<<20); err != nil {
		return err
	}
	if err := a.spool.OverflowTo(filepath.Join(a.RunDir, "spool")); err != nil {
		return err
	}
	if err := sandbox.PrepareFolders(a.snapshotDir()); err != nil {
		return err
	}
	if a.shelf, err = shelf.Open(filepath.Join(a.DataDir, "volumes")); err != nil {
		return err
	}
	a.collector = egresslink.NewCollector(a.egress, a.spool)
	a.collector.Lease = a.lease
	if err := a.openDedication(); err != nil {
		return err
	}
	if a.seeds, err = seed.Open(filepath.Join(a.DataDir, "seeds"), maxSeeds); err != nil {
		return err
	}
	if a.pairs, err = egresslink.OpenPairs(); err != nil {
		return err
	}
	left, err := a.openRuntimes(ctx, trust)
	if err != nil {
		return err
	}
	if err := a.awaitLease(ctx, left); err != nil {
		return err
	}
	a.table = a.newTable()
	if a.cordon, err = cordon.Open(filepath.Join(a.DataDir, "cordon.json"), a.table.Cordon); err != nil {
		return err
	}
	var adoptions errgroup.Group
	adoptions.SetLimit(32)
	for rt, instances := range left {
		for _, instance := range instances {
			adoptions.Go(func() error { return a.table.Adopt(rt, instance) })
		}
	}
	if err := adoptions.Wait(); err != nil {
		slog.Error("cannot clean up after the last host agent", "error", err)
	}
	return nil
}

func (a *agent) snapshotDir() string { return filepath.Join(a.DataDir, "snapshots") }

func (a *agent) newTable() *sandbox.Table {
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(0, &allowed)
	var cpus []uint32
	for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, uint32(cpu))
		}
	}
	pools := pool.Config{
		Runtimes: a.runtimes,
		Resolve:  a.fetches.counting(a.templates.Resolve),
		Peek:     a.templates.Peek,
		Min:      cmp.Or(a.PoolMin, 4),
		Max:      cmp.Or(a.PoolMax, max(16, a.PoolMin)),
		Seeds:    a.seeds,
		Starts:   2 * max(len(cpus), 2),
		Room:     func() bool { return a.freeMiB.Load() > 0 },
		Changed:  a.changed,
	}
	if a.PoolMin < 0 {
		pools.Min, pools.Max = 0, 0
	}
	return sandbox.NewTable(sandbox.Config{
		Pools:          pool.New(pools),
		Egress:         a.egress,
		Pair:           a.pairs.Make,
		Spool:          a.spool,
		Lease:          a.lease,
		Dedication:     a.dedication,
		SnapshotDir:    a.snapshotDir(),
		Shelf:          a.shelf,
		FetchVolume:    volumeFetcher(a.VolumeSource, a.HostID),
		LastMetered:    a.lastMetered(),
		NetworkedEnded: a.collector.SandboxEnded,
		CapacityMiB:    uint32(min(float64(a.memoryMiB)*cmp.Or(a.Overcommit, 24), 1<<31)),
		CPUs:           cpus,
		OutputRateMiB:  a.OutputRateMiB,
		Changed:        a.changed,
	})
}

func (a *agent) serve(ctx context.Context, conn *nats.Conn) error {
	mux := http.NewServeMux()
	mux.Handle(hostv1connect.NewHostServiceHandler(handler{a.table, a.cordon, a.spool}, rpc.Options()))
	mux.Handle(gloveboxv1connect.NewFileServiceHandler(fileHandler{a.table}, rpc.Options()))
	mux.Handle(hostv1connect.NewBuiltInServiceHandler(builtInHandler{a.templates}, rpc.Options()))
	mux.Handle(hostv1connect.NewPortServiceHandler(portHandler{a.table}, rpc.Options()))
	mux.Handle(portPattern, portHandler{a.table})
	mux.Handle(gloveboxv1connect.NewMetricServiceHandler(sampleHandler{a.table}, rpc.Options()))
	// Calls and heartbeats outlast ctx, so that the API can record how the sandboxes ended.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	stopReporting := a.report(ctx, ledgerlink.Link{Conn: conn, Source: bus.SourceHost(a.HostID)})
	failed := make(chan error, 1)
	go func() { failed <- rpc.Serve(serving, a.Listener, rpc.OnlyFor(a.APIName, mux)) }()
	warming, stopWarming := context.WithCancel(ctx)
	defer stopWarming()
	var pools, beats sync.WaitGroup
	pools.Go(func() { a.table.Pools.Run(warming) })
	pools.Go(func() { a.templates.Keep(warming, int64(cmp.Or(a.TemplateCacheMiB, 20<<10))<<20) })
	a.publish(conn, func(beat *hostv1.Heartbeat) { beat.Changed = true })
	beats.Go(func() { a.beat(serving, conn) })
	beats.Go(func() { a.lease.Enforce(serving, a.table.Freeze, a.table.Fence) })
	if a.Ready != nil {
		a.Ready()
	}

	select {
	case err := <-failed:
		return errors.Join(fmt.Errorf("serve %s: %w", a.Address, err), stopReporting(false))
	case <-ctx.Done():
	}
	if Replaced(ctx) {
		a.handingOver.Store(true)
		a.publish(conn, func(*hostv1.Heartbeat) {})
		a.table.HandOver(handOverPatience)
		pools.Wait()
		stopServing()
		beats.Wait()
		return stopReporting(false)
	}
	a.table.Close()
	a.emptied = true
	a.publish(conn, func(beat *hostv1.Heartbeat) { beat.Changed = true })
	pools.Wait()
	if err := a.table.AwaitRelease(5 * time.Second); err != nil {
		slog.Warn("some sandboxes will be recorded as lost", "error", err)
	}
	stopServing()
	beats.Wait()
	a.publish(conn, func(beat *hostv1.Heartbeat) { beat.Leaving = true })
	_ = conn.FlushTimeout(time.Second)
	err := stopReporting(true)
	for _, rt := range a.runtimes {
		err = errors.Join(err, rt.Close())
	}
	return err
}
