package cli

import "testing"

func TestParsePlace(t *testing.T) {
	for text, want := range map[string]place{
		"sbx_1:/a:b": {"sbx_1", "/a:b"},
		"sbx_1:":     {"sbx_1", "."},
		"./a:b":      {"", "./a:b"},
		":a":         {"", ":a"},
		"-":          {"", "-"},
	} {
		if got := parsePlace(text); got != want {
			t.Errorf("%q gave %+v", text, got)
		}
	}
}

func TestInsideNeverClimbs(t *testing.T) {
	for source, want := range map[string]string{"/a/b": "dst/b", "a/b/": "dst/b", "a/.": "dst", "a/..": "dst", "../": "dst", "/": "dst"} {
		if got := inside("dst", source); got != want {
			t.Errorf("%q lands at %q, want %q", source, got, want)
		}
	}
}
