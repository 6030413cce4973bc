package document

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Text returns a file's content as UTF-8 with LF line ends.
func (k Kind) Text(text string) (string, *Error) {
	if len(text) > k.MaxBytes {
		return "", FaultAt(1, "the %s is larger than the limit of %d KiB", k.Noun, k.MaxBytes>>10)
	}
	if order := utf16Order(text); order != nil {
		var ok bool
		if text, ok = fromUTF16(text, order); !ok {
			return "", FaultAt(1, "the %s is damaged UTF-16; save it as UTF-8", k.Noun)
		}
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimLeft(text, "\ufeff"))
	line := 1
	for i, c := range text {
		switch {
		case c == '\n':
			line++
		case c == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd"):
			return "", FaultAt(line, "byte 0x%02x is not UTF-8; save the %s as UTF-8", text[i], k.Noun)
		case IsControl(c) && c != '\t' && (c < ' ' || !k.Foreign):
			return "", FaultAt(line, "remove the control character %U, or save the %s as UTF-8 text", c, k.Noun)
		}
	}
	return text, nil
}

// IsControl includes the separators that YAML takes for line ends and editors do not show.
func IsControl(c rune) bool {
	return c < ' ' || c >= 0x7f && c <= 0x9f || c == '\u2028' || c == '\u2029'
}

// utf16Order knows UTF-16 by its mark or, since a document starts with an ASCII character, by a zero byte.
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
