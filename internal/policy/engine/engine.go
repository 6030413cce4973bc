// Package engine decides what a sandbox may reach.
//
// The policy and the ceilings become data (data.go), indexed by host. Each
// question goes to one Rego module (egress.rego) with the rules for its host,
// and then to the tenant's own module, which can only refuse. Answers are cached.
package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
)

// Engine holds one task's rules. They never change, and it is safe for concurrent use.
type Engine struct {
	tenant, trust string
	labels        []string
	egress        policy.Egress
	// offered names the presets that the operator has.
	offered map[string]bool

	allow, deny index
	// raising holds the policy's allow rules that state a risk, to be matched as denials are.
	raising index
	// ceilingDeny is the part of deny that the policy's author does not control.
	ceilingDeny index
	// ceilings holds the tenant's, then the key's if there is one.
	ceilings []ceiling
	// grants and refusals give meaning to the ids of allow and deny rules.
	grants   []grant
	refusals []denial
	// pathLists counts the rules that limit paths.
	pathLists int
	// tenantModule is nil if the tenant has none.
	tenantModule *tenantModule

	cache cache
}

type ceiling struct {
	source, name, defaultReason string
	allow                       index
	// risky holds its rules that state a risk above read.
	risky []policy.Rule
}

// New checks and indexes rules. A fault in the policy itself is a [policy.Errors].
// Whether the policy fits its ceilings is left to [Engine.Fit].
func New(rules *egressv1.Rules) (*Engine, error) {
	if !slices.Contains([]string{"", "read-only", "api", "code", "untrusted", "strict"}, rules.GetTrust()) {
		return nil, fmt.Errorf("unknown trust %q", rules.GetTrust())
	}
	parsed, err := policy.Parse(rules.GetPolicy())
	if err != nil {
		return nil, err
	}
	e := &Engine{
		tenant: rules.GetTenant(), trust: rules.GetTrust(), egress: parsed.Egress(),
		offered: map[string]bool{}, allow: index{}, deny: index{}, raising: index{}, ceilingDeny: index{},
	}
	for _, label := range rules.GetLabels() {
		e.labels = append(e.labels, strings.ToLower(label))
	}
	slices.Sort(e.labels)
	e.labels = slices.Compact(e.labels)

	e.addPolicy()
	if err := e.addPresets(rules.GetPresets()); err != nil {
		return nil, err
	}
	if err := e.addCeiling(SourceTenantCeiling, "the tenant's ceiling", rules.GetTenantCeiling()); err != nil {
		return nil, err
	}
	if rules != nil && rules.KeyCeiling != nil {
		if err := e.addCeiling(SourceKeyCeiling, "the key's ceiling", rules.GetKeyCeiling()); err != nil {
			return nil, err
		}
	}
	if e.tenantModule, err = compileTenant(rules.GetRego()); err != nil {
		return nil, fmt.Errorf("the tenant's Rego: %w", err)
	}
	return e, nil
}

// ceilingRules returns each ceiling's allow rules for a question.
func (e *Engine) ceilingRules(q question) *ast.Term {
	terms := make([]*ast.Term, len(e.ceilings))
	for i, c := range e.ceilings {
		terms[i] = c.allow.rules(q)
	}
	return ast.ArrayTerm(terms...)
}

// readsPath reports whether any rule's answer for a host can depend on the path.
func (e *Engine) readsPath(host string) bool {
	return e.allow.hasPaths(host) || e.deny.hasPaths(host) || e.raising.hasPaths(host) ||
		slices.ContainsFunc(e.ceilings, func(c ceiling) bool { return c.allow.hasPaths(host) }) ||
		e.regoReadsPath()
}

func (e *Engine) regoReadsPath() bool { return e.tenantModule != nil && e.tenantModule.readsPath }
