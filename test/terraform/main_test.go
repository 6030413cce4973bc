//go:build linux

// Package terraform boots a cell from the user data that deploy/terraform renders, in a network of its own.
// The scripts, Glovebox, PostgreSQL and Vault are real. AWS, apt and systemd are the stand-ins in testdata/bin and aws_test.go.
package terraform

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// tofuEnv is set once the tests are in their namespaces.
const tofuEnv = "GLOVEBOX_TEST_TOFU"

func TestMain(m *testing.M) {
	if os.Getenv(tofuEnv) != "" {
		os.Exit(m.Run())
	}
	if err := runApart(); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

// runApart gets what needs the network, and then runs the tests where there is only loopback, and no process outlives them.
func runApart() error {
	for program, pkg := range map[string]string{"ip": "iproute2", "jq": "jq", "openssl": "openssl", "curl": "curl"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("these tests need %s. Run: sudo apt-get install %s", program, pkg)
		}
	}
	// Its start builds the base template, if the machine lacks it.
	first, err := stack.New("--pool-min=-1")
	if err != nil {
		return err
	}
	if err := errors.Join(first.Launch(), first.Close()); err != nil {
		return err
	}
	tools := exec.Command("../../scripts/tools", "opentofu", "sdk-python")
	tools.Stderr = os.Stderr
	dirs, err := tools.Output()
	if err != nil {
		return err
	}
	tofu, _, _ := strings.Cut(string(dirs), ":")

	const enter = `mount -t proc proc /proc && ip link set lo up && "$@"; exit` // The shell stays, to reap orphans.
	tests := exec.Command("bash", append([]string{"-c", enter, "-"}, os.Args...)...)
	tests.Env = append(os.Environ(), tofuEnv+"="+tofu+"/tofu", "GLOVEBOX_TEST_BIN="+filepath.Dir(first.Bin))
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	tests.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL,
	}
	runtime.LockOSThread() // That signal is tied to the thread.
	return tests.Run()
}

// output runs a command that must succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

func write(t *testing.T, path, content string) {
	t.Helper()
	stack.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	stack.Check(t, os.WriteFile(path, []byte(content), 0o644))
}

// read takes a missing file as empty.
func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}
