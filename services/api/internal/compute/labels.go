package compute

import (
	"context"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// LabelSandbox makes the task of a live sandbox carry a label. Only after it
// has succeeded may a byte with that label go to the host.
func (s *Service) LabelSandbox(ctx context.Context, p *auth.Principal, sandboxID, label string) error {
	sandbox, err := s.liveSandbox(ctx, p, sandboxID)
	if err != nil {
		return err
	}
	if label == admit.PII {
		execution, err := s.store.GetExecution(ctx, sandbox.Tenant, sandbox.ID)
		if err != nil && !store.NoRow(err) {
			return err
		} else if !slices.Contains(execution.Risks, admit.PII) {
			return fault.Precondition("label: a pii input needs an approval, which sandbox %s does not have; give it when a sandbox is created, or create one whose policy has `risk: [pii]`", sandbox.ID)
		}
	}
	return s.label(ctx, sandbox.Tenant, p.KeyID, sandbox.TaskID, "label", []string{label})
}

// LabelForHost makes the task of a host's live sandbox carry pii, before its egress fetches anything at that risk.
func (s *Service) LabelForHost(ctx context.Context, hostID, sandboxID string) error {
	permit, err := s.permits.Permit(ctx, hostID, sandboxID)
	if err != nil {
		return err
	}
	return s.label(ctx, permit.Rules.Tenant, "", permit.TaskId, "label", []string{admit.PII})
}

// LabelForCall makes a task carry pii, before a tool call at that risk goes ahead.
func (s *Service) LabelForCall(ctx context.Context, p *auth.Principal, taskID string) error {
	return s.label(ctx, p.Tenant.Name, p.KeyID, taskID, "risks", []string{admit.PII})
}

// label commits a stored task's labels, and returns once its live sandboxes are bound by them.
func (s *Service) label(ctx context.Context, tenant, byKeyID, taskID, field string, labels []string) error {
	var task db.Task
	err := s.store.Tx(ctx, func(q *db.Queries) (err error) {
		if task, err = q.LockTask(ctx, tenant, taskID); err != nil {
			return err
		}
		all, err := admit.AddLabels(field, task.Labels, labels...)
		if err != nil || len(all) == len(task.Labels) {
			return err
		}
		if err := q.SetTaskLabels(ctx, task.Tenant, task.ID, all); err != nil {
			return err
		}
		return q.InsertEvent(ctx, taskLabelled(tenant, byKeyID, task.ID, all))
	})
	if err != nil {
		return err
	}
	s.events.Nudge()
	// Also when the task had the labels already: the call that stored them may have failed here, or still be here.
	if err := s.permits.RefreshTask(ctx, task); err != nil {
		return fault.Unavailable("the labelled data was not delivered: %s", strings.TrimPrefix(err.Error(), connect.CodeUnavailable.String()+": "))
	}
	return nil
}

func taskLabelled(tenant, byKeyID, taskID string, labels []string) []byte {
	return events.Encode(&v1.Event{
		Type: "task.labelled", Tenant: tenant, KeyId: byKeyID, TaskId: taskID,
		Details: map[string]string{"labels": strings.Join(labels, ",")},
	})
}
