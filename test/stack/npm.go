package stack

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Root returns the checkout that the test or the benchmark was started in.
func Root() (string, error) {
	top, err := os.Getwd()
	for ; err == nil; top = filepath.Dir(top) {
		if _, missing := os.Stat(filepath.Join(top, "go.work")); missing == nil {
			return top, nil
		}
		if top == "/" {
			err = os.ErrNotExist
		}
	}
	return "", fmt.Errorf("find the checkout: %w", err)
}

// CopyTypeScript makes dir hold what a fresh clone of the working tree would
// have of the TypeScript SDK, and the other paths given.
func CopyTypeScript(dir string, others ...string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	script := `tar -c --exclude node_modules --exclude dist .gitignore package.json sdk/typescript "$@" | tar -x --no-same-owner -C "$0"`
	_, err = Program(root, "bash", append([]string{"-o", "pipefail", "-c", script, dir}, others...)...)
	return err
}

// NPM runs npm in dir, with what it has cached where that will do.
func NPM(dir string, args ...string) (string, error) {
	if _, err := exec.LookPath("npm"); err != nil {
		return "", fmt.Errorf("%w; run: PATH=$(scripts/tools nodejs):$PATH", err)
	}
	return Program(dir, "npm", append(args, "--prefer-offline", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")...)
}

// Program runs a program in dir and returns its output, which an error holds too.
func Program(dir, name string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout), nil
}
