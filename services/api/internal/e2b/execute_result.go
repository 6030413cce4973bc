package e2b

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	chartType = "application/vnd.glovebox.chart+json"
	// maxDigits is the longest integer that Python reads from JSON.
	maxDigits = 4300
)

// object is a JSON object whose members may be written out already.
type object map[string]any

// verbatim is JSON, which may hold NaN.
type verbatim string

// line is in ASCII, since JavaScript's client spoils a character that two reads
// part, and Python's also splits lines at breaks that JSON may hold unescaped.
func (o object) line() []byte {
	text := o.encode()
	line := make([]byte, 0, len(text)+1)
	for _, c := range text {
		switch {
		case c == '\n' || c == '\r':
			line = append(line, ' ')
		case c < utf8.RuneSelf:
			line = append(line, byte(c))
		default:
			for _, unit := range utf16.AppendRune(nil, c) {
				line = hex.AppendEncode(append(line, `\u`...), []byte{byte(unit >> 8), byte(unit)})
			}
		}
	}
	return append(line, '\n')
}

func (o object) encode() verbatim {
	members := make([]string, 0, len(o))
	for _, name := range slices.Sorted(maps.Keys(o)) {
		members = append(members, member(name, o[name]))
	}
	return verbatim("{" + strings.Join(members, ",") + "}")
}

func member(name string, value any) string {
	key, _ := json.Marshal(name)
	if text, ok := value.(verbatim); ok {
		return string(key) + ":" + string(text)
	}
	text, _ := json.Marshal(value) // It is text, bytes or a number.
	return string(key) + ":" + string(text)
}

func resultOf(r *v1.CellResult, readsNaN bool) object {
	result, extra := object{"type": "result", "is_main_result": r.Main}, object{}
	for name, text := range map[string]string{"text": r.Text, "html": r.Html, "markdown": r.Markdown, "svg": r.Svg, "latex": r.Latex} {
		if text != "" {
			result[name] = text
		}
	}
	for name, content := range map[string][]byte{"png": r.Png, "jpeg": r.Jpeg, "pdf": r.Pdf} {
		if len(content) > 0 {
			result[name] = content
		}
	}
	// Clients expect a string without its quotes, and JSON only of what has parts.
	var text string
	if strings.HasPrefix(r.Json, `"`) && json.Unmarshal([]byte(r.Json), &text) == nil {
		result["text"] = text
	} else if strings.HasPrefix(r.Json, "[") || strings.HasPrefix(r.Json, "{") {
		result["json"] = readable(r.Json, readsNaN)
	}
	if r.Table != nil {
		result["data"] = byColumn(r.Table, readsNaN)
	}
	for mediaType, form := range r.Extra {
		switch isJSON := strings.HasSuffix(mediaType, "+json") && json.Valid([]byte(form)); {
		case mediaType == "application/javascript":
			result["javascript"] = form
		case mediaType == chartType && isJSON:
			result["chart"] = verbatim(form)
		case isJSON:
			extra[mediaType] = readable(form, readsNaN)
		default:
			extra[mediaType] = form
		}
	}
	if len(extra) > 0 {
		result["extra"] = extra.encode()
	}
	return result
}

// exactTokens finds each string, each number and each bracket or comma of exact JSON.
var exactTokens = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity|-?[0-9][0-9.eE+-]*|[][{},]`)

// readable returns exact JSON in a form that a client parses. Both read a float that is too large as infinite.
func readable(exact string, readsNaN bool) verbatim {
	return verbatim(exactTokens.ReplaceAllStringFunc(exact, func(token string) string {
		switch {
		case token == "NaN" && !readsNaN:
			return "null"
		case token == "Infinity" || token == "-Infinity":
			return strings.TrimSuffix(token, "Infinity") + "1e999"
		case len(token) > maxDigits && token[0] != '"':
			return `"` + token + `"`
		}
		return token
	}))
}

// byColumn returns a table as the list of each column's values. The API has checked that each row has one for each.
func byColumn(table *v1.Table, readsNaN bool) verbatim {
	columns := make([]bytes.Buffer, len(table.Columns))
	for i, row := range table.Rows {
		for at, value := range valuesOf(row)[:len(columns)] {
			if i > 0 {
				columns[at].WriteByte(',')
			}
			columns[at].WriteString(value)
		}
	}
	members := make([]string, len(columns))
	for at, name := range table.Columns {
		members[at] = member(name, readable("["+columns[at].String()+"]", readsNaN))
	}
	return verbatim("{" + strings.Join(members, ",") + "}")
}

// valuesOf splits an array at its own commas.
func valuesOf(array string) (values []string) {
	depth, from := 0, 0
	for _, at := range exactTokens.FindAllStringIndex(array, -1) {
		token := array[at[0]]
		if depth == 1 && (token == ',' || token == ']') {
			values = append(values, array[from:at[0]])
		}
		switch token {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		if depth == 1 && (token == ',' || token == '[') {
			from = at[1]
		}
	}
	return values
}
