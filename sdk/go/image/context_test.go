package image

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestADockerignoreIsFollowedOrRefused(t *testing.T) {
	for text, followed := range map[string]bool{
		"a\nb\n":                    true,
		"\ufeffa\r\nb\r\n":          true,
		"a\rb\r":                    false,
		"# note\ra\r":               false,
		"\xff\xfea\x00\r\x00\n\x00": false,
	} {
		folder := t.TempDir()
		if err := os.WriteFile(filepath.Join(folder, ".dockerignore"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		root, err := os.OpenRoot(folder)
		if err != nil {
			t.Fatal(err)
		}
		ignored, err := readIgnored(root)
		_ = root.Close()
		if err != nil {
			if followed || !strings.Contains(err.Error(), "save it as UTF-8") {
				t.Errorf("%q: %v", text, err)
			}
		} else if skip, _ := ignored.MatchesOrParentMatches("a"); !skip || !followed {
			t.Errorf("%q was read, and whether it leaves out a is %t", text, skip)
		}
	}
}
