package engine

import (
	"iter"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/glovebox-dev/glovebox/internal/policy"
)

// index holds rules by host pattern, so that a question costs nothing for the rules of other hosts.
type index map[string]bucket

type bucket struct {
	rules    []*ast.Term
	hasPaths bool
}

func (x index) add(pattern string, rule object) {
	b := x[pattern]
	x[pattern] = bucket{append(b.rules, rule.term()), b.hasPaths || rule["paths"] != nil}
}

func (x index) rules(host string) *ast.Term {
	var rules []*ast.Term
	for pattern := range patternsOver(host) {
		rules = append(rules, x[pattern].rules...)
	}
	return ast.ArrayTerm(rules...)
}

func (x index) hasPaths(host string) bool {
	for pattern := range patternsOver(host) {
		if x[pattern].hasPaths {
			return true
		}
	}
	return false
}

// speaks reports whether an allow rule for a host has the protocol, on any port.
func (x index) speaks(host, protocol string) bool {
	ports, key := ast.StringTerm("ports"), ast.StringTerm(protocol)
	for pattern := range patternsOver(host) {
		if slices.ContainsFunc(x[pattern].rules, func(rule *ast.Term) bool { return rule.Get(ports).Get(key) != nil }) {
			return true
		}
	}
	return false
}

// patternsOver yields each pattern for which [policy.HostMatches] holds, narrowest first.
func patternsOver(host string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if host != policy.Any && !yield(host) {
			return
		}
		_, rest, more := strings.Cut(strings.TrimPrefix(host, "*."), ".")
		for ; more; _, rest, more = strings.Cut(rest, ".") {
			if !yield("*." + rest) {
				return
			}
		}
		yield(policy.Any)
	}
}
