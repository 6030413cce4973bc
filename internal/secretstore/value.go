package secretstore

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

const (
	// minValueBytes keeps scrubbing from striking ordinary text out of replies.
	minValueBytes = 8
	maxValueBytes = 16 << 10

	redacted = "[redacted]"
)

// Value is a secret's text. It prints, logs and encodes as `[redacted]`.
type Value struct {
	// Behind a pointer, because fmt calls no method of a value in an unexported field.
	text *string
}

// NewValue hides text.
func NewValue(text string) Value { return Value{&text} }

// Reveal returns the text.
func (v Value) Reveal() string {
	if v.text == nil {
		return ""
	}
	return *v.text
}

// Format serves every verb of fmt.
func (Value) Format(w fmt.State, _ rune) { _, _ = io.WriteString(w, redacted) }

// MarshalText serves slog, JSON and YAML.
func (Value) MarshalText() ([]byte, error) { return []byte(redacted), nil }

// Flaw says why the value could not be sent or scrubbed. It is empty if it can.
func (v Value) Flaw() string {
	switch text := v.Reveal(); {
	case text == "":
		return "is empty"
	case len(text) < minValueBytes:
		return fmt.Sprintf("is shorter than %d bytes, too short to be scrubbed from replies", minValueBytes)
	case len(text) > maxValueBytes:
		return fmt.Sprintf("is longer than %d KiB", maxValueBytes>>10)
	case strings.ContainsFunc(text, unicode.IsControl):
		return "has a line break or another control character, which cannot go in a header"
	case strings.HasPrefix(text, "\ufeff"):
		return "begins with a byte-order mark; save it as plain UTF-8"
	case strings.TrimSpace(text) != text:
		return "begins or ends with a space, which a header would lose"
	}
	return ""
}
