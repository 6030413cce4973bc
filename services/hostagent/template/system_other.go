//go:build !linux

package template

import (
	"errors"
	"os/exec"
)

var errNeedsLinux = errors.New("templates can be built only on Linux")

func runContained(*exec.Cmd) error { return errNeedsLinux }

func flush(string) error { return errNeedsLinux }
