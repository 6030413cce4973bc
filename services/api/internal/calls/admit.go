package calls

import (
	"cmp"
	"context"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// admit refuses what may not happen now, whoever approves, and returns the risks for which the call stops at the gate.
func (b *beginning) admit(ctx context.Context) (risks, reasons []string, err error) {
	if b.unfit != nil {
		return nil, nil, b.unfit
	} else if b.row.TaskID == "" {
		return nil, nil, fault.Precondition("call %s has no task; make a new one", b.Id)
	}
	p := b.caller
	task, err := b.Compute.GetTask(ctx, p, b.row.TaskID)
	if err != nil {
		return nil, nil, err
	}
	switch stopped := task.StoppedAt != nil && task.BudgetState != store.BudgetStopped; {
	case stopped && b.Task == "":
		return nil, nil, fault.Denied("task %s, which has this key's calls, has been stopped; a new one takes its place after an hour without a call", task.ID)
	case stopped && !isTaskID(b.Task):
		return nil, nil, fault.Denied("task %s has been stopped, and keeps its name; the client must name another", task.ID)
	}
	if err := cmp.Or(b.Compute.AdmitWork(p, task), b.Store.CheckRunning(ctx, task.Tenant, p.KeyID)); err != nil {
		return nil, nil, err
	}
	task.Policy = b.Policy
	if err := b.Permits.Admit(ctx, p, task, ""); err != nil {
		return nil, nil, err
	}
	if task.KeyID != p.KeyID { // An admin who shapes another key's task cannot approve what it does.
		if err := b.Store.AddCoAsker(ctx, p.Owner, task.Tenant, task.ID); err != nil {
			return nil, nil, err
		}
	}
	return b.weigh(ctx)
}

// weigh judges the call's request, if it has one, and adds to the risks that the tool layer gave.
func (b *beginning) weigh(ctx context.Context) (risks, reasons []string, err error) {
	if risks = b.risks; len(risks) > 0 {
		reasons = []string{"this call of " + b.Call.Pack + " has risk " + strings.Join(risks, ", ")}
		// Its grant is to cover its sandbox's requests, so its approver must see their risks.
		ofSecrets, err := b.Permits.SecretRisks(ctx, b.row.Tenant, b.Policy)
		if err != nil {
			return nil, nil, err
		} else if all := sortedSet(risks, ofSecrets); len(all) > len(risks) {
			risks, reasons = all, append(reasons, "its sandbox's secrets have risk "+strings.Join(sortedSet(ofSecrets), ", "))
		}
	}
	if b.sends == nil {
		return risks, reasons, nil
	}
	risk, err := b.judge(ctx, b.row, b.sends, sortedSet(b.Call.Scopes))
	if err == nil && b.sends.stopsFor(risk) {
		risks, reasons = sortedSet(risks, []string{risk}), append(reasons, "the ceiling gives its request risk "+risk)
	}
	return risks, reasons, err
}
