package pack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/glovebox-dev/glovebox/internal/document"
)

const (
	maxProblems = 20
	// maxCollected bounds those that the first are chosen from.
	maxCollected = 200
	maxExpected  = 500
)

// explainer turns the validator's tree of errors into problems, in words that come from the schema alone.
type explainer struct {
	schemas map[string]*jsonschema.Schema
	left    int
}

func problems(root *jsonschema.Schema, miss *jsonschema.ValidationError) []Problem {
	e := explainer{schemas: reachable(root), left: maxCollected}
	found := e.explain(miss)
	slices.SortFunc(found, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Pointer, b.Pointer), cmp.Compare(a.Expected, b.Expected))
	})
	if found = slices.Compact(found); len(found) == 0 {
		return []Problem{{"", "a value that fits the schema"}}
	}
	return found[:min(len(found), maxProblems)]
}

func (e *explainer) explain(miss *jsonschema.ValidationError) (found []Problem) {
	if e.left <= 0 {
		return nil
	}
	add := func(expected string, names ...string) {
		for _, name := range names[:min(len(names), maxProblems)] {
			e.left--
			found = append(found, Problem{pointer(miss.InstanceLocation, name), document.Shorten(expected, maxExpected)})
		}
	}
	schema := e.schemas[miss.SchemaURL]
	switch k := miss.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range miss.Causes {
			found = append(found, e.explain(cause)...)
		}
	case *kind.Required:
		for _, name := range k.Missing[:min(len(k.Missing), maxProblems)] {
			add(shapeOf(schema, name)+"; this property is required", name)
		}
	case *kind.DependentRequired:
		add(fmt.Sprintf("a value; this property is required with %q", k.Prop), k.Missing...)
	case *kind.AdditionalProperties:
		slices.Sort(k.Properties)
		for _, name := range k.Properties[:min(len(k.Properties), maxProblems)] {
			add(unknown(schema, name), name)
		}
	case *kind.PropertyNames:
		expected := "another name"
		if causes := e.explain(&jsonschema.ValidationError{ErrorKind: &kind.Group{}, Causes: miss.Causes}); len(causes) > 0 {
			expected += ": " + causes[0].Expected
		}
		add(expected, k.Property)
	case *kind.AnyOf, *kind.OneOf:
		found = e.choices(miss)
	default:
		e.left--
		found = []Problem{{pointer(miss.InstanceLocation), document.Shorten(expectation(miss), maxExpected)}}
	}
	return found
}

// choices gives the problems of the one alternative that the value was meant for, if that is plain, and otherwise lists all.
func (e *explainer) choices(miss *jsonschema.ValidationError) []Problem {
	here := pointer(miss.InstanceLocation)
	if len(miss.Causes) == 0 {
		return []Problem{{here, "a value that fits exactly one of the alternatives, not several"}}
	}
	var meant [][]Problem
	var all []string
	for _, cause := range miss.Causes {
		found := e.explain(cause)
		if len(found) == 0 {
			continue
		}
		if !isOtherForm(cause, len(miss.InstanceLocation)) {
			meant = append(meant, found)
		}
		first := slices.MinFunc(found, func(a, b Problem) int { return cmp.Compare(a.Pointer, b.Pointer) })
		expected, _, _ := strings.Cut(first.Expected, ", not ")
		if first.Pointer != here {
			expected = "at " + first.Pointer + ", " + expected
		}
		if !slices.Contains(all, expected) {
			all = append(all, expected)
		}
	}
	if len(meant) == 1 {
		return meant[0]
	}
	return []Problem{{here, document.Shorten(cmp.Or(strings.Join(all, "; or "), "one of the alternatives"), maxExpected)}}
}

// isOtherForm reports whether an alternative is for another type, or for another value of a property that tells them apart.
func isOtherForm(miss *jsonschema.ValidationError, depth int) bool {
	switch k := miss.ErrorKind.(type) {
	case *kind.Group, *kind.Reference, *kind.AllOf:
		return slices.ContainsFunc(miss.Causes, func(cause *jsonschema.ValidationError) bool { return isOtherForm(cause, depth) })
	case *kind.Type:
		return len(miss.InstanceLocation) == depth
	case *kind.Const:
		return len(miss.InstanceLocation) <= depth+1
	case *kind.Enum:
		return len(miss.InstanceLocation) <= depth+1 && len(k.Want) == 1
	}
	return false
}

func shapeOf(object *jsonschema.Schema, name string) string {
	if object != nil && object.Properties[name] != nil {
		for _, schema := range always(object.Properties[name]) {
			if schema.Enum != nil {
				return oneOf(schema.Enum.Values)
			} else if schema.Types != nil {
				return typeNames(schema.Types.ToStrings()...)
			}
		}
	}
	return "a value"
}

func unknown(object *jsonschema.Schema, name string) string {
	if object == nil || len(object.Properties) == 0 {
		return "no such property"
	}
	known := propertyNames(object)
	return fmt.Sprintf("no such property; the nearest is %q (known here: %s)", document.Nearest(name, known), strings.Join(known, ", "))
}

func expectation(miss *jsonschema.ValidationError) string {
	switch k := miss.ErrorKind.(type) {
	case *kind.Type:
		return typeNames(k.Want...) + ", not " + typeNames(k.Got)
	case *kind.Enum:
		return oneOf(k.Want)
	case *kind.Const:
		return oneOf([]any{k.Want})
	case *kind.Format:
		return "a string in the format " + k.Want
	case *kind.Pattern:
		return "a string that matches " + k.Want
	case *kind.MinLength:
		return counted("at least", k.Want, "character", "characters", k.Got)
	case *kind.MaxLength:
		return counted("at most", k.Want, "character", "characters", k.Got)
	case *kind.MinItems:
		return counted("at least", k.Want, "item", "items", k.Got)
	case *kind.MaxItems:
		return counted("at most", k.Want, "item", "items", k.Got)
	case *kind.MinProperties:
		return counted("at least", k.Want, "property", "properties", k.Got)
	case *kind.MaxProperties:
		return counted("at most", k.Want, "property", "properties", k.Got)
	case *kind.Contains:
		return "an item that fits the schema's `contains`"
	case *kind.MinContains:
		return counted("at least", k.Want, "item that fits `contains`", "items that fit `contains`", len(k.Got))
	case *kind.MaxContains:
		return counted("at most", k.Want, "item that fits `contains`", "items that fit `contains`", len(k.Got))
	case *kind.UniqueItems:
		return fmt.Sprintf("no item twice; items %d and %d are equal", k.Duplicates[0], k.Duplicates[1])
	case *kind.Minimum:
		return "at least " + decimal(k.Want)
	case *kind.Maximum:
		return "at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "more than " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "less than " + decimal(k.Want)
	case *kind.MultipleOf:
		return "a multiple of " + decimal(k.Want)
	case *kind.FalseSchema:
		return "nothing here; leave it out"
	case *kind.Not:
		return "a value that does not fit the schema's `not`"
	}
	return "a JSON value"
}

func counted(bound string, want int, one, many string, got int) string {
	if want == 1 {
		many = one
	}
	return fmt.Sprintf("%s %d %s, not %d", bound, want, many, got)
}

func typeNames(types ...string) string {
	names := make([]string, len(types))
	for i, name := range types {
		switch name {
		case "null":
			names[i] = name
		case "integer", "array", "object":
			names[i] = "an " + name
		default:
			names[i] = "a " + name
		}
	}
	return strings.Join(names, " or ")
}

func oneOf(values []any) string {
	var written []string
	for _, v := range values[:min(len(values), 100)] {
		encoded, _ := json.Marshal(v)
		written = append(written, string(encoded))
	}
	if len(written) == 1 {
		return written[0]
	}
	return "one of " + strings.Join(written, ", ")
}

func decimal(n *big.Rat) string {
	if n.IsInt() {
		return n.Num().String()
	}
	approximate, _ := n.Float64()
	return strconv.FormatFloat(approximate, 'g', -1, 64)
}
