package compute

import (
	"context"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// ApplyPolicy replaces a task's egress rules, and returns once its live sandboxes are bound by them.
func (s *Service) ApplyPolicy(ctx context.Context, p *auth.Principal, req *v1.ApplyPolicyRequest) (db.Task, error) {
	task, err := s.GetTask(ctx, p, req.TaskId)
	if err != nil {
		return task, err
	}
	text, err := s.permits.Text(ctx, p, req)
	if err != nil {
		return task, err
	}
	if err := admit.Replacement(task.Policy, text); err != nil {
		return task, err
	}
	task.Policy = text
	trusts, err := s.store.TrustsOfTask(ctx, task.Tenant, task.ID)
	if err != nil {
		return task, err
	}
	for _, trust := range append(trusts, "") {
		if err := s.permits.Admit(ctx, p, task, trust); err != nil {
			return task, err
		}
	}
	if err := s.joinAskers(ctx, p, task.ID, task.KeyID); err != nil {
		return task, err
	}
	// Not ctx: a caller that hangs up must not leave a commit that the hosts never hear of.
	err = s.store.Tx(s.life, func(q *db.Queries) (err error) {
		if req.Previous != nil {
			if current, err := q.LockTask(s.life, task.Tenant, task.ID); err != nil {
				return err
			} else if current.Policy != *req.Previous && current.Policy != text {
				return fault.New(connect.CodeAborted, "the policy of task %s has changed since you read it; read it again", task.ID)
			}
		}
		if task, err = q.SetTaskPolicy(s.life, task.Tenant, task.ID, text); store.NoRow(err) {
			return fault.Precondition("task %s has been stopped; create another", req.TaskId)
		} else if err != nil {
			return err
		}
		return q.InsertEvent(s.life, taskEvent("task.policy_changed", task, p))
	})
	if err != nil {
		return task, err
	}
	s.events.Nudge()
	return task, s.permits.RefreshTask(ctx, task)
}
