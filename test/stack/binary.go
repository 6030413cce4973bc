package stack

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

const module = "github.com/glovebox-dev/glovebox"

// Binary returns the glovebox program, which has glovebox-guest beside it. They
// come from the folder $GLOVEBOX_TEST_BIN, or else are built into bin/test.
func Binary() (string, error) { return binary() }

var binary = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("GLOVEBOX_TEST_BIN"); dir != "" {
		return filepath.Abs(filepath.Join(dir, "glovebox"))
	}
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("find the repository: %w", err)
	}
	dir := filepath.Join(strings.TrimSpace(string(root)), "bin", "test")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	// Test binaries that run at once take turns.
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	build := exec.Command("go", "build", "-o", dir+"/", module+"/cmd/glovebox", module+"/cmd/glovebox-guest")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build Glovebox: %w\n%s", err, out)
	}
	return filepath.Join(dir, "glovebox"), nil
})
