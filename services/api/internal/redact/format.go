package redact

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

type format int

const (
	plainText format = iota
	csvText
	jsonText
)

// formatOf knows CSV by its name, and JSON by its name or by its first bytes.
func formatOf(name string, head []byte) format {
	switch strings.ToLower(path.Ext(name)) {
	case ".csv", ".tsv":
		return csvText
	case ".json", ".jsonl", ".ndjson":
		return jsonText
	}
	if head = bytes.TrimSpace(head); len(head) == 0 || head[0] != '{' && head[0] != '[' {
		return plainText
	}
	for tokens := json.NewDecoder(bytes.NewReader(head)); ; {
		if err := tokens.Decode(new(json.RawMessage)); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return jsonText
		} else if err != nil {
			return plainText
		}
	}
}

// role is what becomes of a byte inside a match.
type role uint8

const (
	// content is replaced.
	content role = iota
	// structure holds the file's format together, and stays.
	structure
	// bare is part of a JSON number or word, which is replaced whole, by a string.
	bare
)

// roleOf returns the role of the next byte that is not part of an escape.
func (w *window) roleOf(c byte) role {
	switch {
	case w.format == csvText && strings.IndexByte("\",;|\t\r\n", c) >= 0:
		return structure
	case w.format != jsonText:
		return content
	case c == '"':
		w.inString = !w.inString
		return structure
	case w.inString:
		return content
	case strings.IndexByte("{}[]:, \t\r\n", c) >= 0:
		return structure
	}
	return bare
}

// longestEscape is a surrogate pair.
const longestEscape = len(`\ud83d\ude00`)

// unescape reads the JSON escape that text begins with. Its size is 0 if there is none.
func unescape(text []byte) (r rune, size int) {
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	first, ok := codeUnit(text)
	if !ok {
		return 0, 0
	}
	if second, ok := codeUnit(text[6:]); ok && utf16.DecodeRune(first, second) != utf8.RuneError {
		return utf16.DecodeRune(first, second), longestEscape
	}
	return first, 6
}

func codeUnit(text []byte) (rune, bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit), err == nil
}
