package policy

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Text returns a policy file's content as UTF-8 with LF line ends, which is
// what an API request can carry. Its error is always an [Errors].
func Text(content string) (string, error) {
	text, fault := normalize(content)
	if fault != nil {
		return "", Errors{*fault}
	}
	return text, nil
}

func normalize(text string) (string, *Error) {
	if len(text) > MaxBytes {
		return "", faultAt(1, "the policy is larger than the limit of %d KiB", MaxBytes>>10)
	}
	if order := utf16Order(text); order != nil {
		var ok bool
		if text, ok = fromUTF16(text, order); !ok {
			return "", faultAt(1, "the policy is damaged UTF-16; save it as UTF-8")
		}
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimLeft(text, "\ufeff"))
	line := 1
	for i, c := range text {
		switch {
		case c == '\n':
			line++
		case c == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd"):
			return "", faultAt(line, "byte 0x%02x is not UTF-8; save the policy as UTF-8", text[i])
		case isControl(c) && c != '\t':
			return "", faultAt(line, "remove the control character %U, or save the policy as UTF-8 text", c)
		}
	}
	return text, nil
}

// isControl includes the separators that YAML takes for line ends and editors do not show.
func isControl(c rune) bool {
	return c < ' ' || c >= 0x7f && c <= 0x9f || c == '\u2028' || c == '\u2029'
}

// utf16Order knows UTF-16 by its mark or, since a policy starts with an ASCII character, by a zero byte.
func utf16Order(text string) binary.ByteOrder {
	switch {
	case len(text) < 2:
		return nil
	case text[:2] == "\xff\xfe", text[0] != 0 && text[1] == 0:
		return binary.LittleEndian
	case text[:2] == "\xfe\xff", text[0] == 0 && text[1] != 0:
		return binary.BigEndian
	}
	return nil
}

func fromUTF16(text string, order binary.ByteOrder) (string, bool) {
	units := make([]uint16, len(text)/2)
	if _, err := binary.Decode([]byte(text), order, units); err != nil || len(text)%2 != 0 {
		return "", false
	}
	decoded := string(utf16.Decode(units))
	return decoded, !strings.ContainsRune(decoded, utf8.RuneError)
}
