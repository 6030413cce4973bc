package policy

import (
	"fmt"
	"strconv"
	"strings"
)

// Error is one fault in a policy.
type Error struct {
	// Line counts from 1.
	Line int `json:"line"`
	// Key is where the fault is, such as "files.deny". It is empty for the document as a whole.
	Key     string `json:"key,omitempty"`
	Message string `json:"message"`
}

func (e Error) Error() string {
	if e.Key == "" {
		return fmt.Sprintf("line %d: %s", e.Line, e.Message)
	}
	return fmt.Sprintf("line %d: %s: %s", e.Line, e.Key, e.Message)
}

// Errors is every fault in a policy, by line.
type Errors []Error

// Error gives one fault a line, and counts those past the first 50.
func (e Errors) Error() string {
	const most = 50
	var lines []string
	for _, fault := range e[:min(len(e), most)] {
		lines = append(lines, fault.Error())
	}
	if len(e) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(e)-most))
	}
	return strings.Join(lines, "\n")
}

func faultAt(line int, format string, args ...any) *Error {
	return &Error{Line: max(line, 1), Message: fmt.Sprintf(format, args...)}
}

// quote makes the author's text short and safe to print.
func quote(text string) string { return strconv.Quote(shorten(text, 80)) }

func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
