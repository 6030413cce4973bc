package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/broker"
	"github.com/glovebox-dev/glovebox/services/ledger"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/internal/postgres"
	"github.com/glovebox-dev/glovebox/services/api"
)

// The user and group ids of the services that need no privilege. They lie
// above the ranges that distributions hand out, and below the sandboxes'.
const (
	apiID       = 0x70000001
	schedulerID = 0x70000002
	egressID    = 0x70000003
	gateID      = 0x70000004
	ledgerID    = 0x70000005
	toolsID     = 0x70000006
	// databaseGroup holds those that may reach PostgreSQL's socket.
	databaseGroup = 0x70000100
)

const (
	servicePatience = 5 * time.Second
	// hostPatience lets a full host destroy its sandboxes.
	hostPatience = 50 * time.Second
)

// startPostgres returns the URL of each service's own database.
func (s *supervisor) startPostgres(ctx context.Context) (databases map[string]string, err error) {
	config := postgres.Config{DataDir: s.home.DataPath("postgres"), SocketDir: s.home.RunPath(databaseFolder), Log: &postgresLog{}}
	err = s.supervise(ctx, &keeper{name: "postgres", start: func(ctx context.Context) (running, error) {
		cluster, err := postgres.Start(ctx, config)
		if err != nil {
			return nil, err
		}
		// Only the first start sets the passwords, so a service's URL outlasts a restart.
		if databases == nil {
			if databases, err = s.makeDatabases(ctx, cluster); err != nil {
				return nil, errors.Join(err, cluster.Stop())
			}
		}
		return cluster, nil
	}})
	return databases, err
}

func (s *supervisor) makeDatabases(ctx context.Context, cluster *postgres.Cluster) (map[string]string, error) {
	apiURL, apiErr := cluster.Database(ctx, "api")
	gateURL, gateErr := cluster.Database(ctx, "gate")
	toolsURL, toolsErr := cluster.Database(ctx, "tools")
	// The owner's login goes to no service.
	ledgerURL, ownerURL, ledgerErr := cluster.GuardedDatabase(ctx, "ledger")
	if err := errors.Join(apiErr, gateErr, toolsErr, ledgerErr); err != nil {
		return nil, err
	}
	return map[string]string{"api": apiURL, "gate": gateURL, "tools": toolsURL, "ledger": ledgerURL}, ledger.Prepare(ctx, ownerURL, "ledger", s.retention.Keep)
}

// startWithDatabase starts a service that has a database of its own, and serves only the API.
func (s *supervisor) startWithDatabase(ctx context.Context, nats *broker.Private, child service, id int, socket, databaseURL string) (err error) {
	if child.listener, err = s.listenFor(apiID, socket); err != nil {
		return err
	}
	child.patience = servicePatience
	child.args = append(child.args, "--run-as="+strconv.Itoa(id), "--run-in-group="+strconv.Itoa(databaseGroup))
	child.env = append(child.env, serve.NATSURLEnv+"="+nats.URL(child.name), serve.DatabaseURLEnv+"="+databaseURL)
	return s.supervise(ctx, &keeper{name: child.name, start: func(ctx context.Context) (running, error) {
		return s.spawn(ctx, child)
	}})
}

func (s *supervisor) startLedger(ctx context.Context, nats *broker.Private, databaseURL string) error {
	return s.startWithDatabase(ctx, nats, service{
		name: "ledger", args: append(changedFlags(s.billingFlags), "--data="+s.home.DataPath("ledger")),
		env: slices.Concat(runtimeEnv(), inherited("HTTPS_PROXY", "NO_PROXY"), inherited(serve.BillingEnvs...)),
	}, ledgerID, ledgerSocket, databaseURL)
}

func (s *supervisor) startScheduler(ctx context.Context, nats *broker.Private) error {
	listener, err := s.listenFor(apiID, schedulerSocket)
	if err != nil {
		return err
	}
	scheduler := service{
		name: "scheduler", listener: listener, patience: servicePatience,
		args: append(changedFlags(s.schedulerFlags), "--run-as="+strconv.Itoa(schedulerID)),
		env:  append(runtimeEnv(), serve.NATSURLEnv+"="+nats.URL("scheduler")),
	}
	return s.supervise(ctx, &keeper{name: scheduler.name, start: func(ctx context.Context) (running, error) {
		return s.spawn(ctx, scheduler)
	}})
}

func (s *supervisor) startGate(ctx context.Context, nats *broker.Private, databaseURL string) error {
	return s.startWithDatabase(ctx, nats, service{name: "gate", args: changedFlags(s.gateFlags), env: runtimeEnv()}, gateID, gateSocket, databaseURL)
}

func (s *supervisor) startAPI(ctx context.Context, nats *broker.Private, public, previews, tools *publicPort, databaseURL string) error {
	storeEnv, err := s.secretStoreEnv()
	if err != nil {
		return err
	}
	permits, err := s.listenFor(egressID, permitSocket)
	if err != nil {
		return err
	}
	args := append(changedFlags(s.apiFlags), changedFlags(s.outboundFlags)...)
	args = append(args, "--run-as="+strconv.Itoa(apiID), "--scheduler=unix:"+s.home.RunPath(schedulerSocket), "--peer-listen="+serve.InheritedPeerListener)
	args = append(args, "--data="+s.home.DataPath("artifacts"), s.toolsTokenFlag(), "--preview-listen="+serve.InheritedPreviewListener)
	args = append(args, "--gate=unix:"+s.home.RunPath(gateSocket), "--ledger=unix:"+s.home.RunPath(ledgerSocket), "--run-in-group="+strconv.Itoa(databaseGroup))
	args = append(args, "--tools-url="+tools.localURL, "--tools-public-url="+tools.url)
	spawn := func(ctx context.Context) (running, error) {
		return s.spawn(ctx, service{
			name: "api", listener: public.socket, peerListener: permits, previewListener: previews.socket, patience: servicePatience,
			args: args,
			env: append(slices.Concat(outboundEnv(), storeEnv, inherited(serve.BucketEnvs...), inherited(serve.OIDCSecretEnv)), serve.NATSURLEnv+"="+nats.URL("api"),
				serve.DatabaseURLEnv+"="+databaseURL, serve.OperatorKeyEnv+"="+s.operatorKey()),
		})
	}
	return s.supervise(ctx, &keeper{name: "api", start: func(ctx context.Context) (running, error) {
		process, err := spawn(ctx)
		if !errors.Is(err, api.ErrOperatorKeyRevoked) {
			return process, err
		}
		slog.Info("the operator's key was revoked; making a new one")
		if err := s.renewKey(); err != nil {
			return nil, err
		}
		return spawn(ctx)
	}})
}

func (s *supervisor) startEgress(ctx context.Context) error {
	listener, err := s.listenFor(0, egressSocket)
	if err != nil {
		return err
	}
	egress := service{
		name: "egress", listener: listener, patience: servicePatience, env: outboundEnv(),
		args: append(changedFlags(s.outboundFlags), "--run-as="+strconv.Itoa(egressID), "--host-id="+s.home.HostID,
			"--data="+s.home.DataPath("egress"), "--api=unix:"+s.home.RunPath(permitSocket)),
	}
	return s.supervise(ctx, &keeper{name: egress.name, start: func(ctx context.Context) (running, error) {
		return s.spawn(ctx, egress)
	}})
}

func (s *supervisor) startHostAgent(ctx context.Context, nats *broker.Private) error {
	listener, err := s.listenFor(apiID, hostSocket)
	if err != nil {
		return err
	}
	private := slices.Concat([]string{"GLOVEBOX_KEY", serve.DatabaseURLEnv, serve.OperatorKeyEnv, serve.ProxyLoginEnv, serve.ToolsTokenEnv, serve.OIDCSecretEnv},
		serve.SecretStoreEnvs, serve.ToolsStoreEnvs, serve.BucketEnvs, serve.BillingEnvs)
	// It builds templates, and for that needs the machine's PATH and proxy settings.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.Contains(private, strings.SplitN(entry, "=", 2)[0])
	})
	host := service{
		name: "hostagent", listener: listener, patience: hostPatience,
		args: append(changedFlags(s.hostFlags), "--host-id="+s.home.HostID, "--egress=unix:"+s.home.RunPath(egressSocket),
			"--data="+s.home.DataPath("host"), "--run-dir="+s.home.RunPath(hostFolder), "--api=unix:"+s.home.RunPath(permitSocket)),
		env: append(env, serve.NATSURLEnv+"="+nats.URL("hostagent")),
	}
	k := &keeper{name: host.name, cleansUp: true, start: func(ctx context.Context) (running, error) {
		return s.spawn(ctx, host)
	}}
	s.onStop(func() error {
		s.hostLeftovers = s.hostLeftovers && (!k.cleanedUp || s.replaced.Load())
		return nil
	})
	if err := s.supervise(ctx, k); err != nil {
		return err
	}
	s.hostLeftovers = true
	return nil
}

// runtimeEnv is all that an unprivileged service gets of root's environment.
func runtimeEnv() []string {
	return inherited("TZ", "GODEBUG", "GOGC", "GOMAXPROCS", "GOMEMLIMIT", "GOTRACEBACK", "SSL_CERT_FILE", "SSL_CERT_DIR")
}

// outboundEnv is the same for one that calls the hosts that tenants name.
func outboundEnv() []string {
	return append(runtimeEnv(), inherited(serve.ProxyLoginEnv)...)
}

func inherited(names ...string) (env []string) {
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}
