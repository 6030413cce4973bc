package rehearsal

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// The states of an allow rule.
const active, narrowed, void = "active", "narrowed", "void"

// Effective returns the part of a sandbox's effective policy that its permit holds.
func Effective(ctx context.Context, permit *egressv1.Permit) (*v1.EffectivePolicy, error) {
	j, err := newJudge(permit)
	if err != nil {
		return nil, err
	}
	allowed, err := j.engine.Allowed(ctx)
	if err != nil {
		return nil, err
	}
	files := &v1.EffectiveFiles{ScratchRoot: j.parsed.Files().ScratchRoot, Deny: j.parsed.Files().Deny}
	files.Read, files.Write, files.ReadOnly = j.parsed.Trees()
	out := &v1.EffectivePolicy{
		TaskId: permit.TaskId, Policy: j.Rules.Policy, Trust: j.Rules.Trust, Labels: j.Rules.Labels,
		Rego: j.Rules.Rego != "", Files: files, Declared: j.parsed.Declared(),
	}
	for _, rule := range allowed {
		out.Allow = append(out.Allow, j.allowMessage(rule))
	}
	for _, rule := range j.engine.Denied() {
		out.Deny = append(out.Deny, ruleMessage(rule))
	}
	for _, rule := range j.engine.Risky() {
		out.Risky = append(out.Risky, ruleMessage(rule))
	}
	for _, name := range j.parsed.Presets() {
		if !slices.ContainsFunc(j.Rules.Presets, func(p *egressv1.Preset) bool { return p.Name == name }) {
			out.Warnings = append(out.Warnings, fmt.Sprintf("The host does not know where %s downloads from, so that preset allows nothing.", name))
		}
	}
	return out, nil
}

func (j *judge) allowMessage(rule engine.Effective) *v1.EffectiveRule {
	m := ruleMessage(rule)
	m.State, m.Cause, m.Reason = active, rule.Cause, rule.Why
	for _, b := range j.Bindings {
		if rule.Scope != "" && (policy.Credential{Host: rule.Host, Scope: rule.Scope}).ServedBy(b) {
			m.SecretRisk = higher(m.SecretRisk, b.Risk)
		}
	}
	opaque := rule.Protocol == "tcp" || rule.TLS == "passthrough"
	switch {
	case rule.Void:
		m.State = void
	case rule.Scope != "" && m.SecretRisk == "":
		m.State, m.Cause, m.Reason = void, causeSecret, "no secret is stored for this host and the scope "+rule.Scope
	case opaque && rule.Risk != "" && rule.Risk != "read" && !j.declares(rule.Risk):
		m.State, m.Cause = void, causeUndeclared
		m.Reason = fmt.Sprintf("a connection that cannot be inspected has risk %s, which the policy does not list under `risk`", rule.Risk)
	case rule.Cause != "":
		m.State = narrowed
	}
	return m
}

func ruleMessage(rule engine.Effective) *v1.EffectiveRule {
	m := &v1.EffectiveRule{
		Source: rule.Source, Line: uint32(rule.Line), Preset: rule.Preset, Host: rule.Host, Methods: rule.Methods, Paths: rule.Paths,
		Scope: rule.Scope, Risk: rule.Risk, Accepts: rule.Accepts, Reason: rule.Reason,
	}
	for _, protocol := range slices.Backward(slices.Sorted(maps.Keys(rule.Ports))) {
		m.Ports = append(m.Ports, &v1.EffectivePort{Protocol: protocol, Port: uint32(rule.Ports[protocol])})
	}
	if rule.Ports == nil && rule.Port != 0 {
		m.Ports = []*v1.EffectivePort{{Port: uint32(rule.Port)}}
	}
	return m
}
