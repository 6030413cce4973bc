package sdk

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// variables are what a scenario's steps have kept.
type variables map[string]any

var reference = regexp.MustCompile(`\$[a-z]+(\.\w+)*`)

func (v variables) expand(value any) any {
	switch value := value.(type) {
	case string:
		return reference.ReplaceAllStringFunc(value, v.lookUp)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = v.expand(item)
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for name, field := range value {
			fields[name] = v.expand(field)
		}
		return fields
	}
	return value
}

// lookUp leaves a reference that leads nowhere as it is, which then matches nothing.
func (v variables) lookUp(reference string) string {
	var value any = map[string]any(v)
	for name := range strings.SplitSeq(reference[1:], ".") {
		fields, _ := value.(map[string]any)
		items, _ := value.([]any)
		value = fields[name]
		if i, err := strconv.Atoi(name); err == nil && i < len(items) {
			value = items[i]
		}
	}
	if fields, ok := value.(map[string]any); ok {
		value = fields["id"]
	}
	if text, ok := value.(string); ok && text != "" {
		return text
	}
	return reference
}

func match(want, got any) error {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name := range want {
			if err := match(want[name], fields[name]); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		return nil
	case []any:
		items, ok := got.([]any)
		if len(items) != len(want) || !ok && got != nil {
			return fmt.Errorf("got %.300s, want %d items", fmt.Sprint(got), len(want))
		}
		for i := range want {
			if err := match(want[i], items[i]); err != nil {
				return fmt.Errorf("%d: %w", i, err)
			}
		}
		return nil
	case string:
		text, ok := got.(string)
		if pattern, isPattern := strings.CutPrefix(want, "~"); ok && isPattern && regexp.MustCompile(pattern).MatchString(text) {
			return nil
		}
	case int:
		// Protobuf's JSON has 64-bit integers as strings.
		if got == float64(want) || got == strconv.Itoa(want) {
			return nil
		}
	}
	if want == got || got == nil && reflect.ValueOf(want).IsZero() {
		return nil
	}
	return fmt.Errorf("got %.200q, want %.200q", fmt.Sprint(got), fmt.Sprint(want))
}

func TestAMismatchIsSeen(t *testing.T) {
	for _, pair := range [][2]any{
		{"a", "b"}, {"a", nil}, {"~^a", "ba"}, {"~.", nil}, {1, 2.0}, {1, nil}, {true, nil}, {nil, "a"}, {"#1", 1.0},
		{[]any{}, []any{"a"}}, {[]any{}, "a"}, {[]any{"a"}, []any{"b"}}, {map[string]any{"a": 1}, nil},
	} {
		if match(pair[0], pair[1]) == nil {
			t.Errorf("%#v matched %#v", pair[1], pair[0])
		}
	}
}
