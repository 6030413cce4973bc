package configfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
)

func needPairs(root *yaml.Node) error {
	if root.Kind == yaml.MappingNode || document.IsNull(root) {
		return nil
	}
	// What stands there is not quoted, since the wrong file may be a secret's.
	return document.FaultAt(root.Line, "write one `key: value` on each line, with a space after the colon")
}

// set gives a flag its value, or each of a list's.
func set(flags *pflag.FlagSet, flag *pflag.Flag, value *yaml.Node) error {
	items := []*yaml.Node{value}
	if _, repeatable := flag.Value.(pflag.SliceValue); repeatable && value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	for _, item := range items {
		text, err := spell(flag.Value.Type(), item)
		if err == nil && flags.Set(flag.Name, text) != nil {
			err = fmt.Errorf("want %s, not %s", wanted(flag.Value.Type()), document.Describe(item))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", flag.Name, err)
		}
	}
	return nil
}

var (
	leadingZero = regexp.MustCompile(`^[-+]?0[0-9]`)
	switches    = map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}
)

// spell returns a value as a flag of that type takes it.
func spell(flagType string, value *yaml.Node) (string, error) {
	text := strings.TrimSpace(value.Value)
	switch {
	case document.IsNull(value):
		return "", errors.New("the value is missing; remove the key to get the default")
	case value.Kind != yaml.ScalarNode:
		return "", fmt.Errorf("want %s, not %s", wanted(flagType), document.Describe(value))
	case strings.Contains(text, "\n"):
		return "", errors.New("the value must be on one line")
	case isWhole(flagType) && leadingZero.MatchString(text):
		return "", fmt.Errorf("%s would be read as octal; remove the leading zero", document.Quote(text))
	}
	if word, known := switches[strings.ToLower(text)]; known && flagType == "bool" {
		return word, nil
	}
	return text, nil
}

func isWhole(flagType string) bool {
	return strings.HasPrefix(strings.TrimPrefix(flagType, "u"), "int")
}

func wanted(flagType string) string {
	switch {
	case flagType == "bool":
		return "true or false"
	case flagType == "duration":
		return "a time with its unit, such as 30s, 15m or 720h"
	case strings.HasPrefix(flagType, "float"):
		return "a number"
	case strings.HasPrefix(flagType, "uint"):
		return "a whole number from 0 up"
	case isWhole(flagType):
		return "a whole number"
	}
	return "one piece of text, in quotes if it starts with a bracket"
}
