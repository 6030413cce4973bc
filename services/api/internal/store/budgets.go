package store

import (
	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// The states of a budget, in the order in which spending reaches them.
const (
	BudgetOK       = "ok"
	BudgetWarned   = "warned"
	BudgetRefusing = "refusing"
	BudgetStopped  = "stopped"
)

// Budget is a task's or, without TaskID, a tenant's. Amount and State are empty if it has none.
type Budget struct{ Tenant, TaskID, Amount, State string }

// TenantBudget returns a tenant's.
func TenantBudget(t *db.Tenant) Budget {
	return Budget{Tenant: t.Name, Amount: t.Budget, State: t.BudgetState}
}

// TaskBudget returns a task's.
func TaskBudget(t *db.Task) Budget {
	return Budget{Tenant: t.Tenant, TaskID: t.ID, Amount: t.Budget, State: t.BudgetState}
}

// Holder names whose it is.
func (b Budget) Holder() string {
	if b.TaskID != "" {
		return "task " + b.TaskID
	}
	return "tenant " + b.Tenant
}

// Reason says why a budget refuses or has stopped.
func (b Budget) Reason() string {
	spent, kind := "95% of", "budget"
	if b.State == BudgetStopped {
		spent = "all of"
	}
	if b.TaskID == "" {
		kind = "monthly budget"
	}
	return b.Holder() + " has spent " + spent + " its " + kind + " of " + b.Amount
}

// Refusal is the error for new work, if the budget admits none.
func (b Budget) Refusal() error {
	switch {
	case b.State != BudgetRefusing && b.State != BudgetStopped:
		return nil
	case b.TaskID != "":
		return fault.New(connect.CodeResourceExhausted, "%s, and takes no new work; create a task with a larger budget", b.Reason())
	}
	return fault.New(connect.CodeResourceExhausted,
		"%s, and takes no new work until the month ends or an operator runs `glovebox tenant update %s --budget AMOUNT`", b.Reason(), b.Tenant)
}
