package urlpath

import (
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"
)

var readings = map[string]string{
	"/":               "/",
	"/caf%C3%a9/%41":  "/café/A",
	"/a*%2a":          "/a%2A%2A",
	"/100%25":         "/100%25",
	"/@team%2fwidget": "/@team%2Fwidget /@team/widget",
	"/a/../b":         "/a/../b /b",
	"/a/b/.":          "/a/b/. /a/b/",
	"/../..":          "/../.. /",
	"/a//../b":        "/a//../b /a/../b /a/b /b",
	"/a/%2e%2e":       "/a/%2E%2E /a/.. /",
	"/%2561":          "/%2561 /a",
	"/%25%32%66":      "/%252f /%2F // /",
	"/a%5cb":          `/a%5Cb /a\b /a/b`,
	"/a;x/b":          "/a;x/b /a/b /a",
	"/a%23b":          "/a%23b /a#b /a",
}

func TestReadings(t *testing.T) {
	for written, want := range readings {
		if got, err := Readings(written); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v", written, got, err)
		}
	}
}

func TestUnreadablePaths(t *testing.T) {
	for written, want := range map[string]error{
		"": errRelative, "a": errRelative, "/%": errEscape, "/%2": errEscape, "/%u002e": errEscape,
		"/\t": errControl, "/%00": errControl, "/%7f": errControl, "/%250a": errControl,
		"/a b": errDelimiter, "/a#b": errDelimiter, "/%c0%ae": errEncoding,
		"/" + strings.Repeat("a", maxBytes):     errLong,
		"/%" + strings.Repeat("25", 100) + "2e": errAmbiguous,
	} {
		if _, err := Readings(written); !errors.Is(err, want) {
			t.Errorf("%.40q: got %v, want %v", written, err, want)
		}
	}
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, subject string
		match, resembles bool
	}{
		{"/a", "/a", true, true},
		{"/a", "/A/", false, true},
		{"/a/", "/a", false, true},
		{"/admin", "/admın", false, true},
		{"/a", "/ab", false, false},
		{"/a/**", "/a", true, true},
		{"/a/**", "/a/", true, true},
		{"/a/**", "/a/b/c", true, true},
		{"/a/**", "/ab", false, false},
		{"/a/*", "/a/b", true, true},
		{"/a/*", "/a/", false, false},
		{"/a/*", "/a/b/c", false, false},
		{"/**/x/*.json", "/x/x/a.json.json", true, true},
		{"/**/x/*.json", "/x/y/a.json", false, false},
		{"/a%2A", "/ab", false, false},
		// A pattern as the subject.
		{"/a/**", "/a/*/b/**", true, true},
		{"/a/*", "/a/b*", true, true},
		{"/a/*", "/a/**", false, false},
		{"/a/b*", "/a/*", false, false},
		{"/" + strings.Repeat("*a", 100) + "b", "/" + strings.Repeat("a", 1000), false, false},
	} {
		if Match(c.pattern, c.subject) != c.match || Resembles(c.pattern, c.subject) != c.resembles {
			t.Errorf("%+v", c)
		}
	}
}

// FuzzReadings checks the readings against Go's own decoder, and that a path's literal pattern means just that path.
func FuzzReadings(f *testing.F) {
	for written := range readings {
		f.Add(written)
	}
	f.Fuzz(func(t *testing.T, written string) {
		all, err := Readings(written)
		if err != nil {
			return
		}
		for _, reading := range all {
			if !Match("/**", reading) || strings.Contains(reading, "*") {
				t.Fatalf("%q has the reading %q", written, reading)
			}
		}
		decoded, err := url.PathUnescape(written)
		if err != nil {
			t.Fatal(err)
		}
		if clean := path.Clean(decoded); !strings.ContainsAny(decoded, "%*") && !slices.Contains(all, clean) && !slices.Contains(all, clean+"/") {
			t.Fatalf("%q lacks the reading %q: %q", written, clean, all)
		}
		if literal := Literal(written); len(literal) <= maxPatternBytes {
			if patterns, err := Patterns(literal); err != nil || !slices.Equal(patterns, all) {
				t.Fatalf("%q reads as %q, but its literal as %q, %v", written, all, patterns, err)
			}
		}
	})
}
