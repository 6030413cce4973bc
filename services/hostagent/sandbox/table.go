// Package sandbox keeps a host's claimed sandboxes and their runs: it admits
// them, holds their deadlines, and keeps results until they are released.
//
// What a restarted host agent needs is written beside each sandbox before it
// is acted on, so a live sandbox and its running commands survive a crash.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/services/hostagent/dedication"
	"github.com/glovebox-dev/glovebox/services/hostagent/egresslink"
	"github.com/glovebox-dev/glovebox/services/hostagent/lease"
	"github.com/glovebox-dev/glovebox/services/hostagent/pool"
	"github.com/glovebox-dev/glovebox/services/hostagent/shelf"
)

// Config is what a table is made from.
type Config struct {
	Pools *pool.Pools
	// Egress is nil on a host without one.
	Egress *egresslink.Link
	Spool  Spool
	// Lease is nil on a host that cannot call the API.
	Lease *lease.Lease
	// Dedication is nil on a host that is always shared.
	Dedication *dedication.Keeper
	// Pair makes both ends of a connection, for a sandbox that cannot give egress its own.
	Pair func() (ours, theirs *net.TCPConn, err error)
	// LastMetered is when an earlier host agent last knew its sandboxes to be alive.
	LastMetered time.Time
	// NetworkedEnded is called when a sandbox that has used egress is dead. It must not block.
	NetworkedEnded func()
	// SnapshotDir is on disk, and comes from [PrepareFolders].
	SnapshotDir string
	// Shelf keeps the volumes of ended sandboxes.
	Shelf *shelf.Shelf
	// FetchVolume returns what a starting sandbox's volume holds. It is nil on a host that cannot call the API.
	FetchVolume func(ctx context.Context, sandboxID, name string) (io.ReadCloser, error)
	// CapacityMiB bounds the sum of memory limits.
	CapacityMiB uint32
	// CPUs are those that commands may run on.
	CPUs []uint32
	// OutputRateMiB is the output a second, for each CPU and at least one, of a sandbox that has neighbours. Default 8.
	OutputRateMiB int
	// Changed is called when a heartbeat would say something new. It must not block.
	Changed func()
}

// Table is the claimed sandboxes.
type Table struct {
	Config
	cpus    *cpuPicker
	folders *folders
	// tasks are the teardowns under way.
	tasks sync.WaitGroup
	// stuck is set once a teardown has failed.
	stuck atomic.Bool
	// sending counts the volumes that the API is reading.
	sending atomic.Int32

	mu        sync.Mutex
	sandboxes map[string]*Sandbox
	spent     spentIDs
	closed    bool
	cordoned  bool
	load      Load
	shifts    shifts
}

// Load is what a heartbeat says of the table.
type Load struct {
	Sandboxes, CommittedMiB uint32
	// Claimed and Ended cover the time since the last call of [Table.Load].
	Claimed []string
	Ended   bool
}

// NewTable returns an empty table.
func NewTable(config Config) *Table {
	return &Table{Config: config, cpus: newCPUPicker(config.CPUs), folders: newFolders(), sandboxes: map[string]*Sandbox{}}
}

// refusal is an error that also promises that the start has not happened and never will.
func refusal(code connect.Code, format string, args ...any) error {
	err := connect.NewError(code, fmt.Errorf(format, args...))
	err.Meta().Set(rpc.RefusedKey, "1")
	return err
}

func notFound(kind, id string) error {
	return connect.NewError(connect.CodeNotFound, fmt.Errorf("this host has no %s %s", kind, id))
}

// Start starts a sandbox, or joins the start that its id already has. A
// sandbox for one run lives by that run's timeout instead of spec's time to live.
func (t *Table) Start(ctx context.Context, spec *hostv1.SandboxSpec, forRun *hostv1.RunSpec) (*Sandbox, error) {
	return t.start(ctx, spec, forRun, nil)
}

func (t *Table) start(ctx context.Context, spec *hostv1.SandboxSpec, forRun *hostv1.RunSpec, snapshot io.Reader) (*Sandbox, error) {
	s, fresh, err := t.admit(spec, forRun)
	if err != nil {
		return nil, err
	}
	if fresh {
		// The start goes on if the caller hangs up, since it may come back.
		s.start(context.WithoutCancel(ctx), spec, forRun, snapshot)
	}
	return s, s.awaitStart(ctx)
}

func (t *Table) admit(spec *hostv1.SandboxSpec, forRun *hostv1.RunSpec) (s *Sandbox, fresh bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.sandboxes[spec.Id]; s != nil {
		return s, false, nil
	}
	shape, unrecorded := spec.GetShape(), t.Spool.Err()
	switch {
	case t.spent.has(spec.Id) || t.spent.has(atTurn(spec.Id, spec.Turn)) || t.spent.has(forRun.GetId()):
		// It may have run and been released, so this is not a refusal.
		return nil, false, notFound("sandbox", spec.Id)
	case t.closed:
		return nil, false, refusal(connect.CodeUnavailable, "the host is stopping")
	case t.Lease.Lapsed():
		return nil, false, refusal(connect.CodeUnavailable, "%w", lease.ErrLapsed)
	case t.cordoned:
		return nil, false, refusal(connect.CodeResourceExhausted, "the host has been taken out of service; try again")
	case unrecorded != nil:
		return nil, false, refusal(connect.CodeUnavailable, "%w", unrecorded)
	case t.Pools.Runtimes[shape.GetIsolation()] == nil:
		return nil, false, refusal(connect.CodeFailedPrecondition, "this host does not offer isolation %s", shape.GetIsolation())
	case t.load.CommittedMiB+shape.MemoryMib > t.CapacityMiB || !t.Pools.Room():
		return nil, false, refusal(connect.CodeResourceExhausted, "the host has no memory left for a sandbox of %d MiB", shape.MemoryMib)
	case !t.Dedication.Admit(spec.Tenant, spec.Id, spec.Dedicated): // Last, since it counts what it admits.
		t.load.Claimed = append(t.load.Claimed, spec.Id)
		t.Changed()
		return nil, false, refusal(connect.CodeResourceExhausted, "the host cannot take this sandbox now; try again")
	}
	s = t.add(record{ID: spec.Id, Tenant: spec.Tenant, Task: spec.TaskId, Dedicated: spec.Dedicated, MilliCPUs: shape.MilliCpus,
		MemoryMiB: shape.MemoryMib, DiskMiB: shape.DiskMib, MaxProcesses: shape.MaxProcesses, OnlyRun: forRun.GetId(),
		Turn: spec.Turn, IdlePause: spec.IdlePause.AsDuration(), Renewal: spec.Renewal.AsDuration(), Volumes: writableVolumes(shape)})
	t.load.Claimed = append(t.load.Claimed, spec.Id)
	return s, true, nil
}

// add needs the table's lock.
func (t *Table) add(r record) *Sandbox {
	s := &Sandbox{
		table: t, record: r, firstTurn: r.Turn, runs: map[string]*Run{}, outflow: t.newOutflow(r.MilliCPUs), shift: t.shifts.join(),
		started: make(chan struct{}), dismissed: make(chan struct{}), dead: make(chan struct{}),
	}
	s.life, s.endLife = context.WithCancel(context.Background())
	s.wanted, s.abandon = context.WithCancelCause(context.Background())
	t.sandboxes[r.ID] = s
	t.load.Sandboxes++
	t.load.CommittedMiB += r.MemoryMiB
	t.tasks.Add(1)
	t.Changed()
	return s
}

// vacate gives back what add took. With forget, the id may be started again.
func (t *Table) vacate(s *Sandbox, forget, news bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if forget {
		delete(t.sandboxes, s.ID)
	}
	t.Dedication.Leave(s.Dedicated)
	t.shifts[s.shift]--
	t.load.Sandboxes--
	t.load.CommittedMiB -= s.MemoryMiB
	t.load.Ended = t.load.Ended || news
	t.tasks.Done()
	t.Changed()
}

// announce makes the next heartbeat say that the inventory is worth a look.
func (t *Table) announce() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.load.Ended = true
	t.Changed()
}

// Find returns a sandbox once it has started. If there is none, the ids in
// settle are remembered, so that a start which is still on its way is refused.
func (t *Table) Find(ctx context.Context, id string, settle ...string) (*Sandbox, error) {
	t.mu.Lock()
	s := t.sandboxes[id]
	if s == nil {
		t.spent.add(settle...)
	}
	t.mu.Unlock()
	if s == nil {
		return nil, notFound("sandbox", id)
	}
	if err := s.awaitStart(ctx); err != nil && ctx.Err() == nil {
		return t.Find(ctx, id, settle...) // A failed start has left the table.
	} else if err != nil {
		return nil, err
	}
	return s, nil
}

// Abandon ends a sandbox's wait for its template's fetch or ready check, if it is in one.
func (t *Table) Abandon(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.sandboxes[id]; s != nil {
		s.abandon(errAbandoned)
	}
}

// Release forgets a run, or without one a sandbox. A sandbox that was made for the run goes with it.
func (t *Table) Release(ctx context.Context, sandboxID, runID string) error {
	settled := sandboxID
	if runID != "" {
		settled = atTurn(sandboxID, 0) // It may be paused, and come back.
	}
	s, err := t.Find(ctx, sandboxID, settled, runID)
	if connect.CodeOf(err) == connect.CodeNotFound {
		return nil
	} else if err != nil {
		return err
	}
	if runID != "" && runID != s.OnlyRun {
		s.release(ctx, runID)
		return nil
	}
	s.end(endKilled)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spent.add(sandboxID)
	delete(t.sandboxes, sandboxID)
	return nil
}

func (t *Table) list() []*Sandbox {
	t.mu.Lock()
	defer t.mu.Unlock()
	list := make([]*Sandbox, 0, len(t.sandboxes))
	for _, s := range t.sandboxes {
		list = append(list, s)
	}
	return list
}

// Inventory describes every sandbox that has not been released.
func (t *Table) Inventory() []*hostv1.SandboxStatus {
	var statuses []*hostv1.SandboxStatus
	for _, s := range t.list() {
		statuses = append(statuses, s.Status())
	}
	return statuses
}

// Load returns the table's figures, and starts the next period.
func (t *Table) Load() Load {
	t.mu.Lock()
	defer t.mu.Unlock()
	load := t.load
	t.load.Claimed, t.load.Ended = nil, false
	return load
}

// Cordon has the host refuse new sandboxes and keep none warm, or ends that.
func (t *Table) Cordon(on bool) {
	t.mu.Lock()
	t.cordoned = on
	t.mu.Unlock()
	t.Pools.Suspend(on)
	t.Changed()
}

// Close refuses new sandboxes, kills the others, and waits until they are gone.
func (t *Table) Close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	for _, s := range t.list() {
		s.abandon(errAbandoned)
		if s.awaitStart(context.Background()) == nil {
			s.end(endKilled)
		}
	}
	t.tasks.Wait()
}

// AwaitRelease gives the API a moment to record what the table still holds, and longer while it reads a volume.
func (t *Table) AwaitRelease(patience time.Duration) error {
	for deadline := time.Now().Add(patience); len(t.list()) > 0 || !t.Shelf.Empty(); time.Sleep(10 * time.Millisecond) {
		if t.sending.Load() > 0 {
			deadline = time.Now().Add(patience)
		} else if time.Now().After(deadline) {
			return errors.New("the API did not take every result")
		}
	}
	return nil
}
