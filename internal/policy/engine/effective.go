package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/policy"
)

// Effective is a rule as it binds now.
type Effective struct {
	policy.Rule
	// Source is a text, or else [CausePreset] or [CauseDefault].
	Source, Preset string
	// Ports maps the protocols of an allow rule to their ports. Zero is any.
	Ports map[string]uint16
	// Cause and Why say what takes from an allow rule, and Void that nothing is left of it.
	Cause, Why string
	Void       bool
}

// Allowed returns each allow rule, with the risk that all its requests have and with what the labels, the trust,
// the ceilings and whole denials take from it. A denial of some requests, and the tenant's Rego, may take more.
func (e *Engine) Allowed(ctx context.Context) ([]Effective, error) {
	rules := make([]Effective, len(e.grants))
	for i, g := range e.grants {
		rules[i] = Effective{Rule: g.Rule, Source: g.cause, Preset: g.preset, Ports: maps.Clone(g.ports)}
		if g.cause == CauseRule {
			rules[i].Source = SourcePolicy
		}
		if err := e.restrict(ctx, g, &rules[i]); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

// Denied returns the deny rules of the policy and of the ceilings.
func (e *Engine) Denied() (rules []Effective) {
	for _, d := range e.refusals {
		rules = append(rules, Effective{Rule: d.Rule, Source: d.source})
	}
	return rules
}

// Risky returns the ceilings' rules that state a risk above read.
func (e *Engine) Risky() (rules []Effective) {
	for _, c := range e.ceilings {
		for _, rule := range c.risky {
			rules = append(rules, Effective{Rule: rule, Source: c.source})
		}
	}
	return rules
}

func (e *Engine) restrict(ctx context.Context, g grant, rule *Effective) error {
	if missing := slices.DeleteFunc(slices.Clone(e.labels), func(label string) bool {
		return slices.Contains(g.Accepts, label) || slices.Contains(g.Accepts, policy.Any)
	}); len(missing) > 0 {
		rule.Void, rule.Cause = true, CauseLabel
		rule.Why = fmt.Sprintf("the task carries the label %s, which this rule does not accept", strings.Join(missing, " and "))
		return nil
	}
	rule.Void = true
	for _, protocol := range slices.Backward(slices.Sorted(maps.Keys(g.ports))) {
		if err := e.restrictProtocol(ctx, g, question{host: g.Host, port: g.ports[protocol], protocol: protocol}, rule); err != nil {
			return err
		}
	}
	return nil
}

// restrictProtocol asks whether a connection can be opened, and then about each method with all the rule's paths.
func (e *Engine) restrictProtocol(ctx context.Context, g grant, opening question, rule *Effective) error {
	passes := func(q question) (bool, verdict, error) {
		v, err := e.fitGrant(ctx, g, q)
		if err == nil && v.cause != causeAllow && rule.Cause == "" {
			rule.Cause, _, _ = e.trace(v)
			if rule.Why = e.misfit(v, describe(g.Rule, q)+e.withLabels()); v.cause == causeDeny {
				rule.Why = e.refusals[v.rule].message
			}
		}
		return v.cause == causeAllow, v, err
	}
	if opens, _, err := passes(opening); !opens {
		return err
	}
	a, err := e.ask(ctx, opening)
	if err != nil {
		return err
	}
	if slices.Index(policy.Risks(), a.Risk) > slices.Index(policy.Risks(), rule.Risk) {
		rule.Risk = a.Risk
	}
	if opening.opaque() {
		rule.Void = false
		return nil
	}
	methods := g.Methods
	if len(methods) == 0 {
		methods = []string{http.MethodGet, policy.Any}
	}
	limitsPaths := slices.ContainsFunc(e.ceilings, func(c ceiling) bool { return c.allow.hasPaths(g.Host) })
	for _, method := range methods {
		q := opening
		q.methods, q.readings = []string{method}, allowedPaths(g.Paths)
		ok, v, err := passes(q)
		if err != nil {
			return err
		}
		// A ceiling that refuses the paths as a whole may still allow some of them.
		rule.Void = rule.Void && !ok && method != policy.Any && (v.cause != causeCeiling || !limitsPaths)
	}
	rule.Risk = cmp.Or(rule.Risk, policy.Risks()[0])
	return nil
}

// fitGrant is the verdict of [Engine.Fit] on a part of a rule, for the task's labels and with the policy's own denials.
func (e *Engine) fitGrant(ctx context.Context, g grant, q question) (v verdict, err error) {
	if err := ctx.Err(); err != nil {
		return v, err
	}
	if len(q.methods) > 0 {
		if q.paths, err = e.matchPaths(q.host, q.readings, nil); err != nil {
			return v, err
		}
	}
	input := e.input(q, e.labels)
	input["rule"], input["deny"] = g.term, e.deny.rules(q)
	return consult(ctx, fitQuery, input)
}
