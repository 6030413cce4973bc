package permits

import (
	"context"
	"fmt"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// subject is whom a question is about: a sandbox, a task, or a task that the caller has yet to make.
type subject struct {
	task    db.Task
	sandbox db.Sandbox
	// rules lack their presets.
	rules  *egressv1.Rules
	trusts []string
	// stops say why it reaches nothing, whatever its rules.
	stops []string
}

func (who subject) fromPack() bool { return who.sandbox.CallID != "" }

// mustOversee refuses a key that would not see the approvals of the subject's task.
func (who subject) mustOversee(p *auth.Principal) error {
	if who.task.ID == "" || p.Reviews() {
		return nil
	}
	return p.MustOwn(who.task.ID, who.task.KeyID)
}

// mustSeeArguments guards the policy of a call's sandbox, which holds the host and path that its arguments named.
func (who subject) mustSeeArguments(p *auth.Principal) error {
	if err := who.mustOversee(p); err != nil || p.IsCleared(who.rules.Labels) {
		return err
	}
	return fault.Denied("task %s is labelled %s, so the policy that its tool call chose is withheld; use a key that is cleared",
		who.task.ID, strings.Join(who.rules.Labels, ", "))
}

// bounds returns what admission judges a policy by.
func (who subject) bounds(text, trust string) *egressv1.Rules {
	return &egressv1.Rules{Policy: text, TenantCeiling: who.rules.TenantCeiling, KeyCeiling: who.rules.KeyCeiling, Trust: trust}
}

func (s *Service) subject(ctx context.Context, p *auth.Principal, taskID, sandboxID string) (who subject, err error) {
	tenant := p.Tenant.Name
	if sandboxID != "" {
		if who.sandbox, err = store.Find(ctx, s.Store.GetSandbox, ids.Sandbox.Valid, "sandbox", tenant, sandboxID); err != nil {
			return who, err
		}
		if taskID == "" {
			taskID = who.sandbox.TaskID
		}
	}
	if taskID == "" {
		who.rules = &egressv1.Rules{Tenant: tenant, TenantCeiling: p.Tenant.Ceiling, KeyCeiling: p.Ceiling, Rego: p.Tenant.Rego}
		who.trusts = []string{""}
		return who, nil
	}
	if who.task, err = store.Find(ctx, s.Store.GetTask, ids.Task.Valid, "task", tenant, taskID); err != nil {
		return who, err
	} else if sandboxID != "" && who.sandbox.TaskID != taskID {
		return who, fault.Invalid("sandbox_id", "sandbox %s belongs to task %s, not %s", sandboxID, who.sandbox.TaskID, taskID)
	}
	bounds, err := s.Store.GetTaskBounds(ctx, tenant, taskID)
	if err != nil {
		return who, fmt.Errorf("look up task %s: %w", taskID, err)
	}
	who.rules = &egressv1.Rules{
		Tenant: tenant, Policy: who.task.Policy, TenantCeiling: bounds.TenantCeiling, KeyCeiling: bounds.Ceiling,
		Rego: bounds.Rego, Trust: who.sandbox.Trust, Labels: bounds.Labels,
	}
	if who.fromPack() {
		if err := who.mustSeeArguments(p); err != nil {
			return who, err
		}
		who.rules.Policy = who.sandbox.CallPolicy
	}
	if who.task.StoppedAt != nil {
		who.stops = []string{"The task has been stopped, so it reaches nothing and its policy cannot change."}
	}
	who.trusts, err = s.trusts(ctx, who)
	return who, err
}

func (s *Service) trusts(ctx context.Context, who subject) ([]string, error) {
	if who.sandbox.ID != "" {
		return []string{who.sandbox.Trust}, nil
	}
	trusts, err := s.Store.TrustsOfTask(ctx, who.task.Tenant, who.task.ID)
	if err == nil && len(trusts) == 0 {
		trusts, err = s.Store.LastTrustOfTask(ctx, who.task.Tenant, who.task.ID)
	}
	if len(trusts) == 0 {
		trusts = []string{""}
	}
	return trusts, err
}

// permitOf returns the permit that the subject has or would get. Presets are its own host's, or else the fleet's.
func (s *Service) permitOf(ctx context.Context, who subject) (*egressv1.Permit, *policy.Policy, error) {
	parsed, err := s.Parse(who.rules.Policy)
	if err != nil {
		return nil, nil, err
	}
	bindings, err := s.bindings(ctx, who.rules.Tenant, parsed)
	if err != nil {
		return nil, nil, err
	}
	who.rules.Presets, err = presetsOf(ctx, parsed, func() []*hostv1.Heartbeat {
		if heartbeat, ok := s.Fleet.Heartbeat(who.sandbox.HostID); ok {
			return []*hostv1.Heartbeat{heartbeat}
		}
		return s.Fleet.Offers()
	})
	return &egressv1.Permit{TaskId: who.task.ID, Rules: who.rules, Bindings: bindings}, parsed, err
}
