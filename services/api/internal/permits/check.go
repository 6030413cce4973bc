package permits

import (
	"context"
	"errors"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
)

// Check is [Service.Admit] as a report, which also covers a ceiling, a Rego module and standing rules that are not stored yet.
func (s *Service) Check(ctx context.Context, p *auth.Principal, req *v1.CheckPolicyRequest) (*v1.CheckPolicyResponse, error) {
	report := &v1.CheckPolicyResponse{}
	parsed, err := policy.Parse(req.Policy)
	addFaults(report, "policy", err)
	rules := &egressv1.Rules{Policy: req.Policy, TenantCeiling: p.Tenant.Ceiling, KeyCeiling: p.Ceiling, Trust: req.Trust}
	if req.Ceiling != nil {
		_, err := policy.ParseCeiling(*req.Ceiling)
		addFaults(report, "ceiling", err)
		rules.TenantCeiling, rules.KeyCeiling = *req.Ceiling, nil
	}
	report.Readable = len(report.Faults) == 0
	if report.Readable && parsed.HasEgress() {
		faults, err := s.fit(ctx, parsed, rules)
		if err != nil {
			return nil, err
		}
		addFaults(report, "policy", faults)
		if report.Warnings, err = s.missingSecrets(ctx, p.Tenant.Name, parsed); err != nil {
			return nil, err
		}
	}
	if req.Rego != nil {
		// Compiling costs time, and only an admin could store the module.
		if !p.Administers() {
			return nil, fault.Denied("checking a Rego module needs an admin's key without a ceiling")
		}
		err := engine.CheckRego(*req.Rego)
		addFaults(report, "rego", err)
		report.Readable = report.Readable && err == nil
	}
	if req.Rules != nil {
		_, err := policy.ParseStanding(*req.Rules)
		addFaults(report, "rules", err)
		report.Readable = report.Readable && err == nil
	}
	return report, nil
}

func addFaults(report *v1.CheckPolicyResponse, source string, err error) {
	faults, byLine := errors.AsType[policy.Errors](err)
	if err != nil && !byLine {
		faults = policy.Errors{{Message: err.Error()}}
	}
	for _, f := range faults {
		report.Faults = append(report.Faults, &v1.PolicyFault{Source: source, Line: uint32(f.Line), Key: f.Key, Message: f.Message})
	}
}
