package api

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	"github.com/glovebox-dev/glovebox/services/api/internal/accounts"
	"github.com/glovebox-dev/glovebox/services/api/internal/approvals"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/budgets"
	"github.com/glovebox-dev/glovebox/services/api/internal/calls"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/inputs"
	"github.com/glovebox-dev/glovebox/services/api/internal/ledger"
	"github.com/glovebox-dev/glovebox/services/api/internal/permits"
	"github.com/glovebox-dev/glovebox/services/api/internal/server"
	"github.com/glovebox-dev/glovebox/services/api/internal/snapshots"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

//go:embed openapi/openapi.yaml
var openAPI []byte

const (
	defaultMaxRequestBytes = 16 << 20
	// largestMaxRequestBytes is what calls to a host can carry.
	largestMaxRequestBytes = 256 << 20
	// drainFor is how long a stop waits for results, and then for their events.
	drainFor = 2 * time.Second
)

// Run serves the API until ctx ends, and then returns nil. Sandboxes and runs go on without it.
func Run(ctx context.Context, config Config) error {
	maxRequestBytes := cmp.Or(config.MaxRequestBytes, defaultMaxRequestBytes)
	if maxRequestBytes < 0 || maxRequestBytes > largestMaxRequestBytes {
		return fmt.Errorf("the request limit must be between 1 byte and %d MiB", largestMaxRequestBytes>>20)
	}
	toolTokens, err := auth.ParseToolTokens(config.ToolTokenHashes)
	if err != nil {
		return err
	}
	st, err := store.Open(ctx, config.DatabaseURL)
	if err != nil {
		return err
	}
	defer st.Close()
	nc, err := bus.Await(ctx, config.NATSURL, "api", bus.Secure(config.NATSTLS))
	if err != nil {
		return err
	}
	defer nc.Close()
	log, err := events.Open(ctx, st, nc)
	if err != nil {
		return err
	}
	keyring, err := auth.NewKeyring(st, nc)
	if err != nil {
		return err
	}
	fleet, err := hosts.Connect(nc, config.SchedulerAddress, config.PeerTLS, cmp.Or(config.HostLease, DefaultHostLease))
	if err != nil {
		return err
	}
	defer fleet.Close()
	leases := hosts.Leases{Store: st, Fleet: fleet}

	secrets, secretLoops, err := openSecrets(ctx, config, st, log)
	if err != nil {
		return err
	}

	claims := idempotency.NewRecords(st)
	rules := &permits.Service{Store: st, Fleet: fleet, Events: log, Secrets: secrets}
	secrets.Changed = rules.RefreshTenant
	files := &inputs.Service{Store: st, Events: log, Claims: claims}
	folder := new(events.Folder)
	gate := approvals.New(st, folder, rules.Parse, config.GateAddress, rpc.Toward(config.PeerTLS, identity.Gate))
	staging, err := openArtifacts(ctx, config, st, log, folder, gate)
	if err != nil {
		return err
	}
	books := ledger.New(st, log, folder, config.LedgerAddress, rpc.Toward(config.PeerTLS, identity.Ledger))
	watch := budgets.NewWatch(st, log, keyring, books)
	saved := snapshots.New(snapshots.Config{Store: st, Events: log, Bucket: staging.Staging, Keys: secrets.Values, Limits: config.SnapshotLimits})
	work := compute.New(st, fleet, log, claims, rules, files, staging, gate, watch, folder, saved)
	if work.Templates, err = openTemplates(ctx, config, st, log, claims, fleet); err != nil {
		return err
	}
	tenants := &accounts.Service{
		Store: st, Keyring: keyring, Events: log, Claims: claims, Approvals: gate, OperatorGroup: config.Console.OperatorGroup,
		KillSandboxes: work.KillTenantSandboxes, Halt: work.Halt, RefreshEgress: rules.RefreshTenant,
	}
	if err := tenants.Bootstrap(ctx, config.OperatorKey); err != nil {
		return err
	}
	if err := tenants.SettleOperators(ctx); err != nil {
		return fmt.Errorf("check the members who are operators: %w", err)
	}
	hooks := newWebhooks(secrets, nc, claims)
	tools := &calls.Service{Store: st, Keyring: keyring, Events: log, Fleet: fleet, Compute: work, Permits: rules, Approvals: gate, Artifacts: staging, Budgets: watch}
	more := &parts{
		config: config, store: st, nc: nc, keyring: keyring, events: log, folder: folder, fleet: fleet, claims: claims,
		secrets: secrets, artifacts: staging, compute: work,
	}
	if err := more.addPorts(); err != nil {
		return err
	}
	more.addVolumes(ctx)
	more.addInterpreter()
	if err := more.addJoins(ctx); err != nil {
		return err
	}
	more.addCordons()
	more.monitor(ctx)
	more.addErasure(gate, toolTokens)
	withConsole, err := more.addConsole(tenants)
	if err != nil {
		return err
	}
	routes, err := server.Routes(server.Config{
		Keyring: keyring, Accounts: tenants, Compute: work, Events: log, Folder: folder, Secrets: secrets, Permits: rules, Inputs: files,
		Templates: work.Templates, Calls: tools, Sessions: more.sessions, ToolTokens: toolTokens, More: more.routes, Ready: telemetry.Readiness(ctx),
		Artifacts: staging, Snapshots: saved, Webhooks: hooks, Approvals: gate, Ledger: books, Healthy: more.healthy, OpenAPI: openAPI, MaxRequestBytes: maxRequestBytes,
	})
	if err != nil {
		return err
	}
	routes = more.addE2B(routes, withConsole(routes))

	stopLoops := startLoops(ctx, append(slices.Concat(secretLoops, more.loops),
		keyring.Run, leases.Run, fleet.Probe, log.Relay, hooks.Run, work.Sweep, work.StartApproved, work.Purge, staging.PublishApproved, staging.Purge, books.MeterStorage,
		work.Templates.Purge, work.TendPaused, saved.Purge, tools.Sweep, tools.Purge,
		func(ctx context.Context) { watch.Run(ctx, work.Halt) },
	)...)
	// It outlasts the port, whose last calls it counts.
	defer startLoops(context.Background(), func(ctx context.Context) {
		folder.Run(ctx, func(ctx context.Context, counted [][]byte) error {
			defer log.Nudge()
			return st.InsertEvents(ctx, counted)
		})
	})()
	peersFailed, stopPeers := servePeers(config.PeerListener, server.AdmitHosts(more.joins, server.PeerRoutes(rules, work, gate, leases)))
	defer stopPeers()
	port := publicport.Start(server.Name, config.Listener, config.TLS, routes)
	previewsFailed, stopPreviews := more.servePreviews()
	if config.Ready != nil {
		config.Ready()
	}
	select {
	case <-ctx.Done():
	case failure := <-port.Failed():
		err = fmt.Errorf("serve the API: %w", failure)
	case failure := <-previewsFailed:
		err = fmt.Errorf("serve previews: %w", failure)
	case failure := <-peersFailed:
		err = fmt.Errorf("serve the hosts' egress: %w", failure)
	}
	var stopping sync.WaitGroup
	defer stopping.Wait()
	stopping.Go(stopPreviews)
	port.Stop(func() {
		stopLoops()
		drain(work, log)
	})
	return err
}

// servePeers serves on listener, if there is one, until stop is called. It outlasts
// the public port, whose last calls may wait for egress to read a permit.
func servePeers(listener net.Listener, routes http.Handler) (failed <-chan error, stop func()) {
	if listener == nil {
		return nil, func() {}
	}
	ended := make(chan error, 1)
	return ended, startLoops(context.Background(), func(ctx context.Context) { ended <- rpc.Serve(ctx, listener, routes) })
}

// startLoops runs each loop until ctx ends or stop is called. stop waits for them.
func startLoops(ctx context.Context, loops ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// drain records the last results and publishes the last events.
func drain(work *compute.Service, log *events.Log) {
	results, cancel := context.WithTimeout(context.Background(), drainFor)
	defer cancel()
	work.Stop(results)
	publishing, cancel := context.WithTimeout(context.Background(), drainFor)
	defer cancel()
	if err := log.Flush(publishing); err != nil {
		slog.Warn("events stay in the outbox until the next start", "error", err)
	}
}
