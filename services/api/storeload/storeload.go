// Package storeload makes the API's own statements against a database, with
// no host behind them, so that a benchmark can tell what the database carries.
package storeload

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// EventsPerRun is how many the API writes for a run in a sandbox of its own.
const EventsPerRun = 4

// Load is a database with some tenants. It is safe for concurrent use.
type Load struct {
	store *store.Store
	log   *events.Log
	keys  []db.Key
}

// Open fills an empty database with its schema and some tenants.
func Open(ctx context.Context, url string, nc *nats.Conn, tenants int) (_ *Load, err error) {
	l := new(Load)
	if l.store, err = store.Open(ctx, url); err != nil {
		return nil, err
	}
	l.log, err = events.Open(ctx, l.store, nc)
	for i := 0; i < tenants && err == nil; i++ {
		name := fmt.Sprint("tenant-", i)
		_, tenantErr := l.store.InsertTenant(ctx, db.InsertTenantParams{Name: name, MaxSandboxes: 1 << 30})
		key, keyErr := l.store.InsertKey(ctx, db.InsertKeyParams{ID: ids.Key.New(), Tenant: name, Hash: []byte(name), Role: "admin", Cleared: []string{}})
		l.keys, err = append(l.keys, key), errors.Join(tenantErr, keyErr)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Close closes the connections.
func (l *Load) Close() { l.store.Close() }

// Run is a run in a sandbox of its own.
type Run struct {
	key                   db.Key
	task, sandbox, id, at string
}

var hash = strings.Repeat("5f", 32)

// event has details about as long as the real ones.
func (r Run) event(kind string) []byte {
	return events.Encode(&v1.Event{
		Type: kind, Tenant: r.key.Tenant, KeyId: r.key.ID, TaskId: r.task, SandboxId: r.sandbox, RunId: r.id,
		Details: map[string]string{"isolation": "gvisor", "template": "base", events.Private + "host": r.at, events.Private + "policy_sha256": hash, events.Private + "command_sha256": hash},
	})
}

// Start records a run of one of the tenants, as a request with an idempotency key does.
func (l *Load) Start(ctx context.Context, tenant int, hostID string) (Run, error) {
	r, now := Run{l.keys[tenant], ids.Task.New(), ids.Sandbox.New(), ids.Run.New(), hostID}, time.Now()
	admitted, err := l.store.InsertSandbox(ctx, db.InsertSandboxParams{
		Tenant: r.key.Tenant, ID: r.sandbox, TaskID: r.task, OwnerKeyID: r.key.ID, NewTask: true, HostID: hostID, HostAddress: hostID + ".cell.example:7582",
		Trust: "code", Isolation: "gvisor", Template: "base", MilliCpus: 1000, MemoryMib: 512, MaxProcesses: 512, CreatedAt: now, ExpiresAt: now.Add(time.Hour),
		RunID: r.id, Command: []string{"python3", "report.py"}, Token: []byte(rand.Text()), Fingerprint: []byte(hash[:32]),
		Events: [][]byte{r.event("sandbox.created"), r.event("run.started")},
	})
	if err == nil && !admitted {
		err = errors.New("the run was not admitted")
	}
	return r, err
}

// Finish records its result, with a kibibyte of output.
func (l *Load) Finish(ctx context.Context, r Run) error {
	output := []byte(strings.Repeat(hash, 16))
	first, err := l.store.FinishRun(ctx, db.FinishRunParams{
		Tenant: r.key.Tenant, ID: r.id, Ending: "exited", SandboxEnding: "finished", FinishedAt: time.Now(), TemplateDigest: "sha256:" + hash,
		HasOutput: true, Stdout: output, StdoutSize: int64(len(output)), RunEvent: r.event("run.finished"), SandboxEvent: r.event("sandbox.ended"),
	})
	if err == nil && !first {
		err = errors.New("the run had already finished")
	}
	return err
}

// ReadPermit is what egress's refresh of a live sandbox's permit reads.
func (l *Load) ReadPermit(ctx context.Context, r Run) error {
	_, err := l.store.GetPermit(ctx, r.sandbox, r.at)
	return err
}

// Survey reads what one sweep does, and returns how many sandboxes are alive.
func (l *Load) Survey(ctx context.Context) (int, error) {
	_, hostsErr := l.store.BusyHosts(ctx)
	live, sandboxesErr := l.store.AllLiveSandboxes(ctx)
	_, runsErr := l.store.AllUnfinishedRuns(ctx)
	return len(live), errors.Join(hostsErr, sandboxesErr, runsErr)
}

// Relay passes all of the outbox on to JetStream, and to whatever confirms for the ledger.
func (l *Load) Relay(ctx context.Context) error { return l.log.Flush(ctx) }
