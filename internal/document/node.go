package document

import (
	"encoding/json"
	"iter"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Nothing returns what a key without a value has.
func Nothing() *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"} }

// IsNull reports whether n is [Nothing].
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// IsBlank reports whether n is nothing, or only spaces.
func IsBlank(n *yaml.Node) bool {
	return IsNull(n) || n.Kind == yaml.ScalarNode && strings.TrimSpace(n.Value) == ""
}

// Describe says in a message what was found.
func Describe(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "`key: value` pairs"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case IsBlank(n):
		return "nothing"
	}
	return Quote(n.Value)
}

// Pairs yields the keys and values of a mapping in the order written, and nothing for anything else.
func Pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if n == nil || n.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(n.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// Get returns the value that keys lead to, or nil.
func Get(n *yaml.Node, keys ...string) *yaml.Node {
	if len(keys) == 0 {
		return n
	}
	for key, value := range Pairs(n) {
		if key.Value == keys[0] {
			return Get(value, keys[1:]...)
		}
	}
	return nil
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

// Scalar returns a single value as JSON has it: nil, a bool, a [json.Number] or a string.
// Dates, and what only YAML takes for a number, such as 007, 1_000 and .inf, stay text.
func Scalar(n *yaml.Node) any {
	switch n.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(n.Value, "true")
	case "!!int", "!!float":
		text := strings.TrimPrefix(n.Value, "+")
		if jsonNumber.MatchString(text) {
			return json.Number(text)
		}
		if hex, ok := new(big.Int).SetString(text, 0); ok && strings.HasPrefix(text, "0x") {
			return json.Number(hex.String())
		}
		if fraction, err := strconv.ParseFloat(text, 64); err == nil && strings.Contains(text, ".") && !strings.Contains(text, "_") {
			return json.Number(strconv.FormatFloat(fraction, 'g', -1, 64))
		}
	}
	return n.Value
}

// JSON writes n with its keys in the order written.
func JSON(n *yaml.Node) []byte { return (&jsonWriter{line: math.MaxInt}).write(n) }

// JSONInPlace is [JSON] with each value on the line where it was written, for a reader that reports lines.
func JSONInPlace(n *yaml.Node) []byte { return (&jsonWriter{line: 1}).write(n) }

type jsonWriter struct {
	out  []byte
	line int
}

func (w *jsonWriter) write(n *yaml.Node) []byte {
	for ; w.line < n.Line; w.line++ {
		w.out = append(w.out, '\n')
	}
	if n.Kind == yaml.ScalarNode {
		encoded, _ := json.Marshal(Scalar(n))
		w.out = append(w.out, encoded...)
		return w.out
	}
	brackets := "[]"
	if n.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	w.out = append(w.out, brackets[0])
	for i, child := range n.Content {
		switch {
		case n.Kind == yaml.MappingNode && i%2 == 1:
			w.out = append(w.out, ':')
		case i > 0:
			w.out = append(w.out, ',')
		}
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			child = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: child.Value, Line: child.Line}
		}
		w.write(child)
	}
	w.out = append(w.out, brackets[1])
	return w.out
}
