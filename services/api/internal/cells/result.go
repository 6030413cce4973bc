package cells

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// maxDepth keeps a value within what a client's parser takes.
const maxDepth = 128

// resultOf sorts a result's forms into their fields. One that is not what its type says goes with the other forms, as text.
func resultOf(wire *cellwire.Result) *v1.CellResult {
	r := &v1.CellResult{Main: wire.Main, Extra: map[string]string{}}
	texts := map[string]*string{"text/plain": &r.Text, "text/html": &r.Html, "text/markdown": &r.Markdown, "image/svg+xml": &r.Svg, "text/latex": &r.Latex}
	binaries := map[string]*[]byte{"image/png": &r.Png, "image/jpeg": &r.Jpeg, "application/pdf": &r.Pdf}
	for mediaType, form := range wire.Forms {
		switch {
		case texts[mediaType] != nil:
			*texts[mediaType] = form
			continue
		case binaries[mediaType] != nil:
			if decoded, err := base64.StdEncoding.DecodeString(form); err == nil {
				*binaries[mediaType] = decoded
				continue
			}
		case mediaType == "application/json" && isExact(form):
			r.Json = form
			continue
		case mediaType == cellwire.TableType:
			if r.Table = tableOf(form); r.Table != nil {
				continue
			}
		}
		r.Extra[mediaType] = form
	}
	return r
}

// tableOf returns nil unless each row has a value for each column.
func tableOf(form string) *v1.Table {
	var table cellwire.Table
	if json.Unmarshal([]byte(form), &table) != nil {
		return nil
	}
	for _, row := range table.Rows {
		var values []json.RawMessage
		if json.Unmarshal(finite(row), &values) != nil || values == nil || len(values) != len(table.Columns) {
			return nil
		}
	}
	return &v1.Table{Columns: table.Columns, Rows: table.Rows, TotalRows: max(table.TotalRows, uint64(len(table.Rows)))}
}

func isExact(text string) bool { return json.Valid(finite(text)) }

// finite returns exact JSON as plain JSON, with null for the numbers which that lacks. It returns nil for one that is too deep.
func finite(text string) []byte {
	plain, depth, quoted := make([]byte, 0, len(text)), 0, false
next:
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\' && i+1 < len(text):
			plain = append(plain, c)
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			if depth++; depth > maxDepth {
				return nil
			}
		case c == ']' || c == '}':
			depth--
		default:
			for _, word := range [...]string{"NaN", "Infinity", "-Infinity"} {
				if strings.HasPrefix(text[i:], word) {
					plain, i = append(plain, "null"...), i+len(word)-1
					continue next
				}
			}
		}
		plain = append(plain, text[i])
	}
	return plain
}
