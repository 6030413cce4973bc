package policy

import (
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/policy/urlpath"
)

// wordKind is a kind of name in an egress rule.
type wordKind struct {
	expected string
	pattern  *regexp.Regexp
	// recase, if set, gives the letter case in which such names are compared.
	recase func(string) string
	// hasAny is whether a ceiling's list may say [Any].
	hasAny bool
}

var (
	methodWord   = wordKind{"one HTTP method for each entry, as in [GET, POST]", regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,31}$`), strings.ToUpper, false}
	labelWord    = wordKind{"one label for each entry, as in [pii, confidential]", regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:-]{0,63}$`), strings.ToLower, true}
	scopeWord    = wordKind{"a scope, such as tickets:write", regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:/-]{0,127}$`), nil, true}
	variableWord = wordKind{"a variable's name, such as TICKETS_TOKEN", regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`), nil, false}
)

// NormalMethod returns an HTTP method in upper case, and whether a rule could name it.
func NormalMethod(method string) (string, bool) {
	return strings.ToUpper(method), methodWord.pattern.MatchString(method)
}

func (r *reader) word(v value, kind wordKind) string {
	text, ok := r.text(v, kind.expected)
	switch text = strings.TrimSpace(text); {
	case !ok:
	case !kind.pattern.MatchString(text):
		r.fail(v, "expected %s, found %s", kind.expected, document.Quote(text))
	case kind.recase != nil:
		return kind.recase(text)
	}
	return text
}

func (r *reader) words(list value, kind wordKind) []string {
	var words []string
	for _, entry := range entries(list) {
		if r.ceiling && kind.hasAny && entry.Value == Any {
			words = append(words, Any)
		} else {
			words = append(words, r.word(entry, kind))
		}
	}
	return sortedSet(words)
}

// limit refuses an empty list: commenting out the last entry must not turn "only these" into "all".
func (r *reader) limit(list value) value {
	if document.IsNull(list.Node) || list.Kind == yaml.SequenceNode && len(list.Content) == 0 {
		r.fail(list.atKey(), "is empty; list at least one, or remove the key to mean all")
	}
	return list
}

func (r *reader) host(v value, anyHost bool) string {
	if v.Kind == yaml.SequenceNode {
		r.fail(v, "expected one host, found a list; give each host a rule of its own")
		return ""
	}
	text, ok := r.text(v, "a host name")
	if !ok || anyHost && strings.TrimSpace(text) == Any {
		return strings.TrimSpace(text)
	}
	host, err := NormalHost(text)
	if err != nil {
		r.fail(v, "%v", err)
	}
	return host
}

func (r *reader) port(v value) uint16 {
	const expected = "one port, from 1 to 65535"
	text, ok := r.text(v, expected)
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if ok && (err != nil || port == 0) {
		r.fail(v, "expected %s, found %s", expected, document.Quote(text))
	}
	return uint16(port)
}

// reason returns one line, since it is sent in a header.
func (r *reader) reason(v value) string {
	text, _ := r.text(v, "a reason to show with the refusal")
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > 500 || strings.ContainsFunc(text, document.IsControl) {
		r.fail(v, "expected at most 500 bytes of text without control characters")
	}
	return text
}

func (r *reader) pathPatterns(list value) []string {
	var all []string
	for _, entry := range entries(list) {
		written, ok := r.text(entry, "a path, such as /v1/items/**")
		if !ok || r.overflow != nil {
			continue
		}
		patterns, err := urlpath.Patterns(written)
		if strings.ContainsFunc(written, isInvisible) {
			r.fail(entry, "%s holds an invisible character", document.Quote(written))
		} else if err != nil {
			r.fail(entry, "%s %v", document.Quote(written), err)
		}
		if r.patterns += max(len(patterns), 1); r.patterns > maxPatterns {
			r.overflow = document.FaultAt(entry.Line, "the policy has more than %d paths in its egress rules, which is the limit", maxPatterns)
		}
		all = append(all, patterns...)
	}
	return sortedSet(all)
}
