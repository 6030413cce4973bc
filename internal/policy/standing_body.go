package policy

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/policy/jsonbody"
)

const expectedNumber = "a number in digits, such as 100 or 99.95"

// bodyConditions reads a standing rule's `body`.
func (r *reader) bodyConditions(list value) []jsonbody.Condition {
	var conditions []jsonbody.Condition
	for _, entry := range entries(list) {
		if entry.Kind != yaml.MappingNode {
			r.fail(entry, "expected a condition, such as {field: amount, min: 0, max: 100}, found %s", document.Describe(entry.Node))
			continue
		}
		var c jsonbody.Condition
		lists, before := 0, len(r.errors)
		r.mapping(entry, fields{
			"field":  func(v value) { c.Field = r.field(v) },
			"min":    func(v value) { c.Min = r.number(v) },
			"max":    func(v value) { c.Max = r.number(v) },
			"equals": func(v value) { c.In, lists = []jsonbody.Value{r.constant(v)}, lists+1 },
			"in":     func(v value) { c.In, lists = r.constants(v), lists+1 },
		})
		switch ranged := c.Min != nil || c.Max != nil; {
		case len(r.errors) > before:
		case c.Field == nil:
			r.fail(entry, "a condition needs a `field`")
		case lists > 1 || ranged == (lists == 1):
			r.fail(entry, "a condition needs exactly one of: `min` or `max` or both; `equals`; `in`")
		case c.Min != nil && c.Max != nil && c.Min.Above(c.Max):
			r.fail(entry, "`min` is above `max`, so no number meets both")
		}
		conditions = append(conditions, c)
	}
	return conditions
}

func (r *reader) field(v value) []string {
	const expected = "a field's name in ASCII, with dots between nested ones, such as payment.amount"
	text, ok := r.text(v, expected)
	keys, valid := jsonbody.ParseField(strings.TrimSpace(text))
	if ok && !valid {
		r.fail(v, "expected %s, found %s", expected, document.Quote(text))
	}
	return keys
}

func (r *reader) number(v value) *jsonbody.Number {
	text, ok := r.text(v, expectedNumber)
	n := jsonbody.ParseNumber(strings.TrimSpace(text))
	if ok && n == nil {
		r.fail(v, "expected %s, found %s", expectedNumber, document.Quote(text))
	}
	return n
}

func (r *reader) constants(list value) []jsonbody.Value {
	var constants []jsonbody.Value
	for _, entry := range entries(list) {
		// YAML reads `in: usd, eur` as one string, and a deny rule for that would stop nothing.
		if list.Kind == yaml.ScalarNode && list.Style == 0 && strings.Contains(list.Value, ",") {
			r.fail(entry, "%s looks like several values; write them as a list, such as [usd, eur]", document.Quote(list.Value))
		}
		constants = append(constants, r.constant(entry))
	}
	if len(constants) == 0 {
		r.fail(list.atKey(), "is empty; list at least one value")
	}
	return constants
}

// constant keeps a value's type: 7 is a number, and "7" is a string.
func (r *reader) constant(v value) jsonbody.Value {
	switch tag := v.ShortTag(); {
	case v.Kind != yaml.ScalarNode || document.IsNull(v.Node):
		r.fail(v, "expected a string, a number, true or false, found %s", document.Describe(v.Node))
	case tag == "!!bool":
		return jsonbody.BoolValue(fold(v.Value) == "true")
	case tag == "!!int" || tag == "!!float":
		if n := jsonbody.ParseNumber(v.Value); n != nil {
			return jsonbody.NumberValue(n)
		}
		r.fail(v, "expected %s, found %s; put it in quotes if it is a string", expectedNumber, document.Quote(v.Value))
	case strings.ContainsFunc(v.Value, isInvisible):
		r.fail(v, "%s holds an invisible character", document.Quote(v.Value))
	}
	return jsonbody.TextValue(v.Value)
}
