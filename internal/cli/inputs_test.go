package cli

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestFindInputs(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name string) error { return os.WriteFile(name, []byte(name), 0o600) }
	if err := errors.Join(os.MkdirAll("data/q1", 0o700), write("data/q1/a.csv"), write("a.csv"), write("at 10:30"), write("a.csv:old"),
		os.Symlink("q1/a.csv", "data/latest"), os.Symlink("../a.csv", "data/private"), syscall.Mkfifo("data/pipe", 0o600)); err != nil {
		t.Fatal(err)
	}
	var names, skipped []string
	inputs, err := findInputs([]string{"./data/", "a.csv", "at 10:30"}, func(path, _ string) { skipped = append(skipped, path) })
	for _, in := range inputs {
		names = append(names, in.name)
	}
	if want := []string{"data/latest", "data/q1/a.csv", "a.csv", "at 10:30"}; err != nil || !slices.Equal(names, want) || len(skipped) != 2 {
		t.Errorf("found %q, skipped %q, %v", names, skipped, err)
	}

	labelled, err := findInputs([]string{"data/q1:Confidential", "at 10:30:internal"}, nil)
	if want := []input{{"q1/a.csv", "data/q1/a.csv", 13, "confidential"}, {"at 10:30", "at 10:30", 8, "internal"}}; err != nil || !slices.Equal(labelled, want) {
		t.Errorf("found %v, %v", labelled, err)
	}

	for refusal, arguments := range map[string][]string{
		"label is empty":     {"a.csv:"},
		"could be that file": {"a.csv:old"},
		"no such file":       {"missing.csv:pii"},
		"both be":            {"a.csv", "data/q1/a.csv"},
	} {
		if _, err := findInputs(arguments, nil); err == nil || !strings.Contains(err.Error(), refusal) {
			t.Errorf("%q: %v", arguments, err)
		}
	}
}

func TestWhichInputsGoInline(t *testing.T) {
	small := input{"small", t.TempDir() + "/small", 1, ""}
	if err := os.WriteFile(small.path, []byte("x"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		inputs []input
		fits   bool
	}{
		"as many as allowed":     {slices.Repeat([]input{small}, maxInlineInputs), true},
		"too many":               {slices.Repeat([]input{small}, maxInlineInputs+1), false},
		"too large together":     {[]input{small, {"large", small.path, maxInlineBytes, ""}}, false},
		"a pipe":                 {[]input{{"pipe", small.path, -1, ""}}, false},
		"larger than it claimed": {[]input{{"zero", "/dev/zero", 0, ""}}, false},
	} {
		if inline, fits, err := readInline(c.inputs); err != nil || fits != c.fits || fits && len(inline) != len(c.inputs) {
			t.Errorf("%s: %d inline, fits %v, %v", name, len(inline), fits, err)
		}
	}
}
