package openapi

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/pack"
)

// text returns the single value that keys lead to, or "".
func text(n *yaml.Node, keys ...string) string {
	if n = document.Get(n, keys...); n == nil || n.Kind != yaml.ScalarNode || document.IsNull(n) {
		return ""
	}
	return strings.TrimSpace(n.Value)
}

func isTrue(n *yaml.Node, keys ...string) bool { return strings.EqualFold(text(n, keys...), "true") }

// items returns those of the list that keys lead to.
func items(n *yaml.Node, keys ...string) []*yaml.Node {
	if n = document.Get(n, keys...); n == nil || n.Kind != yaml.SequenceNode {
		return nil
	}
	return n.Content
}

func texts(n *yaml.Node, keys ...string) (all []string) {
	for _, item := range items(n, keys...) {
		all = append(all, item.Value)
	}
	return all
}

// merge writes out YAML's merge keys.
func merge(n *yaml.Node) {
	for _, child := range n.Content {
		merge(child)
	}
	at := slices.IndexFunc(n.Content, func(key *yaml.Node) bool { return key.Tag == "!!merge" })
	if n.Kind != yaml.MappingNode || at < 0 || at%2 != 0 {
		return
	}
	sources := n.Content[at+1]
	n.Content = slices.Concat(n.Content[:at], n.Content[at+2:])
	for _, source := range append([]*yaml.Node{sources}, items(sources)...) {
		for key, value := range document.Pairs(source) {
			if document.Get(n, key.Value) == nil {
				n.Content = append(n.Content, key, value)
			}
		}
	}
}

// prose makes a stranger's text fit for a manifest.
func prose(written string, most int) string {
	return document.Shorten(strings.TrimSpace(strings.Map(func(c rune) rune {
		switch {
		case c == '\u2028', c == '\u2029', c == '\u0085':
			return '\n'
		case pack.IsHidden(c):
			return -1
		}
		return c
	}, written)), most)
}

func str(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	// Not all text that has line breaks is read back the same from a block.
	if strings.Contains(text, "\n") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// plain is a number, a boolean or null.
func plain(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

func list(nodes ...*yaml.Node) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode, Content: nodes}
	if !slices.ContainsFunc(nodes, func(item *yaml.Node) bool { return item.Kind != yaml.ScalarNode }) {
		n.Style = yaml.FlowStyle
	}
	return n
}

func strs(texts ...string) *yaml.Node {
	var nodes []*yaml.Node
	for _, text := range texts {
		nodes = append(nodes, str(text))
	}
	return list(nodes...)
}

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

// set gives a mapping a key, or replaces its value.
func set(n *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	for i := 0; i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			n.Content[i+1] = value
			return n
		}
	}
	n.Content = append(n.Content, str(key), value)
	return n
}

// setSome is [set] for a list or a mapping that is left out if it is empty.
func setSome(n *yaml.Node, key string, value *yaml.Node) {
	if len(value.Content) > 0 {
		set(n, key, value)
	}
}

// data copies a value without its anchors, comments and tags.
func data(n *yaml.Node) *yaml.Node {
	switch n.Kind {
	case yaml.MappingNode:
		copied := mapping()
		for key, value := range document.Pairs(n) {
			copied.Content = append(copied.Content, str(key.Value), data(value))
		}
		return copied
	case yaml.SequenceNode:
		var copies []*yaml.Node
		for _, item := range n.Content {
			copies = append(copies, data(item))
		}
		return list(copies...)
	}
	if written, isText := document.Scalar(n).(string); isText {
		return str(written)
	}
	return plain(string(document.JSON(n)))
}
