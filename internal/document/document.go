// Package document reads a YAML or JSON file, as people and their editors write one, into a tree with line numbers.
package document

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Kind is a kind of file.
type Kind struct {
	// Noun is what messages call it.
	Noun string
	// MaxBytes also bounds what its aliases may expand to.
	MaxBytes, MaxDepth int
	// Fold, if set, gives the form in which two keys are the same.
	Fold func(string) string
	// Foreign is set for a file that is written for other programs, whose text may have any character and any tag.
	Foreign bool
}

// Read returns a file's one document, with no alias and no repeated key left in it.
func (k Kind) Read(content string) (*yaml.Node, *Error) {
	text, fault := k.Text(content)
	if fault != nil {
		return nil, fault
	}
	var root *yaml.Node
	if json.Valid([]byte(text)) {
		root, fault = readJSON(text)
	} else {
		root, fault = k.readYAML(text)
	}
	if fault == nil && root.Kind == yaml.ScalarNode && !IsNull(root) {
		// YAML reads some slips, and all that follows them, as one long string.
		fault = slipIn(text)
	}
	if fault != nil {
		return nil, fault
	}
	return root, (&expansion{Kind: k}).walk(root, 0)
}

func (k Kind) readYAML(text string) (*yaml.Node, *Error) {
	root := Nothing()
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, k.syntaxFault(text, err)
		case len(document.Content) == 0 || IsNull(document.Content[0]):
			// A stray `---` adds nothing.
		case !IsNull(root):
			return nil, FaultAt(document.Line, "a second document starts here; a %s is one document, so remove the `---` and merge them", k.Noun)
		default:
			root = document.Content[0]
		}
	}
}

var yamlMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

const tabIndent = "YAML cannot be indented with tabs; use spaces"

// slips are common causes of a syntax error that the parser's own message does not name.
var slips = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile("(?m)^```"), "remove the Markdown code fence"},
	{regexp.MustCompile(`(?m)^[ \t]*//`), "comments start with #, not //"},
	{regexp.MustCompile(`(?m)(^ *|[:-])\x{a0}`), "replace the no-break space (U+00A0) with an ordinary one"},
	{regexp.MustCompile(`(?m)^[^#"'\n]*[:,\[-] *\*([.,\]}]| *$)`), `put a value that starts with * in quotes, as in "*.shop.example"`},
	{regexp.MustCompile(`(?m)^([^#"'\n]*[:-] )? *[\[{]([^#"'\n]|"[^"\n]*"|'[^'\n]*')*\$\{`), `between brackets, put a value with ${…} in quotes`},
	// Between braces, tabs are allowed.
	{regexp.MustCompile(`\A[^{]*?(?m:^) *\t[ \t]*[^\s#]`), tabIndent},
}

func slipIn(text string) *Error {
	for _, slip := range slips {
		if at := slip.pattern.FindStringIndex(text); at != nil {
			return FaultAt(1+strings.Count(text[:at[1]], "\n"), "%s", slip.message)
		}
	}
	return nil
}

func (k Kind) syntaxFault(text string, err error) *Error {
	// The prose and the code samples in a foreign file would pass for slips.
	if !k.Foreign {
		if fault := slipIn(text); fault != nil {
			return fault
		}
	}
	parts := yamlMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	// The parser may name the line before the one at fault.
	lines := strings.Split(text, "\n")
	for at := max(line, 1); at <= min(line+1, len(lines)); at++ {
		if strings.HasPrefix(strings.TrimLeft(lines[at-1], " "), "\t") && !strings.HasPrefix(strings.TrimSpace(text), "{") {
			return FaultAt(at, "%s", tabIndent)
		}
	}
	return FaultAt(line, "not valid YAML or JSON, on this line or soon after: %s", Shorten(parts[2], 120))
}

// expansion replaces aliases with what they stand for, and counts the cost.
type expansion struct {
	Kind
	nodes, bytes int
}

func (e *expansion) walk(n *yaml.Node, depth int) *Error {
	if n.Kind == yaml.AliasNode {
		line := n.Line
		*n = *n.Alias
		n.Line = line
	}
	e.nodes++
	e.bytes += len(n.Value)
	switch {
	case depth > e.MaxDepth:
		return FaultAt(n.Line, "nested more than %d deep, or an alias refers to itself", e.MaxDepth)
	case e.nodes > e.MaxBytes || e.bytes > 4*e.MaxBytes:
		return FaultAt(n.Line, "aliases make the %s too large; write them out", e.Noun)
	case n.Style&yaml.TaggedStyle != 0 && !plainTags[n.ShortTag()] && !e.Foreign:
		return FaultAt(n.Line, "the tag %s has no meaning in a %s; remove it", Quote(n.Tag), e.Noun)
	}
	for _, child := range n.Content {
		if fault := e.walk(child, depth+1); fault != nil {
			return fault
		}
	}
	if n.Kind == yaml.MappingNode {
		return e.repeatedKey(n)
	}
	return nil
}

// plainTags are those that leave a value as it is written.
var plainTags = map[string]bool{"!!str": true, "!!seq": true, "!!map": true, "!!int": true, "!!bool": true}

func (k Kind) repeatedKey(mapping *yaml.Node) *Error {
	lines := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		name := key.Value
		if k.Fold != nil {
			name = k.Fold(name)
		}
		if first, seen := lines[name]; seen && key.Kind == yaml.ScalarNode {
			return FaultAt(key.Line, "the key %s is already set on line %d; merge the two", Quote(key.Value), first)
		}
		lines[name] = key.Line
	}
	return nil
}
