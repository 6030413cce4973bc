package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/policy"
)

func TestReadPolicy(t *testing.T) {
	largest := strings.Repeat("#", policy.MaxBytes)
	for name, c := range map[string]struct{ content, want, refusal string }{
		"UTF-8":                 {content: "a: é\r\n", want: "a: é\n"},
		"UTF-8 with a mark":     {content: "\xef\xbb\xbfa", want: "a"},
		"UTF-16, little-endian": {content: "\xff\xfea\x00\x3d\xd8\x00\xde", want: "a😀"},
		"UTF-16, big-endian":    {content: "\xfe\xff\x00a\x00\xe9", want: "aé"},
		"at the limit":          {content: largest, want: largest},
		"over the limit":        {content: largest + "#", refusal: "256 KiB"},
		"Latin-1":               {content: "a: \xe9", refusal: "UTF-8"},
		"UTF-16 without a mark": {content: "a\x00b\x00", want: "ab"},
		"UTF-16 cut short":      {content: "\xff\xfea\x00b", refusal: "UTF-8"},
		"a lone surrogate":      {content: "\xff\xfe\x3d\xd8a\x00", refusal: "UTF-8"},
		"UTF-32":                {content: "\xff\xfe\x00\x00a\x00\x00\x00", refusal: "UTF-8"},
	} {
		path := t.TempDir() + "/policy.yaml"
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := readPolicy(path)
		if got != c.want || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %.20q, %v", name, got, err)
		}
	}
	if _, err := readPolicy("/dev/zero"); err == nil {
		t.Error("an endless file was accepted")
	}
}
