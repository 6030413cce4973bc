package policy

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
)

// inserted puts an entry where an author would, and makes the keys that lead to it. It may
// misread an unusual layout, so its result must be checked.
func inserted(text string, root *yaml.Node, entry string, rule *yaml.Node) string {
	lines := strings.Split(text, "\n")
	at, missing, key := root, []string{"egress", "allow"}, (*yaml.Node)(nil)
	// end is the last line that can belong to at.
	end := len(lines)
	for len(missing) > 0 && member(at, missing[0]) >= 0 {
		i := member(at, missing[0])
		if i+1 < len(at.Content) {
			end = at.Content[i+1].Line - 1
		}
		key, at, missing = at.Content[i-1], at.Content[i], missing[1:]
	}
	switch isJSON := json.Valid([]byte(text)); {
	case isJSON && !document.IsNull(at):
		return intoBrackets(lines, at, nested(missing, string(document.JSON(rule)), `"`))
	case at.Style&yaml.FlowStyle != 0:
		return intoBrackets(lines, at, nested(missing, entry, ""))
	}
	indent := 0
	switch {
	case !document.IsNull(at):
		indent = at.Column - 1
	case key != nil:
		indent = key.Column + 1
	}
	// Comments that follow at a lesser depth are about what comes next.
	for ; end > 0; end-- {
		rest := strings.TrimSpace(lines[end-1])
		if rest != "" && rest != "..." && (rest[0] != '#' || key == nil || len(indentOf(lines[end-1])) >= max(indent, 1)) {
			break
		}
	}
	var added []string
	for _, name := range missing {
		added, indent = append(added, strings.Repeat(" ", indent)+name+":"), indent+2
	}
	added = append(added, strings.Repeat(" ", indent)+"- "+entry)
	if end == len(lines) {
		added = append(added, "")
	}
	return strings.Join(slices.Insert(lines, end, added...), "\n")
}

// nested writes an entry under keys, as it stands between brackets.
func nested(keys []string, entry, quote string) string {
	switch len(keys) {
	case 0:
		return entry
	case 1:
		return quote + keys[0] + quote + ": [" + entry + "]"
	}
	return quote + keys[0] + quote + ": {" + nested(keys[1:], entry, quote) + "}"
}

// intoBrackets makes item the first of a list or a mapping: its opening bracket is the only place that the parser reports.
func intoBrackets(lines []string, in *yaml.Node, item string) string {
	line := []rune(lines[in.Line-1])
	column := min(in.Column, len(line))
	head, tail := string(line[:column]), string(line[column:])
	switch rest := strings.TrimSpace(tail); {
	case len(in.Content) == 0:
		lines[in.Line-1] = head + item + tail
	case rest == "" || rest[0] == '#':
		lines = slices.Insert(lines, in.Line, indentOf(lines[in.Content[0].Line-1])+item+",")
	default:
		lines[in.Line-1] = head + item + ", " + tail
	}
	return strings.Join(lines, "\n")
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
