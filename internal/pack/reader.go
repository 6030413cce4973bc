package pack

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/hostname"
)

// Fault is one thing that is wrong with a manifest or a family's file.
type Fault struct {
	File string `json:"file"`
	document.Error
}

// Faults are all that are wrong, by file and line.
type Faults []Fault

// Error gives one fault a line, and counts those past the first 50.
func (f Faults) Error() string {
	const most = 50
	var lines []string
	for _, fault := range f[:min(len(f), most)] {
		lines = append(lines, fault.File+": "+fault.Error.Error())
	}
	if len(f) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(f)-most))
	}
	return strings.Join(lines, "\n")
}

// maxManifestBytes leaves room for the schemas of an imported operation.
const maxManifestBytes = 512 << 10

var manifestKind = document.Kind{Noun: "manifest", MaxBytes: maxManifestBytes, MaxDepth: maxDepth}

// value is a node and the way to it. Its Node is nil for a key that is not there.
type value struct {
	*yaml.Node
	file, key string
	keyLine   int
}

func (v value) isSet() bool { return v.Node != nil }

// child returns the value of one of v's keys.
func (v value) child(key, n *yaml.Node) value {
	name := key.Value
	if !plainKey.MatchString(name) {
		name = document.Quote(name)
	}
	return value{Node: n, file: v.file, key: strings.TrimPrefix(v.key+"."+name, "."), keyLine: key.Line}
}

var plainKey = regexp.MustCompile(`^[$\w/-]{1,80}$`)

// atKey returns v for a fault that belongs on its key's line.
func (v value) atKey() value {
	v.Node = &yaml.Node{Line: v.keyLine}
	return v
}

// reader notes each fault and goes on, so that one pass finds them all.
type reader struct {
	builtIn bool
	faults  Faults
}

func (r *reader) fail(v value, format string, args ...any) {
	r.faults = append(r.faults, Fault{v.file, document.Error{Line: max(v.Line, 1), Key: v.key, Message: fmt.Sprintf(format, args...)}})
}

func (r *reader) err() error {
	if len(r.faults) == 0 {
		return nil
	}
	slices.SortStableFunc(r.faults, func(a, b Fault) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return r.faults
}

// open returns a file's document, which is not set after a fault.
func (r *reader) open(files Files, name string) value {
	root, fault := manifestKind.Read(string(files[name]))
	if fault != nil {
		r.faults = append(r.faults, Fault{name, *fault})
		return value{}
	}
	return value{Node: root, file: name, keyLine: 1}
}

// fold is the form in which keys and fixed values are compared.
func fold(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

// pairs calls read with each key of a mapping whose keys the author chooses. No value counts as no keys.
func (r *reader) pairs(v value, read func(name string, v value)) {
	if !v.isSet() || document.IsNull(v.Node) {
		return
	}
	if v.Kind != yaml.MappingNode {
		r.fail(v, "expected `key: value` pairs, found %s", document.Describe(v.Node))
	}
	for key, n := range document.Pairs(v.Node) {
		at := value{Node: key, file: v.file, key: v.key}
		switch {
		case key.Kind != yaml.ScalarNode:
			r.fail(at, "expected a key, found %s", document.Describe(key))
		case key.ShortTag() == "!!merge":
			r.fail(at, "merge keys (<<) are not supported; write the keys out")
		default:
			read(key.Value, v.child(key, n))
		}
	}
}

// keys returns the values of a mapping by their keys, which are among known in any letter case.
func (r *reader) keys(v value, known ...string) map[string]value {
	found := map[string]value{}
	r.pairs(v, func(written string, child value) {
		name := fold(written)
		at := value{Node: child.atKey().Node, file: v.file, key: v.key}
		switch {
		case found[name].isSet():
			r.fail(at, "the key %s is already set on line %d; merge the two", document.Quote(written), found[name].keyLine)
		case slices.Contains(known, name):
			found[name] = child
		default:
			r.fail(at, "unknown key %s; the nearest is %q (known here: %s)",
				document.Quote(written), document.Nearest(name, known), strings.Join(slices.Sorted(slices.Values(known)), ", "))
		}
	})
	return found
}

// require notes each key that is missing, with an example of its value.
func (r *reader) require(v value, found map[string]value, examples map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(examples)) {
		if !found[name].isSet() && (v.Kind == yaml.MappingNode || document.IsNull(v.Node)) {
			r.fail(v.atKey(), "`%s` is missing; add it, as in `%[1]s: %s`", name, examples[name])
		}
	}
}

// entries returns the entries of a list. A lone entry is a list of one, and no value is a list of none.
func entries(v value) []value {
	if !v.isSet() || document.IsNull(v.Node) {
		return nil
	}
	nodes := v.Content
	if v.Kind != yaml.SequenceNode {
		nodes = []*yaml.Node{v.Node}
	}
	list := make([]value, len(nodes))
	for i, n := range nodes {
		list[i] = value{Node: n, file: v.file, key: v.key, keyLine: n.Line}
	}
	return list
}

// limit is [entries] for a list whose last entry must not be commented out to mean all.
func (r *reader) limit(v value) []value {
	list := entries(v)
	if v.isSet() && len(list) == 0 {
		r.fail(v.atKey(), "is empty; list at least one, or remove the key")
	} else if r.isTooLong(v) {
		return list[:1]
	}
	return list
}

// maxEntries bounds each list that is not part of a schema or of a body.
const maxEntries = 256

func (r *reader) isTooLong(v value) bool {
	if len(entries(v)) > maxEntries {
		r.fail(v.atKey(), "has more than %d entries, which is the limit", maxEntries)
		return true
	}
	return false
}

// text returns a value without the spaces around it. Like the methods below, it returns zero for one that is not set.
func (r *reader) text(v value, expected string) string {
	if !v.isSet() {
		return ""
	}
	if v.Kind != yaml.ScalarNode || document.IsBlank(v.Node) {
		r.fail(v, "expected %s, found %s", expected, document.Describe(v.Node))
		return ""
	}
	return strings.TrimSpace(v.Value)
}

func (r *reader) word(v value, pattern *regexp.Regexp, expected string) string {
	text := r.text(v, expected)
	if text != "" && !pattern.MatchString(text) {
		r.fail(v, "expected %s, found %s", expected, document.Quote(text))
		return ""
	}
	return text
}

// choice returns which of options v is, in any letter case.
func (r *reader) choice(v value, options ...string) string {
	expected := "one of " + strings.Join(options, ", ")
	text := r.text(v, expected)
	for _, option := range options {
		if strings.EqualFold(option, text) {
			return option
		}
	}
	if text != "" {
		r.fail(v, "expected %s, found %s", expected, document.Quote(text))
	}
	return ""
}

func (r *reader) flag(v value) bool {
	switch text := r.text(v, "true or false"); fold(text) {
	case "true", "yes":
		return true
	case "false", "no", "":
	default:
		r.fail(v, "expected true or false, found %s", document.Quote(text))
	}
	return false
}

func (r *reader) number(v value, least, most uint64) uint64 {
	expected := fmt.Sprintf("a whole number from %d to %d", least, most)
	text := r.text(v, expected)
	number, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 64)
	if text != "" && (err != nil || number < least || number > most) {
		r.fail(v, "expected %s, found %s", expected, document.Quote(text))
		return 0
	}
	return number
}

// hosts reads names, `*.SUFFIX` patterns and `*`.
func (r *reader) hosts(list value) (hosts []string) {
	for _, entry := range r.limit(list) {
		text := r.text(entry, "a host name")
		switch host, err := hostname.Normal(text); {
		case text == "":
		case text == "*":
			hosts = append(hosts, text)
		case err != nil:
			r.fail(entry, "%s %v", document.Quote(text), err)
		default:
			hosts = append(hosts, host)
		}
	}
	return hosts
}
