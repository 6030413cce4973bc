package stack

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var pythonTools = sync.OnceValues(func() (found struct{ top, bin string }, err error) {
	// A test runs in its package's folder, which is two below the top.
	if found.top, err = filepath.Abs("../.."); err != nil {
		return found, err
	}
	tools := exec.Command(filepath.Join(found.top, "scripts/tools"), "sdk-python")
	tools.Stderr = os.Stderr
	bin, err := tools.Output()
	found.bin = strings.TrimSpace(string(bin))
	return found, err
})

// Python returns a command for a Python that imports the SDK from the checkout. Its Env holds only what that needs.
func Python(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	tools, err := pythonTools()
	if err != nil {
		t.Fatalf("the Python SDK's packages come from `scripts/tools sdk-python`: %v", err)
	}
	cmd := exec.Command(filepath.Join(tools.bin, "python"), args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "PYTHONPATH=" + filepath.Join(tools.top, "sdk/python/src"), "PYTHONDONTWRITEBYTECODE=1"}
	return cmd
}
