// Package dedication sets a host apart for one tenant, and gives it back. It has
// the last word on whose sandboxes come here, whatever a scheduler believes.
//
// [fleet.Tenure] decides. This package adds the wipes, the bill, and a record
// on disk, which names a tenant from before its first strict sandbox starts
// until the wipe after its last.
package dedication

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	// DefaultIdle is well within the time for which other tenants' requests wait in the scheduler's queue.
	DefaultIdle = 10 * time.Second
	// tick paces all that goes by time, and the repeats of a wipe that fails.
	tick = time.Second
	// stepPatience bounds one step of a wipe.
	stepPatience = 2 * time.Minute
)

// ErrNotDedicated means that a strict sandbox was admitted, but the host did not become its tenant's.
var ErrNotDedicated = errors.New("the host could not be wiped for a strict sandbox")

// Step removes one kind of thing that tenants leave on a host. No sandbox runs
// meanwhile. A step must bear being repeated, and fail unless all of it is gone.
type Step struct {
	Name string
	Wipe func(context.Context) error
	// Resume, if set, is called once every step has succeeded, to restart what Wipe has stopped.
	Resume func()
}

// Config is what a [Keeper] is made from.
type Config struct {
	// Path is the record's. It must outlast a reboot.
	Path   string
	HostID string
	// Tenancy is one of [fleet.Tenancies]. Default: any.
	Tenancy string
	// Idle defaults to [DefaultIdle].
	Idle time.Duration
	// Spool keeps events for the ledger. After an error they are only in memory.
	Spool interface{ Append(events ...[]byte) error }
	// Changed is called when a heartbeat would say something new. It must not block.
	Changed func()
}

// Keeper is safe for concurrent use. A nil one stands for a host that is always shared.
type Keeper struct {
	Config
	wake chan struct{}
	// record and spooledAt belong to [Keeper.Run].
	record    record
	spooledAt time.Time

	mu     sync.Mutex
	tenure fleet.Tenure
	// wiped is signalled when a wipe has ended, well or not, and when the keeper stops.
	wiped   *sync.Cond
	stopped bool
	// witness is a sandbox of the tenant's, by which the ledger knows that this host may bill it.
	witness string
}

// Open reads what an earlier host agent recorded.
func Open(config Config) (*Keeper, error) {
	config.Tenancy, config.Idle = cmp.Or(config.Tenancy, fleet.TenancyAny), cmp.Or(config.Idle, DefaultIdle)
	if !slices.Contains(fleet.Tenancies, config.Tenancy) {
		return nil, fmt.Errorf("tenancy %q is not one of %s", config.Tenancy, strings.Join(fleet.Tenancies, ", "))
	}
	earlier, err := load(config.Path)
	if err != nil {
		return nil, err
	}
	k := &Keeper{Config: config, wake: make(chan struct{}, 1), record: earlier, witness: earlier.Sandbox}
	k.tenure, k.wiped = fleet.NewTenure(config.Tenancy, config.Idle, earlier.Tenant, time.Now()), sync.NewCond(&k.mu)
	return k, nil
}

// Admit reports whether a new sandbox may come, and if so counts it until [Keeper.Leave].
func (k *Keeper) Admit(tenant, sandboxID string, strict bool) bool {
	if k == nil {
		return !strict
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	admitted := k.tenure.Admit(tenant, strict, time.Now())
	if admitted {
		k.enter(tenant, sandboxID, strict)
	}
	return admitted
}

// Adopt counts a sandbox that an earlier host agent admitted. It must come before [Keeper.Run].
func (k *Keeper) Adopt(tenant, sandboxID string, strict bool) {
	if k == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if strict && k.tenure.State != fleet.Dedicated { // The record was lost, and the promise stands.
		k.tenure.State, k.tenure.Tenant = fleet.Dedicated, tenant
	}
	k.enter(tenant, sandboxID, strict)
}

func (k *Keeper) enter(tenant, sandboxID string, strict bool) {
	// After a drain the first may be of any trust, and keeps the host from others just the same.
	first := k.witness == "" && k.tenure.State == fleet.Dedicated && k.tenure.Tenant == tenant
	if k.tenure.Enter(); strict || first {
		k.witness = sandboxID
		k.nudge()
	}
}

// Leave is called once nothing of a sandbox runs any more.
func (k *Keeper) Leave(strict bool) {
	if k == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.tenure.Leave(strict, time.Now()); k.tenure.State == fleet.Draining {
		k.nudge()
	}
}

func (k *Keeper) nudge() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// Await returns nil once a sandbox that was admitted may put something on the host.
func (k *Keeper) Await(tenant string, strict bool) error {
	if !strict {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for k.tenure.State == fleet.Wiping && k.tenure.Tenant == tenant && !k.stopped {
		k.wiped.Wait()
	}
	if k.tenure.State != fleet.Dedicated || k.tenure.Tenant != tenant {
		return ErrNotDedicated
	}
	return nil
}

// Report is for a heartbeat.
func (k *Keeper) Report() *gloveboxv1.Dedication {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.tenure.Report()
}

// Run wipes with steps, in order, and bills, until ctx ends. The host stays its tenant's after that.
func (k *Keeper) Run(ctx context.Context, steps []Step) {
	if tenure, _ := k.advance(); tenure.Sandboxes == 0 && k.record.billing() {
		k.record.BilledUntil = time.Now() // The host served nobody while its agent was away.
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for ctx.Err() == nil {
		tenure, witness := k.advance()
		err := k.bill(tenure, witness, billEvery)
		if tenure.State == fleet.Wiping {
			k.Changed()
			if err == nil {
				err = k.wipe(ctx, tenure, steps)
			}
			k.endWipe(err)
		} else if err != nil {
			slog.Warn("cannot bill the time for which this host is dedicated", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-k.wake:
		}
	}
	k.mu.Lock()
	k.stopped = true
	tenure, witness := k.tenure, k.witness
	k.mu.Unlock()
	k.wiped.Broadcast()
	if err := k.bill(tenure, witness, 0); err != nil {
		slog.Warn("cannot bill the last of the time for which this host was dedicated", "error", err)
	}
}

func (k *Keeper) advance() (_ fleet.Tenure, witness string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.tenure.Advance(time.Now())
	return k.tenure, k.witness
}

// wipe ends with the record naming the host's next tenant, or none.
func (k *Keeper) wipe(ctx context.Context, tenure fleet.Tenure, steps []Step) error {
	if tenure.Clean {
		steps = nil
	}
	for _, step := range steps {
		ctx, cancel := context.WithTimeout(ctx, stepPatience)
		err := step.Wipe(ctx)
		if cancel(); err != nil {
			return fmt.Errorf("wipe %s: %w", step.Name, err)
		}
	}
	if err := k.save(record{Tenant: tenure.Tenant, Unsynced: k.record.Unsynced}); err != nil {
		return err
	}
	for _, step := range steps {
		if step.Resume != nil {
			step.Resume()
		}
	}
	return nil
}

func (k *Keeper) endWipe(err error) {
	defer k.Changed()
	defer k.wiped.Broadcast()
	k.mu.Lock()
	defer k.mu.Unlock()
	if err != nil {
		if err.Error() != k.tenure.Fault {
			slog.Error("this host takes no sandbox until it can be wiped", "error", err)
		}
		k.tenure.WipeFailed(strings.ToValidUTF8(err.Error(), "?"))
		return
	}
	if k.tenure.Wiped(time.Now()); k.tenure.Tenant == "" {
		k.witness = ""
	}
	k.nudge()
	slog.Info("wiped this host", "state", k.tenure.State, "tenant", k.tenure.Tenant)
}
