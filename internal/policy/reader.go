package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
)

// value is a node and the way to it.
type value struct {
	*yaml.Node
	key     string // such as "files.deny"
	keyLine int
}

// atKey returns v for a fault that belongs on its key's line.
func (v value) atKey() value { return value{Node: &yaml.Node{Line: v.keyLine}, key: v.key} }

// fields maps the keys of a mapping, in lower case, to what reads their values.
type fields map[string]func(value)

// reader gives sections their values. It notes each fault and goes on, so that one pass finds them all.
type reader struct {
	// ceiling is whether the text is a ceiling, whose egress rules can say more than a policy's.
	ceiling         bool
	errors          Errors
	rules, patterns int
	// overflow is set once there are too many rules. It stands for all other faults.
	overflow *Error
}

func (r *reader) fail(v value, format string, args ...any) {
	r.errors = append(r.errors, Error{Line: max(v.Line, 1), Key: v.key, Message: fmt.Sprintf(format, args...)})
}

// faults returns what was found, by line, or nil.
func (r *reader) faults() Errors {
	if r.overflow != nil {
		return Errors{*r.overflow}
	}
	slices.SortStableFunc(r.errors, func(a, b Error) int { return a.Line - b.Line })
	return r.errors
}

// fold is the form in which keys and fixed values are compared.
func fold(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

// mapping reads each key of v in the order written. No value counts as no keys.
func (r *reader) mapping(v value, known fields) {
	if document.IsNull(v.Node) {
		return
	}
	names := slices.Sorted(maps.Keys(known))
	if v.Kind != yaml.MappingNode {
		r.fail(v, "expected `key: value` pairs (%s), found %s", strings.Join(names, ", "), document.Describe(v.Node))
		return
	}
	for pair := range slices.Chunk(v.Content, 2) {
		key, name := value{Node: pair[0], key: v.key}, fold(pair[0].Value)
		switch read, ok := known[name]; {
		case ok:
			read(value{Node: pair[1], key: strings.TrimPrefix(v.key+"."+name, "."), keyLine: key.Line})
		case key.Kind != yaml.ScalarNode:
			r.fail(key, "expected a key, found %s", document.Describe(key.Node))
		case name == "<<":
			r.fail(key, "merge keys (<<) are not supported; write the keys out")
		default:
			closest := document.Nearest(name, names)
			r.fail(key, "unknown key %s; the nearest is %q (known here: %s)", document.Quote(key.Value), closest, strings.Join(names, ", "))
		}
	}
}

// entries returns the entries of a list. A lone entry is a list of one, and no value is a list of none.
func entries(v value) []value {
	nodes := v.Content
	switch {
	case document.IsNull(v.Node):
		return nil
	case v.Kind != yaml.SequenceNode:
		nodes = []*yaml.Node{v.Node}
	}
	list := make([]value, len(nodes))
	for i, n := range nodes {
		list[i] = value{Node: n, key: v.key, keyLine: n.Line}
	}
	return list
}

// ruleList returns the entries of a list and counts them against [MaxRules].
func (r *reader) ruleList(v value) []value {
	list := entries(v)
	if r.overflow == nil && r.rules+len(list) > MaxRules {
		r.overflow = document.FaultAt(list[MaxRules-r.rules].Line, "the policy has more than %d rules, which is the limit", MaxRules)
	}
	if r.overflow != nil {
		return nil
	}
	r.rules += len(list)
	return list
}

// text returns a value as it is written, unless it is blank or not a single value.
func (r *reader) text(v value, expected string) (string, bool) {
	if v.Kind != yaml.ScalarNode || document.IsBlank(v.Node) {
		r.fail(v, "expected %s, found %s", expected, document.Describe(v.Node))
		return "", false
	}
	return v.Value, true
}

// choice returns which of options v is, in any letter case, or "" after a fault.
func (r *reader) choice(v value, options ...string) string {
	expected := strings.Join(options, " or ")
	text, ok := r.text(v, expected)
	if ok && slices.Contains(options, fold(text)) {
		return fold(text)
	}
	if ok {
		r.fail(v, "expected %s, found %s", expected, document.Quote(text))
	}
	return ""
}
