package sandboxed

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

// object is a policy, or a part of one. It is only ever encoded, so no value can become a key or a rule.
type object = map[string]any

// rule allows requests to the target's host and port. Without methods or a pattern it allows all.
func (t *target) rule(p call.Approved, methods []string, pattern string) object {
	rule := object{"host": t.host, "port": t.port}
	if len(methods) > 0 {
		rule["methods"] = methods
	}
	if pattern != "" {
		rule["paths"] = []string{pattern}
	}
	if t.scheme == "http" {
		rule["tls"] = "optional"
	} else if scope := p.Terms.GetTokenScope(); scope != "" {
		rule["token_scope"] = scope
	}
	return rule
}

// rules are what a target adds to a `run` pack's policy. A nil one adds nothing.
func (t *target) rules(p call.Approved) []object {
	if t == nil {
		return nil
	}
	if p.Target.Reach == reachPath {
		return []object{t.rule(p, p.Target.Methods, t.path+"/**")}
	}
	rules := []object{t.rule(p, p.Target.Methods, "")}
	for _, host := range p.Terms.GetHosts() {
		further := t.rule(p, p.Target.Methods, "")
		further["host"] = host
		delete(further, "port")
		delete(further, "token_scope")
		rules = append(rules, further)
	}
	return rules
}

// planPolicy returns a plan with the pack's policy, the further rules, and the admin's terms.
func planPolicy(p call.Approved, further []object) (*call.Plan, error) {
	policy := object{}
	if len(p.Policy) > 0 {
		decoded, err := pack.Decode(p.Policy)
		if err != nil {
			return nil, fmt.Errorf("the policy of %s: %w", p.Name, err)
		}
		policy = lowerKeys(decoded)
	}
	egress := lowerKeys(policy["egress"])
	var rules []object
	for _, written := range asList(egress["allow"]) {
		rule := lowerKeys(written)
		// With a target, the credential is for that alone.
		if scope := p.Terms.GetTokenScope(); scope != "" && p.Target == nil && rule["token_scope"] == nil && inspected(rule) {
			rule["token_scope"] = scope
		}
		rules = append(rules, rule)
	}
	rules = append(rules, further...)

	plan := new(call.Plan)
	for _, rule := range rules {
		for _, label := range p.Terms.GetAccepts() {
			rule["accepts"] = append(asList(rule["accepts"]), label)
		}
		if scope, ok := rule["token_scope"].(string); ok && !slices.Contains(plan.Scopes, scope) {
			plan.Scopes = append(plan.Scopes, scope)
		}
	}
	if len(rules) > 0 {
		egress["allow"], policy["egress"] = rules, egress
	}
	if len(policy) == 0 {
		return plan, nil
	}
	encoded, err := json.Marshal(policy)
	plan.Policy = string(encoded)
	return plan, err
}

func inspected(rule object) bool {
	protocol, _ := rule["protocol"].(string)
	tls, _ := rule["tls"].(string)
	return !strings.EqualFold(protocol, "tcp") && !strings.EqualFold(tls, "passthrough")
}

// lowerKeys copies an object. A policy's keys ignore case.
func lowerKeys(value any) object {
	written, _ := value.(object)
	lowered := make(object, len(written))
	for key, member := range written {
		lowered[strings.ToLower(key)] = member
	}
	return lowered
}

// asList takes a lone entry for a list of one, as a policy does.
func asList(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}
