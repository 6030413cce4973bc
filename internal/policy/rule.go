package policy

import (
	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
)

// Any stands for every host in a deny rule, and for every host, preset, scope or label in a ceiling.
const Any = "*"

// Risks are the risks that a rule can state, lowest first.
func Risks() []string { return []string{"read", "write", "billing", "deploy", "pii"} }

// Rule is an entry of `egress.allow` or `egress.deny`. What was not written is zero.
type Rule struct {
	Line int
	// Host is a name or a *.suffix pattern in normal form, or [Any].
	Host string
	Port uint16
	// TLS is "required", "optional" or "passthrough". Protocol is "http" or "tcp".
	TLS, Protocol string
	// Methods are in upper case. Paths hold every reading of each pattern written.
	Methods, Paths []string
	Scope, Env     string
	Accepts        []string
	// Reason belongs to a deny rule.
	Reason string
	// Scopes belong to a ceiling's rule.
	Scopes []string
	// Risk, in a task's policy, can only add to what the ceilings state.
	Risk string
}

// LimitsRequests reports whether only an inspected connection can be held to the rule.
func (r Rule) LimitsRequests() bool { return len(r.Methods)+len(r.Paths) > 0 }

func (r *reader) denyRule(entry value) (Rule, bool) {
	var rule Rule
	ok := r.rule(entry, &rule, true, fields{"reason": func(v value) { rule.Reason = r.reason(v) }})
	return rule, ok
}

func (r *reader) allowRule(entry value) (Rule, bool) {
	var rule Rule
	known := fields{
		"tls":         func(v value) { rule.TLS = r.choice(v, "required", "optional", "passthrough") },
		"protocol":    func(v value) { rule.Protocol = r.choice(v, "http", "tcp") },
		"token_scope": func(v value) { rule.Scope = r.word(v, scopeWord) },
		"token_env":   func(v value) { rule.Env = r.word(v, variableWord) },
		"accepts":     func(v value) { rule.Accepts = r.words(v, labelWord) },
		"risk":        func(v value) { rule.Risk = r.choice(v, Risks()...) },
	}
	if r.ceiling {
		known["scopes"] = func(v value) { rule.Scopes = r.words(v, scopeWord) }
	}
	if !r.rule(entry, &rule, r.ceiling, known) {
		return rule, false
	}
	if conflict := rule.conflict(r.ceiling); conflict != "" {
		r.fail(entry, "%s", conflict)
		return rule, false
	}
	return rule, true
}

// rule reads the keys that all rules have, and those in known. It reports whether it found no fault.
func (r *reader) rule(entry value, rule *Rule, anyHost bool, known fields) bool {
	if entry.Kind != yaml.MappingNode {
		example := "api.shop.example"
		if host, err := NormalHost(entry.Value); err == nil {
			example = host
		}
		r.fail(entry, "expected a rule, such as {host: %s}, found %s", scalar(example), document.Describe(entry.Node))
		return false
	}
	rule.Line = entry.Line
	known["host"] = func(v value) { rule.Host = r.host(v, anyHost) }
	known["port"] = func(v value) { rule.Port = r.port(v) }
	known["methods"] = func(v value) { rule.Methods = r.words(r.limit(v), methodWord) }
	known["paths"] = func(v value) { rule.Paths = r.pathPatterns(r.limit(v)) }
	before := len(r.errors)
	r.mapping(entry, known)
	if len(r.errors) == before && rule.Host == "" {
		r.fail(entry, "a rule needs a `host`")
	}
	return len(r.errors) == before
}

// conflict says which keys of an allow rule do not go together, if any.
func (r Rule) conflict(inCeiling bool) string {
	opaque := ""
	if r.Protocol == "tcp" {
		opaque = "`protocol: tcp`"
	} else if r.TLS == "passthrough" {
		opaque = "`tls: passthrough`"
	}
	switch {
	case r.Protocol == "tcp" && r.TLS != "":
		return "`protocol: tcp` carries bytes as they are, with or without TLS; remove `tls`"
	case r.Protocol == "tcp" && r.Port == 0 && !inCeiling:
		return "`protocol: tcp` needs a `port`"
	case opaque != "" && r.LimitsRequests():
		return opaque + " is not inspected, so `methods` and `paths` cannot be enforced; remove them"
	case opaque != "" && (r.Scope != "" || r.Env != "" || len(r.Scopes) > 0):
		return opaque + " is not inspected, so it cannot carry a token; remove the scope"
	case r.Env != "" && r.Scope == "":
		return "`token_env` needs a `token_scope`, which says whose token it holds"
	}
	return ""
}
