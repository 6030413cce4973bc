package document

import (
	"encoding/json"
	"iter"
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

// AppendJSON writes n as JSON, with its keys in the order written.
func AppendJSON(out []byte, n *yaml.Node) []byte {
	if n.Kind == yaml.ScalarNode {
		encoded, _ := json.Marshal(Scalar(n))
		return append(out, encoded...)
	}
	brackets := "[]"
	if n.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range n.Content {
		isKey := n.Kind == yaml.MappingNode && i%2 == 0
		if i > 0 && (isKey || n.Kind != yaml.MappingNode) {
			out = append(out, ',')
		}
		if isKey {
			key, _ := json.Marshal(child.Value)
			out = append(append(out, key...), ':')
		} else {
			out = AppendJSON(out, child)
		}
	}
	return append(out, brackets[1])
}
