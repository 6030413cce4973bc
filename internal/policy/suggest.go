package policy

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy/urlpath"
)

// detail is how closely a suggestion follows the attempts.
type detail int

const (
	byPath detail = iota
	byMethod
	byHost
)

// maxNotes bounds the comments on attempts that were left out.
const maxNotes = 20

// Suggest returns the narrowest policy that allows the attempts, as YAML that
// [Parse] accepts. Comments mark what was refused, and what no rule can allow.
// Where that would pass a policy's limits, it drops paths, then methods, then rules.
func Suggest(attempts []*egressv1.Attempt) string {
	var usable []*egressv1.Attempt
	var notes []string
	for _, attempt := range attempts {
		if unusable(attempt) {
			target := fmt.Sprintf("%s %s:%d%s", attempt.GetMethod(), attempt.GetHost(), attempt.GetPort(), attempt.GetPath())
			notes = append(notes, "# No rule can allow "+strconv.QuoteToASCII(document.Shorten(strings.TrimSpace(target), 120))+"\n")
		} else {
			usable = append(usable, attempt)
		}
	}
	notes = sortedSet(notes)
	header := strings.Join(notes[:min(len(notes), maxNotes)], "")
	if len(usable) == 0 {
		return header + "egress:\n  default: deny\n"
	}
	var lines []string
	document := func(note string) (string, bool) {
		text := header + note + "egress:\n  allow:\n" + strings.Join(lines, "")
		_, err := Parse(text)
		return text, err == nil
	}
	for level, note := range []string{byPath: "", byMethod: "# Too many paths to list.\n", byHost: "# Too many paths and methods to list.\n"} {
		lines = suggestedLines(usable, detail(level))
		if text, ok := document(note); ok {
			return text
		}
	}
	for all := len(lines); ; {
		lines = lines[:min(len(lines)*9/10, MaxRules)]
		if text, ok := document(fmt.Sprintf("# Too many hosts to list: %d rules are left out.\n", all-len(lines))); ok || len(lines) == 0 {
			return text
		}
	}
}

func unusable(a *egressv1.Attempt) bool {
	host, err := NormalHost(a.GetHost())
	_, methodOK := NormalMethod(a.GetMethod())
	return err != nil || host != a.GetHost() || strings.HasPrefix(host, "*") ||
		a.GetPort() == 0 || a.GetPort() > math.MaxUint16 ||
		!slices.Contains([]string{"https", "http", "passthrough", "tcp"}, a.GetProtocol()) ||
		a.GetMethod() != "" && !methodOK ||
		a.GetPath() != "" && a.GetPath() != "*" && urlpath.Check(a.GetPath()) != nil ||
		a.GetScope() != "" && !scopeWord.pattern.MatchString(a.GetScope())
}

type endpoint struct {
	host string
	port uint16
}

// use is what one or more suggested rules have in common.
type use struct {
	endpoint
	protocol, scope string
	refused         bool
}

func suggestedLines(attempts []*egressv1.Attempt, level detail) []string {
	// A connection has one mode, and the one that inspects least carries the others too.
	opaque, requested := map[endpoint]string{}, map[endpoint]bool{}
	for _, a := range attempts {
		at := endpoint{a.GetHost(), uint16(a.GetPort())}
		if a.GetProtocol() == "tcp" || a.GetProtocol() == "passthrough" && opaque[at] == "" {
			opaque[at] = a.GetProtocol()
		}
		requested[at] = requested[at] || a.GetMethod() != ""
	}
	for _, a := range attempts {
		if at := (endpoint{a.GetHost(), uint16(a.GetPort())}); a.GetProtocol() == "http" && opaque[at] != "" {
			opaque[at] = "tcp"
		}
	}

	// An empty method or path stands for all.
	uses := map[use]map[string][]string{}
	for _, a := range attempts {
		at := endpoint{a.GetHost(), uint16(a.GetPort())}
		key, method, path := use{at, a.GetProtocol(), a.GetScope(), a.GetDenial() != ""}, "", ""
		switch {
		case opaque[at] != "":
			key.protocol, key.scope = opaque[at], ""
		case a.GetMethod() == "" && requested[at]:
			// The rules for the requests let a bare connection through.
			continue
		case level == byPath:
			path = suggestedPath(a.GetPath())
			fallthrough
		case level == byMethod:
			method = strings.ToUpper(a.GetMethod())
		}
		if uses[key] == nil {
			uses[key] = map[string][]string{}
		}
		uses[key][method] = append(uses[key][method], path)
	}

	var lines []string
	for key, pathsByMethod := range uses {
		for _, rule := range key.rules(pathsByMethod) {
			line := "    - " + rule.Entry()
			if key.refused {
				line += " # was refused"
			}
			lines = append(lines, line+"\n")
		}
	}
	return sortedSet(lines)
}

func suggestedPath(path string) string {
	paths := PathsFor(path)
	if folder, folded := strings.CutSuffix(path, "/**"); folded {
		paths = usablePattern(urlpath.Literal(folder) + "/**")
	}
	return cmp.Or(paths...)
}

// rules lets methods share a rule only when they share all their paths.
func (u use) rules(pathsByMethod map[string][]string) []Rule {
	var rules []Rule
	index := map[string]int{}
	for _, method := range slices.Sorted(maps.Keys(pathsByMethod)) {
		rule := RuleFor(u.host, u.port, u.protocol)
		rule.Scope = u.scope
		if paths := sortedSet(pathsByMethod[method]); paths[0] != "" {
			rule.Paths = paths
		}
		key := strings.Join(rule.Paths, " ")
		if i, ok := index[key]; ok {
			rules[i].Methods = append(rules[i].Methods, method)
			continue
		}
		if method != "" {
			rule.Methods, index[key] = []string{method}, len(rules)
		}
		rules = append(rules, rule)
	}
	return rules
}
