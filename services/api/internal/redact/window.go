package redact

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// window is the stretch of a file that has been read and not yet passed on.
type window struct {
	format   format
	inString bool
	// raw is the stretch as it was written, and text the same with JSON's escapes decoded.
	raw, text []byte
	// cells has one entry for each byte of text.
	cells []cell
}

type cell struct {
	role role
	// width is how many bytes of raw the character that starts here has. It is 0 inside a character.
	width uint8
}

// take adds whole characters and escapes from data, and returns how many bytes those were.
func (w *window) take(data []byte, last bool) (taken int, err error) {
	for rest := data; len(rest) > 0 && (last || len(rest) >= longestEscape); rest = data[taken:] {
		r, size, role := rune(0), 0, content
		if w.inString {
			r, size = unescape(rest)
		}
		if size == 0 {
			if r, size = utf8.DecodeRune(rest); r == 0 || r == utf8.RuneError && size == 1 {
				return 0, errNotText
			}
			role = w.roleOf(rest[0])
		}
		w.text, w.cells = utf8.AppendRune(w.text, r), append(w.cells, cell{role, uint8(size)})
		for len(w.cells) < len(w.text) {
			w.cells = append(w.cells, cell{role: role})
		}
		taken += size
	}
	w.raw = append(w.raw, data[:taken]...)
	return taken, nil
}

// cut returns where to end this window, at or before limit and outside every
// match. It prefers the start of a line, then of a word, since the next window
// is searched without what came before it.
func (w *window) cut(matches []match, limit int) int {
	const lookBack = 4 << 10
	from := max(0, limit-lookBack)
	if i := bytes.LastIndexByte(w.text[from:limit], '\n'); i >= 0 {
		limit = from + i + 1
	} else if i := bytes.LastIndexAny(w.text[from:limit], " \t,;\""); i >= 0 {
		limit = from + i + 1
	}
	for w.cells[limit].width == 0 {
		limit--
	}
	for _, m := range slices.Backward(matches) {
		if m.start < limit && limit < m.end {
			limit = m.start
			for limit > 0 && w.cells[limit].role == bare && w.cells[limit-1].role == bare {
				limit--
			}
		}
	}
	return limit
}

// emit writes the text before cut with its matches replaced, and drops it from the window.
func (w *window) emit(out *bytes.Buffer, matches []match, cut int) {
	rawAt := 0
	for start := 0; start < cut; {
		for len(matches) > 0 && matches[0].end <= start {
			matches = matches[1:]
		}
		// A piece has one role and, if it is content, lies wholly inside or outside a match.
		role, limit := w.cells[start].role, cut
		if role == content && len(matches) > 0 {
			if limit = matches[0].start; limit <= start {
				limit = matches[0].end
			}
		}
		end, width := start, 0
		for ; end < min(limit, cut) && w.cells[end].role == role; end++ {
			width += int(w.cells[end].width)
		}
		switch {
		case role == structure || len(matches) == 0 || matches[0].start >= end:
			out.Write(w.raw[rawAt : rawAt+width])
		case role == bare:
			out.WriteString(`"` + placeholder(matches[0].kind) + `"`)
		default:
			out.WriteString(placeholder(matches[0].kind))
		}
		start, rawAt = end, rawAt+width
	}
	w.raw, w.text, w.cells = slices.Delete(w.raw, 0, rawAt), slices.Delete(w.text, 0, cut), slices.Delete(w.cells, 0, cut)
}

func placeholder(kind string) string { return "[REDACTED:" + kind + "]" }
