package pack

import (
	"slices"
	"strings"
	"unicode"
)

const expectedSegment = "a part of a path: not blank, without control characters, and without . or .. alone or between slashes"

// segment fills one of a path. Escaping a slash is not enough to keep an argument there, since many servers decode before they route.
func (f *filling) segment(t template) string {
	var last string
	before := len(f.problems)
	segment, has := f.text(t, func(p part, text string) string {
		escaped := escape(text)
		last = p.argument
		switch read := decodedPath(escaped); {
		case strings.Trim(read, "/ ") == "", strings.ContainsFunc(text, unicode.IsControl):
			f.refuse(p.argument, expectedSegment)
		case strings.Contains(read, "/") && !p.slashes:
			f.refuse(p.argument, "one segment of a path, without a slash or a backslash, escaped or not")
		}
		return escaped
	})
	if !has {
		last = t[slices.IndexFunc(t, func(p part) bool { return p.argument != "" && f.arguments[p.argument] == nil })].argument
	}
	if len(f.problems) == before && last != "" && (!has || climbs(segment)) {
		f.refuse(last, expectedSegment)
	}
	return segment
}

// undoEscapes is one round of what a server may do to a path before it resolves dots.
var undoEscapes = strings.NewReplacer("%25", "%", "%2e", ".", "%2f", "/", "%5c", "/", `\`, "/", "%3b", ";", "%3f", ";", "%23", ";", "%20", " ")

// decodedPath is the structure that the most eager server would find in an escaped path.
func decodedPath(escaped string) string {
	path := strings.ToLower(escaped)
	// No chain of proxies decodes more often than this.
	for range 8 {
		path = undoEscapes.Replace(path)
	}
	return path
}

// climbs reports whether some server would find a `.` or `..` segment in an escaped path.
func climbs(escaped string) bool {
	for segment := range strings.SplitSeq(decodedPath(escaped), "/") {
		segment, _, _ = strings.Cut(segment, ";")
		if segment = strings.TrimSpace(segment); segment == "." || segment == ".." {
			return true
		}
	}
	return false
}
