package firecracker

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/mod/semver"
)

const (
	// oldest is the first release whose vsock device still delivers after a pause without a snapshot.
	oldest = "v1.17.0"
	// installed is where the installer puts both programs. A service's PATH may lack it.
	installed = "/usr/local/bin"
	advice    = "run scripts/install-firecracker"
)

// Find looks for Firecracker and its jailer on PATH, and where the installer puts them. It runs neither.
func Find() (firecracker, jailer string, err error) {
	if firecracker, err = find("firecracker", "firecracker", filepath.Join(installed, "firecracker")); err != nil {
		return "", "", err
	}
	// The one beside it is the likeliest to be of the same release.
	if jailer, err = find("Firecracker's jailer", filepath.Join(filepath.Dir(firecracker), "jailer"), "jailer"); err != nil {
		return "", "", err
	}
	return firecracker, jailer, nil
}

func find(what string, candidates ...string) (string, error) {
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed; %s", what, advice)
}

// New checks that the two programs are of one release, and that it is new enough. It does not open /dev/kvm.
func New(firecrackerPath, jailerPath string) (*Monitor, error) {
	firecracker, version, err := identify(firecrackerPath, "Firecracker")
	if err != nil {
		return nil, err
	}
	jailer, jailerVersion, err := identify(jailerPath, "Jailer")
	switch {
	case err != nil:
		return nil, err
	case semver.Compare(version, oldest) < 0:
		return nil, fmt.Errorf("%s is %s, and Glovebox needs %s or later; %s", firecrackerPath, version, oldest, advice)
	case jailerVersion != version:
		return nil, fmt.Errorf("%s is %s, but %s is %s; %s", firecrackerPath, version, jailerPath, jailerVersion, advice)
	}
	return &Monitor{firecracker: firecracker, jailer: jailer, version: version}, nil
}

// identify returns a program's version, and its path without links, after which the jailer names a jail.
func identify(path, title string) (resolved, version string, err error) {
	if resolved, err = filepath.Abs(path); err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return "", "", fmt.Errorf("%w; %s", err, advice)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	output, err := exec.CommandContext(ctx, resolved, "--version").Output()
	if err != nil {
		return "", "", fmt.Errorf("%s --version: %w; %s", path, err, advice)
	}
	line, _, _ := strings.Cut(string(output), "\n")
	version, named := strings.CutPrefix(line, title+" ")
	if !named || !semver.IsValid(version) {
		return "", "", fmt.Errorf("%s calls itself %.80q, not %s and a version; %s", path, line, title, advice)
	}
	return resolved, version, nil
}
