package previews

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestADevServerOpensInChromium(t *testing.T) {
	s := newSite(t)
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal("this test needs Chromium: run `scripts/deps --tests`, or `sudo apt-get install chromium`")
	}
	tools := stack.Run(t, exec.CommandContext(t.Context(), "../../scripts/tools", "playwright"))
	if tools.Code != 0 {
		t.Fatal(tools.Stderr)
	}
	folders := filepath.SplitList(strings.TrimSpace(tools.Stdout))

	settings := stack.Must(json.Marshal(map[string]any{
		"modules": filepath.Dir(folders[0]), "chromium": chromium, "first": s.Preview, "second": s.another(glovebox.PreviewOptions{}).Preview,
	}))(t)
	result := stack.Run(t, exec.CommandContext(t.Context(), filepath.Join(folders[1], "node"), "testdata/browse.cjs", string(settings)))
	var seen map[string]string
	if err := json.Unmarshal([]byte(result.Stdout), &seen); err != nil {
		t.Fatalf("%v\n%s", err, result.Stderr)
	}
	stack.Contains(t, seen["withoutToken"], "401 Glovebox: Unauthorized", "this preview is private")
	for step, want := range map[string]string{
		"page": "echo hello", "address": s.Origin + "/", "cookie": "", "post": "200", "worker": "refused", "pried": "refused, refused",
		"cached": "refused", "frame": "echo hello",
	} {
		stack.Equal(t, step, seen[step], want)
	}
	if requests := s.requests(); strings.Contains(requests, "pried") || strings.Contains(requests, "gbp_") {
		t.Errorf("a token, or another preview's request, reached the server:\n%s", requests)
	}
}
