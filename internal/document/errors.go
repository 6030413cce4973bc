package document

import (
	"fmt"
	"strconv"
	"strings"
)

// Error is one fault in a file.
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

// FaultAt returns a fault of the document as a whole.
func FaultAt(line int, format string, args ...any) *Error {
	return &Error{Line: max(line, 1), Message: fmt.Sprintf(format, args...)}
}

// Quote makes the author's text short and safe to print.
func Quote(text string) string { return strconv.Quote(Shorten(text, 80)) }

// Shorten cuts text to about most bytes, between two characters.
func Shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
