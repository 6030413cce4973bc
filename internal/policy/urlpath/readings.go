// Package urlpath judges the path of an HTTP request when nobody knows how the
// server will read it.
//
// A reading is a path in normal form: valid UTF-8 with its escapes decoded,
// except those of / \ . ; ? # and %, which can change its structure and stay,
// in upper case. A star is always %2A, so a bare one is always a wildcard.
package urlpath

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxBytes    = 8 << 10
	maxReadings = 64
	structural  = `/\.;?#%*`
	upperHex    = "0123456789ABCDEF"
)

// The errors complete a sentence that starts with "the path".
var (
	errRelative  = errors.New("does not start with /")
	errEscape    = errors.New("has a % without two hex digits after it")
	errControl   = errors.New("holds a control character")
	errDelimiter = errors.New("holds a space, ? or # that is not escaped")
	errEncoding  = errors.New("is not UTF-8")
	errLong      = errors.New("is longer than 8 KiB")
	errAmbiguous = errors.New("can be read in too many ways")
)

// Check refuses a path that no rule may allow. It does not allocate.
func Check(path string) error {
	if !strings.HasPrefix(path, "/") {
		return errRelative
	}
	for i := range len(path) {
		c := path[i]
		switch c {
		case ' ', '?', '#':
			return errDelimiter
		case '%':
			var ok bool
			if c, ok = escapeAt(path, i); !ok {
				return errEscape
			}
		}
		if c < ' ' || c == 0x7f {
			return errControl
		}
	}
	return nil
}

// Readings returns each path that some server, or chain of servers, may take
// path for. The first is the one closest to what was written.
func Readings(path string) ([]string, error) {
	if err := Check(path); err != nil {
		return nil, err
	}
	if len(path) > maxBytes {
		return nil, errLong
	}
	return closure(normal(strings.ReplaceAll(path, "*", "%2A")))
}

// habits are what servers do to a path. Each may be done or not, in any order, and more than once.
var habits = []func(string) string{
	func(p string) string { return strings.ReplaceAll(p, "%2E", ".") },
	func(p string) string { return strings.ReplaceAll(p, "%2F", "/") },
	func(p string) string { return strings.ReplaceAll(p, `\`, "/") },
	decodeAgain,
	collapseSlashes,
	removeDotSegments,
	dropParameters,
	func(p string) string { return cutAt(p, ";") },
	// A proxy that forwards the decoded path turns %3F and %23 into its end.
	func(p string) string { return cutAt(p, "?#") },
}

func closure(first string) ([]string, error) {
	readings := []string{first}
	for i := 0; i < len(readings); i++ {
		reading := readings[i]
		switch {
		case len(readings) > maxReadings:
			return nil, errAmbiguous
		case !utf8.ValidString(reading):
			// Lax decoders take overlong forms for dots and slashes.
			return nil, errEncoding
		case strings.ContainsFunc(reading, func(c rune) bool { return c < ' ' || c == 0x7f }):
			return nil, errControl
		}
		for _, habit := range habits {
			if other := habit(reading); !slices.Contains(readings, other) {
				readings = append(readings, other)
			}
		}
	}
	return readings, nil
}

func normal(path string) string { return unescape(path, structural) }

// decodeAgain decodes a reading whole, which may bring new escapes to light.
func decodeAgain(reading string) string { return normal(unescape(reading, "*")) }

// unescape decodes all but the bytes in keep. Where % is kept, one that starts no escape becomes %25.
func unescape(path, keep string) string {
	if !strings.Contains(path, "%") {
		return path
	}
	out := make([]byte, 0, len(path))
	for i := 0; i < len(path); i++ {
		c := path[i]
		if c == '%' {
			if decoded, ok := escapeAt(path, i); ok {
				c, i = decoded, i+2
			}
			if strings.IndexByte(keep, c) >= 0 {
				out = appendEscape(out, c)
				continue
			}
		}
		out = append(out, c)
	}
	return string(out)
}

func appendEscape(out []byte, c byte) []byte { return append(out, '%', upperHex[c>>4], upperHex[c&15]) }

func escapeAt(path string, i int) (byte, bool) {
	if i+2 >= len(path) {
		return 0, false
	}
	high, low := hexValue(path[i+1]), hexValue(path[i+2])
	return byte(high<<4 | low), high >= 0 && low >= 0
}

func hexValue(c byte) int {
	if 'a' <= c && c <= 'f' {
		c -= 'a' - 'A'
	}
	return strings.IndexByte(upperHex, c)
}

func collapseSlashes(path string) string {
	for strings.Contains(path, "//") {
		path = strings.ReplaceAll(path, "//", "/")
	}
	return path
}

// removeDotSegments follows RFC 3986, where an empty segment counts as one.
func removeDotSegments(path string) string {
	if !strings.Contains(path, "/.") {
		return path
	}
	segments := strings.Split(path[1:], "/")
	var kept []string
	for i, segment := range segments {
		if segment == ".." && len(kept) > 0 {
			kept = kept[:len(kept)-1]
		}
		if segment != "." && segment != ".." {
			kept = append(kept, segment)
		} else if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return "/" + strings.Join(kept, "/")
}

func dropParameters(path string) string {
	if !strings.Contains(path, ";") {
		return path
	}
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segments[i] = cutAt(segment, ";")
	}
	return strings.Join(segments, "/")
}

func cutAt(text, delimiters string) string {
	if i := strings.IndexAny(text, delimiters); i >= 0 {
		return text[:i]
	}
	return text
}
