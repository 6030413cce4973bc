package pack

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	// JSON is the schema with nothing left to fetch.
	JSON     json.RawMessage
	compiled *jsonschema.Schema
}

// Problem is one way in which a value misses a schema.
type Problem struct{ Pointer, Expected string }

// Validate returns the first ways, by pointer, in which v misses the schema, or nil. V is as [Decode] returns it.
// No problem repeats a value, and one that would cost too much to check has a problem for that.
func (s *Schema) Validate(v any) []Problem { return validate(s.compiled, v, &budget{left: maxSteps}) }

func validate(schema *jsonschema.Schema, v any, b *budget) []Problem {
	if !b.admits(v, 0) || !b.covers(schema, v, 0) {
		return []Problem{{"", "a smaller or less deeply nested value; this one is too costly to check"}}
	}
	if miss, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(v)); ok {
		return problems(schema, miss)
	}
	return nil
}

// Fill adds the default of each property that is missing from v, or from an object inside it.
// It follows `properties`, `items`, `$ref` and `allOf`, whose schemas apply whatever the value.
func (s *Schema) Fill(v map[string]any) {
	if v != nil {
		fill(s.compiled, v, &budget{left: maxSteps}, 0)
	}
}

// fill stops early for a value that is too costly to check, or once it has added megabytes.
func fill(root *jsonschema.Schema, v any, b *budget, depth int) {
	object, isObject := v.(map[string]any)
	list, isList := v.([]any)
	if !isObject && !isList || depth >= maxDepth || b.left < 0 {
		return
	}
	for _, schema := range always(root) {
		if !b.spend(1 + len(list)/namesPerStep) {
			return
		}
		for i, item := range list {
			if of := itemSchema(schema, i); of != nil {
				fill(of, item, b, depth+1)
			}
		}
		if !isObject || !b.spend(len(schema.Properties)/namesPerStep) {
			continue
		}
		for name, property := range schema.Properties {
			if given, has := object[name]; has {
				fill(property, given, b, depth+1)
			} else if all := always(property); !b.spend(len(all) - 1) {
				return
			} else if preset := presetOf(all); preset != nil && b.spend(len(name)/4) && b.weighs(*preset, 4) {
				object[name] = clone(*preset)
			}
		}
	}
}

func itemSchema(schema *jsonschema.Schema, i int) *jsonschema.Schema {
	if i < len(schema.PrefixItems) {
		return schema.PrefixItems[i]
	}
	return schema.Items2020
}

// always returns a schema and those that apply wherever it does.
func always(schema *jsonschema.Schema) []*jsonschema.Schema {
	all := []*jsonschema.Schema{schema}
	if schema.Ref == nil && schema.AllOf == nil {
		return all
	}
	seen := map[*jsonschema.Schema]bool{nil: true, schema: true}
	for i := 0; i < len(all); i++ {
		for _, next := range append([]*jsonschema.Schema{all[i].Ref}, all[i].AllOf...) {
			if !seen[next] {
				seen[next], all = true, append(all, next)
			}
		}
	}
	return all
}

func clone(v any) any {
	switch v := v.(type) {
	case map[string]any:
		object := make(map[string]any, len(v))
		for name, member := range v {
			object[name] = clone(member)
		}
		return object
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = clone(item)
		}
		return list
	}
	return v
}

// argument is one of the properties of an input.
type argument struct {
	schema   *jsonschema.Schema
	required bool
}

func (s *Schema) argument(name string) (a argument, has bool) {
	if s == nil {
		return a, false
	}
	for _, schema := range always(s.compiled) {
		if a.required = a.required || slices.Contains(schema.Required, name); a.schema == nil {
			a.schema = schema.Properties[name]
		}
	}
	return a, a.schema != nil
}

// Properties returns the names of the object's own properties, in order.
func (s *Schema) Properties() []string { return propertyNames(s.compiled) }

// IsClosed reports whether the object can have no properties but those that the schema describes.
func (s *Schema) IsClosed() bool {
	return slices.ContainsFunc(always(s.compiled), func(schema *jsonschema.Schema) bool {
		return schema.AdditionalProperties != nil || schema.UnevaluatedProperties != nil
	})
}

func propertyNames(root *jsonschema.Schema) []string {
	var names []string
	for _, schema := range always(root) {
		names = slices.AppendSeq(names, maps.Keys(schema.Properties))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// presetOf returns the first default, or nil.
func presetOf(schemas []*jsonschema.Schema) *any {
	for _, schema := range schemas {
		if schema.Default != nil {
			return schema.Default
		}
	}
	return nil
}

// mayBe reports whether it can have one of these types, as far as `type` says.
func (a argument) mayBe(types ...string) bool {
	return !slices.ContainsFunc(always(a.schema), func(schema *jsonschema.Schema) bool {
		return schema.Types != nil && !slices.ContainsFunc(schema.Types.ToStrings(), func(t string) bool { return slices.Contains(types, t) })
	})
}
