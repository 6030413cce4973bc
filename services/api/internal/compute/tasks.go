package compute

import (
	"cmp"
	"context"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/page"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/budgets"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// CreateTask makes a task that belongs to the caller's key.
func (s *Service) CreateTask(ctx context.Context, p *auth.Principal, req *v1.CreateTaskRequest, claim idempotency.Claim) (task db.Task, err error) {
	earlier, err := s.claims.Once(ctx, claim, func() error {
		if err := s.store.CheckRunning(ctx, p.Tenant.Name, p.KeyID); err != nil {
			return err
		}
		if err := s.budgets.Admit(store.TenantBudget(&p.Latest().Tenant)); err != nil {
			return err
		}
		text, err := s.permits.Text(ctx, p, req)
		if err != nil {
			return err
		}
		if err := s.permits.Admit(ctx, p, db.Task{KeyID: p.KeyID, Policy: text}, ""); err != nil {
			return err
		}
		defer s.events.Nudge()
		return s.store.Tx(ctx, func(q *db.Queries) (err error) {
			task, err = q.InsertTask(ctx, db.InsertTaskParams{
				Tenant: p.Tenant.Name, ID: ids.Task.New(), KeyID: p.KeyID, Name: req.Name, Policy: text,
			})
			if err != nil {
				return err
			}
			if err := claim.Record(ctx, q, task.ID); err != nil {
				return err
			}
			if err := q.InsertEvent(ctx, TaskCreated(task, p)); err != nil || req.Budget == "" {
				return err
			}
			if _, err := budgets.Set(ctx, q, store.TaskBudget(&task), req.Budget, p.KeyID); err != nil {
				return err
			}
			task, err = q.GetTask(ctx, task.Tenant, task.ID)
			return err
		})
	})
	if earlier != "" {
		return s.GetTask(ctx, p, earlier)
	}
	return task, err
}

// GetTask returns one of the tenant's tasks.
func (s *Service) GetTask(ctx context.Context, p *auth.Principal, id string) (db.Task, error) {
	return store.Find(ctx, s.store.GetTask, ids.Task.Valid, "task", p.Tenant.Name, id)
}

// ListTasks lists the tenant's tasks, newest first.
func (s *Service) ListTasks(ctx context.Context, p *auth.Principal, req *v1.ListTasksRequest) ([]db.Task, string, error) {
	return page.List[db.Task]{
		Start: page.Newest,
		Valid: ids.Task.Valid,
		Key:   func(t db.Task) string { return t.ID },
		Bytes: func(t db.Task) int { return len(t.Policy) },
		Fetch: func(before string, count int32) ([]db.Task, error) {
			return s.store.ListTasks(ctx, p.Tenant.Name, before, count)
		},
	}.Page(req)
}

// StopTask refuses a task new sandboxes, kills those it has, and stops it at the gate.
func (s *Service) StopTask(ctx context.Context, p *auth.Principal, id string) (db.Task, error) {
	task, err := s.GetTask(ctx, p, id)
	if err != nil {
		return task, err
	}
	if err := p.MustOwn(task.ID, task.KeyID); err != nil {
		return task, err
	}
	// Not ctx: a caller that hangs up must not leave a stop that the gate never hears of.
	err = s.store.Tx(s.life, func(q *db.Queries) error {
		if stopped, err := q.StopTask(s.life, task.Tenant, task.ID); err != nil || stopped == 0 {
			return err
		}
		return q.InsertEvent(s.life, taskEvent("task.stopped", task, p))
	})
	if err != nil {
		return task, err
	}
	s.events.Nudge()
	err = s.Halt(ctx, &gatev1.StopRequest{Tenant: task.Tenant, TaskId: id, Reason: "task " + id + " was stopped", ByKeyId: p.KeyID})
	if err != nil {
		return task, err
	}
	return s.GetTask(ctx, p, id)
}

// taskFor returns the task that a new sandbox joins, or a new one that is not stored yet.
func (s *Service) taskFor(ctx context.Context, p *auth.Principal, req admit.SandboxRequest) (db.Task, error) {
	text, err := s.permits.Text(ctx, p, req)
	if err != nil {
		return db.Task{}, err
	}
	// The cached tenant spares a statement. The check that counts is in the sandbox's insert.
	tenant := &p.Latest().Tenant
	if req.GetTaskId() == "" {
		return db.Task{ID: ids.Task.New(), KeyID: p.KeyID, Policy: text}, cmp.Or(store.Stopped(tenant, p.KeyID), s.budgets.Admit(store.TenantBudget(tenant)))
	}
	task, err := s.GetTask(ctx, p, req.GetTaskId())
	if err != nil {
		return task, err
	}
	if err := p.MustOwn(task.ID, task.KeyID); err != nil {
		return task, err
	}
	if (text != "" || req.GetPolicyName() != "") && text != task.Policy {
		return task, fault.Invalid("policy", "a sandbox takes the policy of task %s and cannot bring another; leave out policy or task_id", task.ID)
	}
	return task, s.AdmitWork(p, task)
}

// AdmitWork refuses new work in a stored task that a stop or a budget has ended.
func (s *Service) AdmitWork(p *auth.Principal, task db.Task) error {
	if task.StoppedAt != nil && task.BudgetState != store.BudgetStopped {
		return errTaskStopped(task.ID)
	}
	tenant := &p.Latest().Tenant
	return cmp.Or(store.Stopped(tenant, p.KeyID, task.KeyID), s.budgets.Admit(store.TaskBudget(&task), store.TenantBudget(tenant)))
}

func errTaskStopped(id string) error {
	return fault.Precondition("task %s has been stopped; create another", id)
}

// TaskCreated is the event of a task that is made by itself, and not for a sandbox.
func TaskCreated(task db.Task, by *auth.Principal) []byte { return taskEvent("task.created", task, by) }

func taskEvent(kind string, task db.Task, by *auth.Principal) []byte {
	return events.Encode(&v1.Event{
		Type: kind, Tenant: task.Tenant, KeyId: by.KeyID, TaskId: task.ID,
		Details: map[string]string{events.Private + "policy_sha256": events.SHA256(task.Policy)},
	})
}
