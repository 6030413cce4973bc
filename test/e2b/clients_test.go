package e2b

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// clientFolders are those of `scripts/tools e2b`: Python's environment, npm's programs, and Node.
var clientFolders = sync.OnceValues(func() ([]string, error) {
	cmd := exec.Command("../../scripts/tools", "e2b")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	return filepath.SplitList(strings.TrimSpace(string(out))), err
})

// TestPython runs each file of python/ with the client from PyPI.
func TestPython(t *testing.T) {
	eachFile(t, "python/test_*.py", func(folders []string, file string) []string {
		return []string{filepath.Join(folders[0], "python"), "-B", "-m", "unittest", file}
	})
}

// TestJavaScript runs each file of js/ with the client from npm, on the machine's own Node if it has one.
func TestJavaScript(t *testing.T) {
	eachFile(t, "js/*.test.cjs", func(folders []string, file string) []string {
		node, err := exec.LookPath("node")
		if err != nil {
			node = filepath.Join(folders[2], "node")
		}
		return []string{node, file}
	})
}

// eachFile gives each file a tenant of its own.
func eachFile(t *testing.T, pattern string, command func(folders []string, file string) []string) {
	t.Parallel()
	folders := needClients(t)
	files, _ := filepath.Glob(pattern)
	if len(files) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			s := stack.Shared(t)
			if file == "python/test_cells.py" {
				s.AwaitTemplate(t, "data")
			}
			cmd := client(t, s, command(folders, filepath.Base(file))...)
			cmd.Dir = filepath.Dir(file)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func needClients(t *testing.T) []string {
	folders, err := clientFolders()
	if err != nil {
		t.Fatalf("this test needs E2B's clients, which `scripts/tools e2b` installs: %v", err)
	}
	return folders
}

// client prepares a program with the three variables that lead E2B's clients to a new tenant. It has five minutes.
func client(t *testing.T, s *stack.Stack, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	// A setting of the machine's could lead a client elsewhere.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return strings.HasPrefix(name, "E2B_") || strings.HasSuffix(name, "_PROXY")
	}), "E2B_API_URL="+s.URL+"/e2b", "E2B_SANDBOX_URL="+s.PreviewURL, "E2B_API_KEY="+e2bKey(newTenant(t, s).Key), "NODE_PATH="+filepath.Dir(needClients(t)[1]))
	return cmd
}
