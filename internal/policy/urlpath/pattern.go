package urlpath

import (
	"errors"
	"slices"
	"strings"
)

const maxPatternBytes = 1024

// Patterns returns the readings of a pattern as an author wrote it. It stands
// for them all, or `/@team%2fwidget` could not match itself. The error completes
// a sentence that starts with the pattern.
func Patterns(written string) ([]string, error) {
	switch {
	case !strings.HasPrefix(written, "/"):
		return nil, errors.New("must start with /, as in /v1/items/**")
	case len(written) > maxPatternBytes:
		return nil, errors.New("is longer than 1024 bytes")
	case strings.ContainsAny(written, "?#"):
		return nil, errors.New("holds a ? or #; rules see only the path, so leave the query out")
	case strings.Contains(written, " "), strings.Contains(written, ",/"), strings.HasSuffix(written, ","):
		return nil, errors.New("holds a space or a separator; write several paths as a list, such as [/a, /b], and a space as %20")
	case strings.ContainsAny(written, "{}[]"):
		return nil, errors.New("holds brackets; the only wildcards are * within a segment and ** for any depth")
	}
	if err := Check(written); err != nil {
		return nil, err
	}
	patterns, err := closure(normal(written))
	if err != nil || !strings.Contains(written, "*") {
		return patterns, err
	}
	for _, pattern := range patterns {
		for segment := range strings.SplitSeq(pattern, "/") {
			if segment != "**" && strings.Contains(segment, "**") {
				return nil, errors.New("has ** inside a segment; write it between slashes, as in /a/**/*.json")
			}
			if segment == ".." {
				return nil, errors.New("has both a wildcard and ..; write the path that it leads to")
			}
		}
	}
	return patterns, nil
}

// Literal returns a pattern, in printable ASCII, whose readings are those of path.
func Literal(path string) string {
	var out []byte
	for _, c := range []byte(path) {
		if c <= ' ' || c > '~' || strings.IndexByte("*{}[],", c) >= 0 {
			out = appendEscape(out, c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

// Match reports whether a pattern from [Patterns] matches a reading. Given
// another pattern instead, it is true only if it matches all that the other does.
func Match(pattern, reading string) bool {
	// Most patterns part from the reading before their first wildcard.
	if prefix, _, _ := strings.Cut(pattern, "*"); !strings.HasPrefix(reading, strings.TrimSuffix(prefix, "/")) {
		return false
	}
	return wildcard(strings.Split(pattern, "/"), strings.Split(reading, "/"), "**", matchSegment)
}

// Resembles is [Match] for a server that ignores letter case and a final slash.
func Resembles(pattern, reading string) bool {
	pattern, reading = foldCase(pattern), foldCase(reading)
	bare := strings.TrimSuffix(reading, "/")
	return slices.ContainsFunc([]string{bare, bare + "/", reading}, func(r string) bool { return Match(pattern, r) })
}

// foldCase goes through upper case, where ı and ſ meet i and s.
func foldCase(text string) string { return strings.ToLower(strings.ToUpper(text)) }

func matchSegment(pattern, segment string) bool {
	// /items/* must not open the listing at /items/.
	if segment == "**" || segment == "" && pattern != "" {
		return false
	}
	return wildcard([]byte(pattern), []byte(segment), '*', func(a, b byte) bool { return a == b })
}

// wildcard matches a pattern in which star stands for any run of items. It
// returns only to the last star, so its time is at worst the product of the lengths.
func wildcard[T comparable](pattern, subject []T, star T, same func(p, s T) bool) bool {
	p, s, lastStar, resume := 0, 0, -1, 0
	for s < len(subject) {
		switch {
		case p < len(pattern) && pattern[p] == star:
			lastStar, resume, p = p, s, p+1
		case p < len(pattern) && same(pattern[p], subject[s]):
			p, s = p+1, s+1
		case lastStar >= 0:
			resume++
			p, s = lastStar+1, resume
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p] == star {
		p++
	}
	return p == len(pattern)
}
