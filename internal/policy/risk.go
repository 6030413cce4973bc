package policy

import (
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/document"
)

// gatedRisks are the risks that stop at the gate.
func gatedRisks() []string { return Risks()[1:] }

const readIsNeverAsked = "`read` never stops at the gate, so there is nothing to ask about; remove it"

// Declared returns the risks and scopes to ask about once, before the task starts, as a sorted set.
func (p *Policy) Declared() []string { return slices.Clone(p.declared) }

// declared reads `risk`. It needs the egress rules, whose scopes it may name.
func (r *reader) declared(list value, egress Egress) []string {
	var scopes, declared []string
	for _, rule := range egress.Allow {
		if rule.Scope != "" {
			scopes = append(scopes, rule.Scope)
		}
	}
	scopes = sortedSet(scopes)
	// A rule with a fault is left out of egress, and its scope must not be reported as a second fault.
	allScopesKnown := !slices.ContainsFunc(r.errors, func(e Error) bool { return strings.HasPrefix(e.Key, "egress") })
	for _, entry := range r.ruleList(list) {
		text, ok := r.text(entry, "a risk or a scope")
		switch text = strings.TrimSpace(text); {
		case !ok:
		case fold(text) == "read":
			r.fail(entry, readIsNeverAsked)
		case slices.Contains(gatedRisks(), fold(text)):
			declared = append(declared, fold(text))
		case slices.Contains(scopes, text):
			declared = append(declared, text)
		case strings.ContainsAny(text, ",; "):
			r.fail(entry, "%s looks like several entries; write them as a list, such as [deploy, billing]", document.Quote(text))
		case allScopesKnown:
			r.fail(entry, "%s is neither a risk (%s) nor the `token_scope` of a rule in this policy; the nearest is %q",
				document.Quote(text), strings.Join(gatedRisks(), ", "), document.Nearest(text, slices.Concat(gatedRisks(), scopes)))
		}
	}
	return sortedSet(declared)
}
