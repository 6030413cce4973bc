package permits

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Admit refuses a task's policy if it exceeds a ceiling or the trust, or names
// a secret that is not stored. trust is empty where no sandbox is concerned yet.
func (s *Service) Admit(ctx context.Context, p *auth.Principal, task db.Task, trust string) error {
	if task.Policy == "" {
		return nil
	}
	parsed, err := s.Parse(task.Policy)
	if err != nil || !parsed.HasEgress() {
		return err
	}
	rules := &egressv1.Rules{Policy: task.Policy, TenantCeiling: p.Tenant.Ceiling, KeyCeiling: p.Ceiling, Trust: trust}
	if task.KeyID != p.KeyID {
		owner, err := s.Store.GetKey(ctx, task.KeyID)
		if err != nil {
			return err
		}
		rules.KeyCeiling = owner.Ceiling
	}
	faults, err := s.fit(ctx, parsed, rules)
	if err != nil {
		return err
	}
	if len(faults) > 0 {
		return fault.Denied("policy: %v", faults)
	}
	missing, err := s.missingSecrets(ctx, p.Tenant.Name, parsed)
	if err == nil && len(missing) > 0 {
		err = fault.Precondition("policy: %s", missing[0])
	}
	return err
}

// fit returns what in a policy exceeds its ceilings or its trust. It completes rules with the fleet's presets.
func (s *Service) fit(ctx context.Context, parsed *policy.Policy, rules *egressv1.Rules) (_ policy.Errors, err error) {
	if rules.Presets, err = presetsOf(ctx, parsed, s.Fleet.Offers); err != nil {
		return nil, err
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(rules)
	if err != nil {
		return nil, fmt.Errorf("encode a policy's rules: %w", err)
	}
	return s.verdicts.get(encoded, func() (policy.Errors, error) {
		judge, err := engine.New(rules)
		if err != nil {
			return nil, fault.Precondition("the policy cannot be checked: %v", err)
		}
		err = judge.Fit(ctx)
		if faults, ok := errors.AsType[policy.Errors](err); ok {
			return faults, nil
		}
		return nil, err
	})
}

// missingSecrets says what to do about each rule whose token_scope has no secret.
func (s *Service) missingSecrets(ctx context.Context, tenant string, parsed *policy.Policy) (missing []string, err error) {
	bindings, err := s.bindings(ctx, tenant, parsed)
	if err != nil {
		return nil, err
	}
	for _, c := range parsed.Credentials() {
		if !slices.ContainsFunc(bindings, c.ServedBy) {
			missing = append(missing, fmt.Sprintf("token_scope %s has no stored secret for %s; an admin stores one with "+
				"`glovebox secret put NAME --host '%[2]s' --scope %[1]s`", c.Scope, c.Host))
		}
	}
	return slices.Compact(missing), nil
}

// DeclaredRisks returns the risks that a policy's `risk` key stands for: those that it names, and those of its scopes' secrets.
func (s *Service) DeclaredRisks(ctx context.Context, tenant string, parsed *policy.Policy) (risks []string, err error) {
	bindings, err := s.bindings(ctx, tenant, parsed)
	for _, name := range parsed.Declared() {
		if slices.Contains(policy.Risks(), name) {
			risks = append(risks, name)
			continue
		}
		for _, b := range bindings {
			if b.Scope == name {
				// Declaring a scope asks for an approval, which `read` never gets.
				risks = append(risks, strings.Replace(b.Risk, "read", "write", 1))
			}
		}
	}
	return risks, err
}

// SecretRisks returns the risks above read of the stored secrets that a policy can use.
func (s *Service) SecretRisks(ctx context.Context, tenant, text string) (risks []string, err error) {
	parsed, err := s.Parse(text)
	if err != nil {
		return nil, err
	}
	bindings, err := s.bindings(ctx, tenant, parsed)
	for _, b := range bindings {
		if b.Risk != "read" {
			risks = append(risks, b.Risk)
		}
	}
	return risks, err
}
