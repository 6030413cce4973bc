package firecrackertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Version is the release that the programs claim to be, unless told otherwise.
const Version = "v1.18.0"

// marker is the first argument of a test binary that is to be one of the programs.
const marker = "firecrackertest"

// Main must come first in TestMain. It does not return if the binary was started as one of the programs.
// Every machine then runs guest for each connection.
func Main(guest Guest) {
	if len(os.Args) < 4 || os.Args[1] != marker {
		return
	}
	title, version, arguments := os.Args[2], os.Args[3], os.Args[4:]
	var err error
	switch {
	case len(arguments) == 1 && arguments[0] == "--version":
		fmt.Printf("%s %s\n\n", title, version)
		os.Exit(0)
	case title == "Jailer":
		// This stands for its exec, which keeps the process id too.
		if arguments, err = enterJail(arguments); err == nil {
			err = serve(arguments, guest)
		}
	default:
		err = fmt.Errorf("%s was started without its jailer", title)
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// Install writes the two programs into a new folder.
func Install(t testing.TB, version string) (firecracker, jailer string) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	folder := t.TempDir()
	write := func(title string) string {
		path := filepath.Join(folder, strings.ToLower(title))
		script := fmt.Sprintf("#!/bin/sh\nexec '%s' %s %s %s \"$@\"\n", strings.ReplaceAll(self, "'", `'\''`), marker, title, version)
		// A child that is forked while the file is open for writing would make it too busy to run.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		must(t, os.WriteFile(path, []byte(script), 0o755))
		return path
	}
	return write("Firecracker"), write("Jailer")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
