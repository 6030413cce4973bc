package engine

import (
	"iter"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/glovebox-dev/glovebox/internal/policy"
)

// index holds rules by host pattern, so that a question costs nothing for the rules of other hosts.
type index map[string][]entry

// entry is a rule as the module takes it.
type entry struct {
	term *ast.Term
	// patterns is nil if the rule does not limit paths. Otherwise the term's `paths` is id.
	patterns []string
	id       int
}

func (e *Engine) newEntry(rule object, patterns []string) entry {
	if len(patterns) == 0 {
		return entry{term: rule.term()}
	}
	e.pathLists++
	rule["paths"] = number(e.pathLists)
	return entry{term: rule.term(), patterns: patterns, id: e.pathLists}
}

func (x index) add(pattern string, rule entry) { x[pattern] = append(x[pattern], rule) }

// over yields the rules whose host pattern covers host.
func (x index) over(host string) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for pattern := range patternsOver(host) {
			for _, rule := range x[pattern] {
				if !yield(rule) {
					return
				}
			}
		}
	}
}

// rules returns those for a host, less any whose paths are known not to matter.
func (x index) rules(q question) *ast.Term {
	var terms []*ast.Term
	for rule := range x.over(q.host) {
		if rule.patterns == nil || len(q.methods) == 0 || q.paths.involves(rule.id) {
			terms = append(terms, rule.term)
		}
	}
	return ast.ArrayTerm(terms...)
}

func (x index) hasPaths(host string) bool {
	for rule := range x.over(host) {
		if rule.patterns != nil {
			return true
		}
	}
	return false
}

// speaks reports whether an allow rule for a host has the protocol, on any port.
func (x index) speaks(host, protocol string) bool {
	ports, key := ast.StringTerm("ports"), ast.StringTerm(protocol)
	for rule := range x.over(host) {
		if rule.term.Get(ports).Get(key) != nil {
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
