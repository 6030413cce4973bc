package pack

import (
	"encoding/json"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A step is about what it takes to hold one small value against one schema, and to keep the error.
const (
	maxSteps     = 1_000_000
	bytesPerStep = 128
	namesPerStep = 8
)

// budget bounds a validation before it begins, since the validator cannot be interrupted.
// Under a recursive `oneOf`, the work doubles with each level of the value.
type budget struct{ left int }

func (b *budget) spend(steps int) bool {
	b.left -= steps
	return b.left >= 0
}

// admits holds a value from anywhere to the bounds of [Decode].
func (b *budget) admits(v any, depth int) bool {
	switch v := v.(type) {
	case json.Number:
		return isModest(v) && b.spend(numberSteps(v))
	case []any:
		return depth < maxDepth && b.spend(1+len(v)/namesPerStep) && !slices.ContainsFunc(v, func(item any) bool { return !b.admits(item, depth+1) })
	case map[string]any:
		for _, member := range v {
			if depth >= maxDepth || !b.admits(member, depth+1) {
				return false
			}
		}
		return b.spend(1 + len(v)/namesPerStep)
	}
	return true
}

// weighs spends a step for each so many bytes that v takes as JSON.
func (b *budget) weighs(v any, bytes int) bool {
	switch v := v.(type) {
	case string:
		return b.spend(1 + len(v)/bytes)
	case json.Number:
		return b.spend(1 + len(v)/bytes)
	case []any:
		return b.spend(1) && !slices.ContainsFunc(v, func(item any) bool { return !b.weighs(item, bytes) })
	case map[string]any:
		for name, member := range v {
			if !b.spend(len(name)/bytes) || !b.weighs(member, bytes) {
				return false
			}
		}
	}
	return b.spend(1)
}

// numberSteps is what exact arithmetic adds for a number that is not short and plain.
func numberSteps(n json.Number) int {
	if slices.ContainsFunc([]byte(n), func(c byte) bool { return c == 'e' || c == 'E' }) {
		return 8 + len(n)/16
	}
	return len(n) / 16
}

// covers spends the most that the validator could, by visiting each schema that might apply to each part of v.
func (b *budget) covers(s *jsonschema.Schema, v any, depth int) bool {
	if s == nil {
		return true
	}
	// An error has a copy of the way to its value, and the search for cycles follows the way to its schema.
	if !b.spend(1 + depth/8) {
		return false
	}
	if s.Types != nil && !mayHaveType(s.Types, v) {
		return true
	}
	ok := b.coversChoices(s, v)
	switch v := v.(type) {
	case json.Number:
		ok = ok && b.spend(numberSteps(v))
	case string:
		ok = ok && b.coversText(s, v)
	case []any:
		ok = ok && b.coversList(s, v, depth+1)
	case map[string]any:
		ok = ok && b.coversObject(s, v, depth+1)
	}
	return ok && !slices.ContainsFunc(inPlace(s), func(next *jsonschema.Schema) bool { return !b.covers(next, v, depth+1) })
}

func mayHaveType(types *jsonschema.Types, v any) bool {
	var has jsonschema.Types
	switch v.(type) {
	case map[string]any:
		has.Add("object")
	case []any:
		has.Add("array")
	case string:
		has.Add("string")
	default:
		return true
	}
	return *types&has != 0
}

func (b *budget) coversChoices(s *jsonschema.Schema, v any) bool {
	if s.Const != nil && !b.admits(*s.Const, 0) {
		return false
	}
	if number, isNumber := v.(json.Number); isNumber && s.Enum != nil {
		return b.spend(len(s.Enum.Values) * (1 + numberSteps(number)))
	}
	return s.Enum == nil || b.admits(s.Enum.Values, 0)
}

func (b *budget) coversText(s *jsonschema.Schema, text string) bool {
	steps := 0
	if s.MinLength != nil || s.MaxLength != nil {
		steps += len(text) / (8 * bytesPerStep)
	}
	if s.Pattern != nil {
		steps += matchSteps(s.Pattern, text)
	}
	if s.Format != nil && s.Format.Name == "regex" {
		steps += min(100*len(text), maxPatternSize/4) + len(text)
	} else if s.Format != nil {
		steps += len(text) / 16
	}
	return b.spend(steps)
}

func (b *budget) coversList(s *jsonschema.Schema, list []any, depth int) bool {
	if s.UniqueItems {
		before := b.left
		if !b.spend(len(list)) || !b.admits(list, 0) {
			return false
		}
		// Lists and objects can be chosen to have one hash, and are then compared pair by pair.
		if slices.ContainsFunc(list, isComposite) && !b.spend((before-b.left)*len(list)/16) {
			return false
		}
	}
	for i, item := range list {
		if !b.covers(itemSchema(s, i), item, depth) || !b.covers(s.Contains, item, depth) || !b.covers(s.UnevaluatedItems, item, depth) {
			return false
		}
	}
	return b.spend(len(list) / namesPerStep)
}

func isComposite(v any) bool {
	switch v.(type) {
	case []any, map[string]any:
		return true
	}
	return false
}

func (b *budget) coversObject(s *jsonschema.Schema, object map[string]any, depth int) bool {
	additional, _ := s.AdditionalProperties.(*jsonschema.Schema)
	for name, member := range object {
		own := s.Properties[name]
		if own == nil {
			own = additional
		}
		if !b.covers(own, member, depth) || !b.covers(s.UnevaluatedProperties, member, depth) || !b.covers(nameSchema(s), name, depth) {
			return false
		}
		for pattern, schema := range s.PatternProperties {
			if !b.spend(1+matchSteps(pattern, name)) || pattern.MatchString(name) && !b.covers(schema, member, depth) {
				return false
			}
		}
	}
	return b.spend((len(object) + len(s.Properties) + len(s.Required) + len(s.DependentRequired)) / namesPerStep)
}

// inPlace returns the schemas that s may apply to its own value. Some are nil.
func inPlace(s *jsonschema.Schema) []*jsonschema.Schema {
	if s.Ref == nil && s.Not == nil && s.If == nil && len(s.AllOf)+len(s.AnyOf)+len(s.OneOf)+len(s.DependentSchemas) == 0 {
		return nil
	}
	all := slices.Concat([]*jsonschema.Schema{s.Ref, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf)
	for _, dependent := range s.DependentSchemas {
		all = append(all, dependent)
	}
	return all
}

// below returns the schemas that s may apply to the parts of its value. Some are nil.
func below(s *jsonschema.Schema) []*jsonschema.Schema {
	additional, _ := s.AdditionalProperties.(*jsonschema.Schema)
	all := append([]*jsonschema.Schema{additional, nameSchema(s), s.UnevaluatedProperties, s.Items2020, s.Contains, s.UnevaluatedItems}, s.PrefixItems...)
	for _, property := range s.Properties {
		all = append(all, property)
	}
	for _, property := range s.PatternProperties {
		all = append(all, property)
	}
	return all
}

// reachable returns each schema that root can lead to, by location.
func reachable(root *jsonschema.Schema) map[string]*jsonschema.Schema {
	all := map[string]*jsonschema.Schema{}
	for queue := []*jsonschema.Schema{root}; len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; s != nil && all[s.Location] == nil {
			all[s.Location], queue = s, append(append(queue, inPlace(s)...), below(s)...)
		}
	}
	return all
}
