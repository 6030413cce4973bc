package stack

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
)

// NoLeftovers returns an error that lists the [Traces] of a host that has stopped.
func NoLeftovers(hostID, data string) error {
	// The kernel finishes with a killed process a moment after its parent does.
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		traces := Traces(hostID, data)
		if len(traces) == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("left behind:\n  %s", strings.Join(traces, "\n  "))
		}
	}
}

// Traces describes each process, mount, loop device, cgroup and run folder of
// one host. Every line begins with its kind.
func Traces(hostID, data string) (traces []string) {
	ours := func(text string) bool { return strings.Contains(text, hostID) || strings.Contains(text, data+"/") }
	for kind, patterns := range map[string][]string{
		"cgroup": {"/sys/fs/cgroup/glovebox-" + hostID, "/sys/fs/cgroup/*/glovebox-" + hostID, "/sys/fs/cgroup/glovebox-" + hostID + ".*", "/sys/fs/cgroup/*/glovebox-" + hostID + ".*"},
		"folder": {filepath.Join(instance.RunRoot, hostID)},
	} {
		for _, pattern := range patterns {
			for _, path := range glob(pattern) {
				traces = append(traces, kind+" "+path)
			}
		}
	}
	for line := range strings.Lines(read("/proc/self/mountinfo")) {
		if ours(line) {
			traces = append(traces, "mount "+strings.TrimSpace(line))
		}
	}
	for _, path := range glob("/sys/block/loop*/loop/backing_file") {
		if file := read(path); ours(file) {
			traces = append(traces, "loop "+strings.TrimSpace(file))
		}
	}
	for _, dir := range glob("/proc/[0-9]*") {
		if pid := filepath.Base(dir); pid != strconv.Itoa(os.Getpid()) && belongs(dir, ours) {
			traces = append(traces, "process "+pid+" "+strings.ReplaceAll(read(dir+"/cmdline"), "\x00", " "))
		}
	}
	return traces
}

// belongs goes by a process's cgroups, its arguments and its open files. Each
// service, and each of PostgreSQL's processes, holds a lock in the data folder.
func belongs(procDir string, ours func(string) bool) bool {
	arguments := read(procDir + "/cmdline")
	if arguments == "" { // a zombie, or one of the kernel's threads
		return false
	}
	if ours(arguments) || ours(read(procDir+"/cgroup")) {
		return true
	}
	for _, fd := range glob(procDir + "/fd/*") {
		if target, _ := os.Readlink(fd); ours(target) {
			return true
		}
	}
	return false
}

// read and glob take what has vanished meanwhile as empty.
func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func glob(pattern string) []string {
	paths, _ := filepath.Glob(pattern)
	return paths
}
