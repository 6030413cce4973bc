package publicport

import (
	"strings"

	"buf.build/go/protovalidate"
)

// patternWords says what the patterns in the field rules ask for.
var patternWords = map[string]string{
	`^[0-9]{0,19}$`:                     "must be the cursor of an event",
	`^[a-z0-9][a-z0-9-]{0,62}$`:         "must be 1 to 63 lower-case letters, digits and hyphens, and not start with a hyphen",
	`^[a-z0-9][a-z0-9._-]{0,62}$`:       "must be 1 to 63 lower-case letters, digits, dots, hyphens and underscores, and start with a letter or digit",
	`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`: "must be 1 to 64 letters, digits, dots, hyphens and underscores, and start with a letter or digit",
}

// inWords says what a broken field rule asks for.
func inWords(violation *protovalidate.Violation) string {
	switch violation.Proto.GetRuleId() {
	case "string.in":
		var choices []string
		for i, list := 0, violation.RuleValue.List(); i < list.Len(); i++ {
			if choice := list.Get(i).String(); choice != "" {
				choices = append(choices, choice)
			}
		}
		return "must be one of " + strings.Join(choices, ", ")
	case "string.pattern":
		if words, ok := patternWords[violation.RuleValue.String()]; ok {
			return words
		}
	case "string.not_contains":
		if violation.RuleValue.String() == "\x00" {
			return "must not hold a NUL byte"
		}
	}
	return violation.Proto.GetMessage()
}
