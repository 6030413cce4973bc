package budgets

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/ledger"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	pollEvery = 500 * time.Millisecond
	// maxSilence is how long work is admitted against a budget whose state is not known.
	maxSilence = 30 * time.Second
	// haltAgain paces the repeats of a stop that a host or the gate has not confirmed.
	haltAgain = 2 * time.Second
)

// errOvertaken means that a budget changed after the ledger was asked, so the answer may be older than what is stored.
var errOvertaken = errors.New("a budget changed meanwhile")

// Watch follows the ledger's budgets.
type Watch struct {
	store   *store.Store
	events  *events.Log
	keyring *auth.Keyring
	ledger  *ledger.Service

	// heard is when the ledger last answered, or else when this replica started.
	heard atomic.Pointer[time.Time]
	// delivered is the time up to which the ledger has the API's events, or else when this replica started.
	delivered atomic.Pointer[time.Time]
	// mismatches belongs to the goroutine of Run.
	mismatches map[holder]*mismatch
}

// NewWatch returns a Watch, which needs [Watch.Run].
func NewWatch(st *store.Store, log *events.Log, keyring *auth.Keyring, books *ledger.Service) *Watch {
	w := &Watch{store: st, events: log, keyring: keyring, ledger: books, mismatches: map[holder]*mismatch{}}
	w.heard.Store(new(time.Now()))
	w.delivered.Store(new(time.Now()))
	return w
}

// Admit returns an error unless each of these budgets is known to have room for new work.
func (w *Watch) Admit(budgets ...store.Budget) error {
	for _, b := range budgets {
		if err := b.Refusal(); err != nil {
			return err
		}
	}
	for _, b := range budgets {
		if b.Amount != "" && max(time.Since(*w.heard.Load()), time.Since(*w.delivered.Load())) > maxSilence {
			return fault.Unavailable("%s has a budget, and gets no new work while the ledger does not say what it has spent; try again shortly", b.Holder())
		}
	}
	return nil
}

// Halt returns nil once nothing is left of a committed stop's sandboxes and grants.
type Halt func(context.Context, *gatev1.StopRequest) error

// Run applies the ledger's states until ctx ends.
func (w *Watch) Run(ctx context.Context, halt Halt) {
	var halting sync.WaitGroup
	defer halting.Wait()
	stopped := func(b store.Budget) { halting.Go(func() { w.halt(ctx, b, halt) }) }
	for cursor, failing := "", false; ; {
		listed, err := w.poll(ctx, cursor, stopped)
		if err == nil {
			cursor = listed.Cursor
			w.heard.Store(new(time.Now()))
			err = errors.Join(w.checkDelivery(ctx), w.reannounce(ctx))
		}
		if err == nil {
			failing = false
		} else if !failing && !errors.Is(err, errOvertaken) && ctx.Err() == nil {
			failing = true
			slog.Warn("budgets cannot be followed; if that lasts, those who have one get no new work", "after", maxSilence, "error", err)
		}
		if (err != nil || !listed.More) && pace.Pause(ctx, pollEvery) != nil {
			return
		}
	}
}

// poll applies the changes after a cursor. After an error, they are due again.
func (w *Watch) poll(ctx context.Context, cursor string, stopped func(store.Budget)) (*ledgerv1.ListBudgetsResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, maxSilence)
	defer cancel()
	asked := time.Now()
	listed, err := w.ledger.ListBudgets(ctx, cursor)
	if err != nil || len(listed.Budgets) == 0 {
		return listed, err
	}
	stored, err := w.stored(ctx, listed.Budgets)
	if err != nil {
		return nil, err
	}
	for _, one := range listed.Budgets {
		said := store.Budget{Tenant: one.Tenant, TaskID: one.TaskId, Amount: one.Amount, State: one.State}
		w.compare(stored, said)
		if !moves(stored[holder{one.Tenant, one.TaskId}], said) {
			continue
		}
		moved, failure := w.move(ctx, said, one.Spent, asked)
		if moved && said.State == store.BudgetStopped {
			stopped(said)
		}
		err = errors.Join(err, failure)
	}
	return listed, err
}

type holder struct{ tenant, taskID string }

// stored reads a list's budgets at once, since most of a first list changes nothing.
func (w *Watch) stored(ctx context.Context, listed []*ledgerv1.Budget) (map[holder]store.Budget, error) {
	var tenants, taskIDs []string
	for _, one := range listed {
		tenants, taskIDs = append(tenants, one.Tenant), append(taskIDs, one.TaskId)
	}
	slices.Sort(tenants)
	rows, err := w.store.BudgetsOf(ctx, slices.Compact(tenants), taskIDs)
	stored := map[holder]store.Budget{}
	for _, row := range rows {
		stored[holder{row.Tenant, row.TaskID}] = store.Budget{Tenant: row.Tenant, TaskID: row.TaskID, Amount: row.Budget, State: row.BudgetState}
	}
	return stored, err
}

// move stores a state that the ledger gave when it was asked, unless that changes nothing.
func (w *Watch) move(ctx context.Context, said store.Budget, spent string, asked time.Time) (moved bool, err error) {
	if said.TaskID == "" {
		defer w.keyring.Invalidate(said.Tenant)
	}
	defer w.events.Nudge()
	err = w.store.Tx(ctx, func(q *db.Queries) error {
		stored, movedAt, err := lock(ctx, q, said)
		if store.NoRow(err) || err == nil && !moves(stored, said) {
			return nil
		} else if err != nil {
			return err
		}
		// Two durations, each by one clock, so no two clocks need agree.
		if now, err := q.DatabaseTime(ctx); err != nil {
			return err
		} else if movedAt != nil && now.Sub(*movedAt) < time.Since(asked) {
			return errOvertaken
		}
		moved = true
		return write(ctx, q, said, announcements(stored.State, said.State), "", map[string]string{"amount": said.Amount, "spent": spent})
	})
	return moved && err == nil, err
}

func lock(ctx context.Context, q *db.Queries, of store.Budget) (store.Budget, *time.Time, error) {
	if of.TaskID == "" {
		tenant, err := q.LockTenant(ctx, of.Tenant)
		return store.TenantBudget(&tenant), tenant.BudgetMovedAt, err
	}
	task, err := q.LockTask(ctx, of.Tenant, of.TaskID)
	return store.TaskBudget(&task), task.BudgetMovedAt, err
}

// halt repeats a stop until it is confirmed or lifted. If this replica dies first,
// the sweeper kills the sandboxes, and the stored state bars every grant.
func (w *Watch) halt(ctx context.Context, b store.Budget, halt Halt) {
	for halt(ctx, StopRequest(b)) != nil && pace.Pause(ctx, haltAgain) == nil {
		stored, err := w.stored(ctx, []*ledgerv1.Budget{{Tenant: b.Tenant, TaskId: b.TaskID}})
		if err != nil || stored[holder{b.Tenant, b.TaskID}].State != store.BudgetStopped {
			return
		}
	}
}
