package pack

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/document"
)

// template is text from a manifest, parsed once. What fills it is never parsed.
type template []part

// part is one of: literal text, an argument, or a credential.
type part struct {
	literal, argument, secret string
	// style is a key of [separators] for an argument, or `base64` for a credential.
	style string
	// slashes is set for an argument in a path that may hold them.
	slashes bool
}

// separators join the items of a list into one value.
var separators = map[string]string{"commas": ",", "spaces": " ", "pipes": "|"}

var reference = regexp.MustCompile(`^\$\{(?:arg:([A-Za-z0-9_.-]{1,64})(?::(commas|spaces|pipes)|:(with-slashes))?|vault:([A-Za-z0-9][A-Za-z0-9_.-]{0,63})(?::(base64))?)\}`)

// IsSecretName reports whether a manifest could name a credential so.
func IsSecretName(name string) bool {
	t, _ := parseTemplate("${vault:" + name + "}")
	return len(t) == 1 && t[0].secret == name
}

// Literal writes text so that a manifest takes it as it is.
func Literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

func parseTemplate(text string) (t template, err error) {
	for text != "" {
		at := strings.Index(text, "${")
		switch {
		case at < 0:
			t, text = append(t, part{literal: text}), ""
		case at > 0 && text[at-1] == '$':
			t, text = append(t, part{literal: text[:at] + "{"}), text[at+2:]
		case at > 0:
			t, text = append(t, part{literal: text[:at]}), text[at:]
		default:
			found := reference.FindStringSubmatch(text)
			if found == nil {
				return nil, fmt.Errorf("%s is neither ${arg:NAME} nor ${vault:NAME}; write $${ for the characters themselves", document.Quote(text))
			}
			t, text = append(t, part{argument: found[1], secret: found[4], style: found[2] + found[5], slashes: found[3] != ""}), text[len(found[0]):]
		}
	}
	return t, nil
}

func (t template) hasArgument() bool {
	return slices.ContainsFunc(t, func(p part) bool { return p.argument != "" })
}

func (t template) hasSecret() bool {
	return slices.ContainsFunc(t, func(p part) bool { return p.secret != "" })
}

// whole returns the argument that is all of t, and so keeps its type.
func (t template) whole() (name string, ok bool) {
	if len(t) != 1 || t[0].style != "" {
		return "", false
	}
	return t[0].argument, t[0].argument != ""
}

// filling is one use of a manifest's templates.
type filling struct {
	arguments map[string]any
	secrets   map[string]string
	problems  []Problem
}

func (f *filling) refuse(argument, expected string) {
	if problem := (Problem{pointer(nil, argument), expected}); !slices.Contains(f.problems, problem) {
		f.problems = append(f.problems, problem)
	}
}

// text fills t, with each argument's text passed through place. It reports false if an argument is missing or null.
func (f *filling) text(t template, place func(p part, text string) string) (string, bool) {
	var filled strings.Builder
	for _, p := range t {
		switch {
		case p.secret != "" && p.style != "":
			filled.WriteString(base64.StdEncoding.EncodeToString([]byte(f.secrets[p.secret])))
		case p.secret != "":
			filled.WriteString(f.secrets[p.secret])
		case p.argument == "":
			filled.WriteString(p.literal)
		case f.arguments[p.argument] == nil:
			return "", false
		default:
			filled.WriteString(place(p, f.joined(p)))
		}
	}
	return filled.String(), true
}

func asItIs(_ part, text string) string { return text }

func (f *filling) joined(p part) string {
	list, isList := f.arguments[p.argument].([]any)
	if !isList || p.style == "" {
		return f.scalar(p.argument, f.arguments[p.argument])
	}
	items := make([]string, len(list))
	for i, item := range list {
		if items[i] = f.scalar(p.argument, item); strings.Contains(items[i], separators[p.style]) && len(f.problems) < maxProblems {
			f.problems = append(f.problems, Problem{pointer(nil, p.argument, strconv.Itoa(i)), "text without " + p.style + ", which separate the items"})
		}
	}
	return strings.Join(items, separators[p.style])
}

func (f *filling) scalar(argument string, v any) string {
	switch v := v.(type) {
	case string:
		return v
	case bool:
		return strconv.FormatBool(v)
	case json.Number:
		// To a schema, 7.0 and 7e0 are the integer 7.
		if !isModest(v) {
			break
		} else if exact, ok := new(big.Rat).SetString(string(v)); ok && exact.IsInt() && exact.Num().BitLen() <= 128 {
			return exact.Num().String()
		}
		return string(v)
	}
	f.refuse(argument, "a string, a number or a boolean")
	return ""
}
