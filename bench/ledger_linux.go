package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/glovebox-dev/glovebox/internal/audit"
	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1/ledgerv1connect"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/ledgerlink"
	"github.com/glovebox-dev/glovebox/internal/postgres"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/ledger"
)

// batchEvents is the size of a batch, for the ledger and for its peer.
const batchEvents = ledgerlink.MaxEvents

// books is a ledger with a database and a NATS of its own.
type books struct {
	ledgerv1connect.LogServiceClient
	nc  *nats.Conn
	url string
	// runs are those that it has logged.
	runs []*v1.Event
}

func ledgerBench(ctx context.Context) error {
	return withPostgres(ctx, measureLedger)
}

func measureLedger(ctx context.Context, cluster *postgres.Cluster, dir string) error {
	with := func(name string, use func(*books) error) error { return withBooks(ctx, cluster, dir, name, use) }
	if err := with("rate", func(b *books) error { return compareIngest(ctx, b) }); err != nil {
		return err
	}
	return with("small", func(small *books) error {
		return with("large", func(large *books) error { return compareSizes(ctx, dir, small, large) })
	})
}

func withBooks(ctx context.Context, cluster *postgres.Cluster, dir, name string, use func(*books) error) error {
	url, ownerURL, err := cluster.GuardedDatabase(ctx, name)
	if err != nil {
		return err
	}
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true})
	if err != nil {
		return err
	}
	broker.Start()
	defer broker.Shutdown()
	broker.ReadyForConnections(time.Minute)
	address := "unix:" + dir + "/" + name + ".sock"
	key, keyErr := ledger.OpenKey(dir + "/key")
	listener, listenErr := rpc.Listen(address, nil)
	nc, natsErr := bus.Connect(broker.ClientURL(), "bench")
	if err := errors.Join(keyErr, listenErr, natsErr, ledger.Prepare(ctx, ownerURL, name, 0)); err != nil {
		return err
	}
	defer nc.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- ledger.Run(ctx, ledger.Config{Listener: listener, DatabaseURL: url, NATSURL: broker.ClientURL(), Key: key, Ready: func() { close(ready) }})
	}()
	select {
	case err := <-ended:
		return err
	case <-ready:
	}
	err = use(&books{LogServiceClient: ledgerv1connect.NewLogServiceClient(rpc.Client(address, nil), rpc.BaseURL), nc: nc, url: url})
	stop()
	return errors.Join(err, <-ended)
}

// batch is what one source sends at once.
type batch struct {
	source  string
	events  []*v1.Event
	encoded [][]byte
}

// someRuns returns the six events of each of a thousand runs: four from the API, and two from their host.
func someRuns(tenant string) (batches []batch) {
	key, hash := ids.Key.New(), strings.Repeat("5f", 32)
	var fromAPI, fromHost []*v1.Event
	for range batchEvents {
		task, sandbox, run := ids.Task.New(), ids.Sandbox.New(), ids.Run.New()
		event := func(kind, runID string, details map[string]string) *v1.Event {
			return &v1.Event{Type: kind, Tenant: tenant, KeyId: key, TaskId: task, SandboxId: sandbox, RunId: runID, Details: details}
		}
		fromAPI = append(fromAPI,
			event("sandbox.created", "", map[string]string{"isolation": "process", "template": "base", "host": "bench", "owner_key": key, "policy_sha256": hash}),
			event("run.started", run, map[string]string{"command": "python3 report.py", "command_sha256": hash}),
			event("run.finished", run, map[string]string{"ending": "exited", "exit_code": "0", "template_digest": hash, "stdout_sha256": hash, "stderr_sha256": hash}),
			event("sandbox.ended", "", map[string]string{"ending": "finished"}))
		fromHost = append(fromHost,
			event("egress.allowed", "", map[string]string{"host": originHost, "port": "443", "method": "GET", "path": "/v1/items", "count": "1"}),
			event("usage.metered", "", map[string]string{"series": "sandbox", "cpu_ms": "12", "memory_mib_ms": "20480"}))
	}
	for i, events := range [][]*v1.Event{fromAPI, fromHost} {
		for some := range slices.Chunk(events, batchEvents) {
			b := batch{source: []string{bus.SourceAPI, bus.SourceHost("bench")}[i], events: some}
			for _, event := range some {
				b.encoded = append(b.encoded, ledgerlink.Encode(event))
			}
			batches = append(batches, b)
		}
	}
	return batches
}

func (b *books) send(ctx context.Context, some batch) error {
	return ledgerlink.Link{Conn: b.nc, Source: some.source}.Send(ctx, some.encoded)
}

// bareLoop hashes events and inserts them, with no transport, check, lock, search for repeats or billing.
type bareLoop struct {
	conn   *pgx.Conn
	size   int64
	hashes []tlog.Hash
}

func (l *bareLoop) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, index := range indexes {
		hashes = append(hashes, l.hashes[index])
	}
	return hashes, nil
}

func (l *bareLoop) insert(ctx context.Context, some batch) error {
	var rows [][]any
	for _, e := range some.events {
		entry := audit.Entry{
			Number: l.size, Tenant: e.Tenant, ID: e.Id, Time: e.Time.AsTime(), Type: e.Type, Source: some.source,
			KeyID: e.KeyId, TaskID: e.TaskId, SandboxID: e.SandboxId, RunID: e.RunId, Details: e.Details,
		}
		payload, encodeErr := entry.Payload()
		hashes, hashErr := tlog.StoredHashes(l.size, payload, l)
		if err := errors.Join(encodeErr, hashErr); err != nil {
			return err
		}
		var joined []byte
		for _, hash := range hashes {
			joined = append(joined, hash[:]...)
		}
		rows = append(rows, []any{e.Tenant, l.size, e.Id, entry.Time, e.Type, e.KeyId, e.TaskId, e.SandboxId, e.RunId, joined, payload})
		l.size, l.hashes = l.size+1, append(l.hashes, hashes...)
	}
	columns := strings.Fields("tenant number id time type key_id task_id sandbox_id run_id hashes payload")
	_, err := l.conn.CopyFrom(ctx, pgx.Identifier{"entries"}, columns, pgx.CopyFromRows(rows))
	return err
}

// timed is a way whose figure is what use returns.
func timed(name string, use func(context.Context) (float64, error)) way {
	return way{name, func(ctx context.Context, _ role) (string, error) {
		figure, err := use(ctx)
		return fmt.Sprint(figure), err
	}}
}

func compareIngest(ctx context.Context, b *books) error {
	conn, err := pgx.Connect(ctx, b.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	contender := func(name string, take func(context.Context, batch) error) way {
		return timed(name, func(ctx context.Context) (float64, error) {
			batches, began := someRuns(strings.Fields(name)[1]), time.Now()
			for _, some := range batches {
				if err := take(ctx, some); err != nil {
					return 0, err
				}
			}
			return float64(len(batches)*batchEvents) / time.Since(began).Seconds(), nil
		})
	}
	bare, whole := contender("a bare loop", (&bareLoop{conn: conn}).insert), contender("the ledger", b.send)
	rate, err := alternate(ctx, "events/s", scaled(25, 11), role{}, bare, whole)
	if err == nil {
		atLeast("ingest over the bare loop's rate", rate[whole.name]/rate[bare.name], 0.5)
	}
	return err
}
