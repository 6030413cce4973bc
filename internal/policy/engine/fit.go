package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/glovebox-dev/glovebox/internal/policy"
)

// Fit returns, as [policy.Errors], each part of the policy that exceeds a
// ceiling or the trust, or names a preset that the operator lacks. It only warns
// early: every decision enforces the same limits.
func (e *Engine) Fit(ctx context.Context) error {
	var faults policy.Errors
	note := func(line int, key, problem string) {
		if problem != "" {
			faults = append(faults, policy.Error{Line: line, Key: key, Message: problem})
		}
	}
	if line := e.egress.PublicLine; line > 0 {
		problem, err := e.fitBroad(ctx, needsPublic, "`default: public`")
		if err != nil {
			return err
		}
		note(line, "egress.default", problem)
	}
	for _, preset := range e.egress.Presets {
		problem, err := e.fitBroad(ctx, preset.Name, "the preset "+preset.Name)
		if err != nil {
			return err
		}
		if problem == "" && !e.offered[preset.Name] {
			problem = fmt.Sprintf("no host knows where %s downloads from; the operator sets that with `--preset %[1]s=URL`", preset.Name)
		}
		note(preset.Line, "egress.presets", problem)
	}
	for _, rule := range e.egress.Allow {
		problem, err := e.fitRule(ctx, rule)
		if err != nil {
			return err
		}
		note(rule.Line, "egress.allow", problem)
	}
	if len(faults) == 0 {
		return nil
	}
	slices.SortStableFunc(faults, func(a, b policy.Error) int { return a.Line - b.Line })
	return faults
}

// fitBroad checks a preset or the default, which a ceiling grants by name.
func (e *Engine) fitBroad(ctx context.Context, needs, what string) (string, error) {
	input := e.input(question{host: policy.Any, protocol: https}, nil)
	input["rule"] = object{"needs": ast.StringTerm(needs)}.term()
	v, err := consult(ctx, fitQuery, input)
	if err != nil {
		return "", err
	}
	return e.misfit(v, what), nil
}

func (e *Engine) fitRule(ctx context.Context, rule policy.Rule) (string, error) {
	if e.trust == "read-only" && slices.ContainsFunc(rule.Methods, unsafeMethod) {
		return readOnlyReason, nil
	}
	byProtocol := policyPorts(rule)
	for _, protocol := range slices.Backward(slices.Sorted(maps.Keys(byProtocol))) {
		q := question{host: rule.Host, port: byProtocol[protocol], protocol: protocol, methods: rule.Methods, readings: rule.Paths}
		if len(q.methods) == 0 && !q.opaque() {
			// No ceiling can list this method, so only one that limits none covers it.
			q.methods = []string{policy.Any}
		}
		if problem, err := e.fitPart(ctx, rule, q); problem != "" || err != nil {
			return problem, err
		}
	}
	return "", nil
}

// fitPart puts patterns where a request has readings. What no one rule of a
// ceiling covers, several may, so it then tries each half.
func (e *Engine) fitPart(ctx context.Context, rule policy.Rule, q question) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	var err error
	if q.paths, err = e.matchPaths(q.host, q.readings, nil); err != nil {
		return "", err
	}
	input := e.input(q, rule.Accepts)
	input["rule"], input["deny"] = namedRule(rule).term(), e.ceilingDeny.rules(q)
	// A rule that lists no methods still allows the safe ones.
	delete(input, "unsafe")
	input.flag("unsafe", q.opaque())
	v, err := consult(ctx, fitQuery, input)
	if err != nil {
		return "", err
	}
	first, second := q, q
	switch {
	case v.cause == causeCeiling && len(q.methods) > 1:
		first.methods, second.methods = halves(q.methods)
	case v.cause == causeCeiling && len(q.readings) > 1:
		first.readings, second.readings = halves(q.readings)
	default:
		return e.misfit(v, describe(rule, q)), nil
	}
	if problem, err := e.fitPart(ctx, rule, first); problem != "" || err != nil {
		return problem, err
	}
	return e.fitPart(ctx, rule, second)
}

func halves(items []string) (first, second []string) {
	return items[:len(items)/2], items[len(items)/2:]
}

func (e *Engine) misfit(v verdict, what string) string {
	switch v.cause {
	case causeAllow:
		return ""
	case causeDeny:
		return "a ceiling denies " + what + ": " + e.refusals[v.rule].message
	case causeReadOnly:
		return readOnlyReason
	case causeInexact:
		return fmt.Sprintf(inexactReason, e.trust)
	}
	return e.ceilings[v.ceiling].refuses(what)
}

func describe(rule policy.Rule, q question) string {
	what := fmt.Sprintf("%s to %s:%d", q.protocol, q.host, q.port)
	var with []string
	if !q.opaque() {
		method, path := "any method", "any path"
		if len(rule.Methods) > 0 {
			method = strings.Join(q.methods, " or ")
		}
		if len(q.readings) > 0 {
			path = fmt.Sprintf("the path %.80q", q.readings[0])
		}
		with = append(with, method, path)
	}
	if rule.Scope != "" {
		with = append(with, "the scope "+rule.Scope)
	}
	if len(rule.Accepts) > 0 {
		with = append(with, "the label "+strings.Join(rule.Accepts, " and "))
	}
	if len(with) > 0 {
		what += " with " + strings.Join(with, ", ")
	}
	return what
}
