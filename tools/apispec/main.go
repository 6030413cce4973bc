// Command apispec adds to a generated OpenAPI file what the .proto files cannot
// say: keys, errors, headers, nulls, and the routes that carry plain bytes.
//
// An addition is a part of an OpenAPI document. Its key x-operations maps a
// pattern of operation ids to what each of those operations gets.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

const operationsKey = "x-operations"

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: apispec SPEC ADDITION...")
	}
	if err := complete(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func complete(path string, additions []string) error {
	spec, err := read(path)
	if err != nil {
		return err
	}
	for _, name := range additions {
		addition, err := read(name)
		if err != nil {
			return err
		}
		if err := add(spec, addition); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	allowNulls(spec)
	out := bytes.NewBufferString("# Generated from proto/ by `make generate`. Do not edit.\n\n")
	if err := yaml.NewEncoder(out).Encode(spec); err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o644)
}

func read(path string) (*yaml.Node, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(document.Content) != 1 || document.Content[0].Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s is not a mapping", path)
	}
	return plain(document.Content[0]), nil
}

// plain copies a node, with aliases spelled out and without comments.
func plain(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return plain(node.Alias)
	}
	copied := &yaml.Node{Kind: node.Kind, Style: node.Style &^ yaml.FlowStyle, Tag: node.Tag, Value: node.Value}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, plain(child))
	}
	return copied
}

func add(spec, addition *yaml.Node) error {
	var rules []*yaml.Node
	for pair := range slices.Chunk(addition.Content, 2) {
		if pair[0].Value == operationsKey {
			rules = pair[1].Content
		} else if err := merge(spec, &yaml.Node{Kind: yaml.MappingNode, Content: pair}); err != nil {
			return err
		}
	}
	for rule := range slices.Chunk(rules, 2) {
		if err := addToOperations(spec, rule[0].Value, rule[1]); err != nil {
			return fmt.Errorf("%s %q: %w", operationsKey, rule[0].Value, err)
		}
	}
	return nil
}

func addToOperations(spec *yaml.Node, pattern string, addition *yaml.Node) error {
	ids, err := regexp.Compile("^(?:" + pattern + ")$")
	if err != nil {
		return err
	}
	paths, matched := field(spec, "paths"), false
	if paths == nil {
		return errors.New("the file has no paths")
	}
	for path := range slices.Chunk(paths.Content, 2) {
		for method := range slices.Chunk(path[1].Content, 2) {
			if id := field(method[1], "operationId"); id != nil && ids.MatchString(id.Value) {
				matched = true
				if err := merge(method[1], plain(addition)); err != nil {
					return fmt.Errorf("%s: %w", id.Value, err)
				}
			}
		}
	}
	if !matched {
		return errors.New("no operation has such an id")
	}
	return nil
}

// allowNulls marks the fields that are messages, since a reply has null for one that is not set.
func allowNulls(spec *yaml.Node) {
	for schema := range slices.Chunk(content(field(field(spec, "components"), "schemas")), 2) {
		for property := range slices.Chunk(content(field(schema[1], "properties")), 2) {
			value := property[1]
			if field(value, "$ref") != nil { // Nothing counts beside a reference.
				reference := *value
				value.Content = []*yaml.Node{scalar("allOf"), {Kind: yaml.SequenceNode, Content: []*yaml.Node{&reference}}}
			}
			if isMessage(value) {
				value.Content = append(value.Content, scalar("nullable"), scalar("true"))
			}
		}
	}
}

// isMessage knows how the generator writes a message, a duration, a time and a struct.
func isMessage(property *yaml.Node) bool {
	is := func(key, value string) bool {
		return field(property, key) != nil && field(property, key).Value == value
	}
	return field(property, "allOf") != nil || field(property, "pattern") != nil || is("format", "date-time") ||
		is("type", "object") && field(property, "additionalProperties") == nil
}

func scalar(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

func content(node *yaml.Node) []*yaml.Node {
	if node == nil {
		return nil
	}
	return node.Content
}

// merge joins mappings by key and lists by appending. It replaces nothing.
func merge(into, from *yaml.Node) error {
	switch {
	case into.Kind != from.Kind || into.Kind == yaml.ScalarNode:
		return errors.New("is set already")
	case into.Kind == yaml.SequenceNode:
		into.Content = append(into.Content, from.Content...)
		return nil
	}
	for pair := range slices.Chunk(from.Content, 2) {
		if present := field(into, pair[0].Value); present == nil {
			into.Content = append(into.Content, pair...)
		} else if err := merge(present, pair[1]); err != nil {
			return fmt.Errorf("%s: %w", pair[0].Value, err)
		}
	}
	return nil
}

func field(mapping *yaml.Node, key string) *yaml.Node {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}
