package conformance

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// newMark returns a number of seconds, over a day, by which the host can find a `sleep`.
func newMark() string { return fmt.Sprintf("100000.%012d", rand.Int64N(1e12)) }

// sleepers returns the /proc folders of the host's processes that run `sleep mark`.
func sleepers(mark string) (folders []string) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range all {
		if line, _ := os.ReadFile(folder + "/cmdline"); string(line) == "sleep\x00"+mark+"\x00" {
			folders = append(folders, folder)
		}
	}
	return folders
}

func awaitSleepers(t *testing.T, mark string, count int) (folders []string) {
	t.Helper()
	eventually(t, fmt.Sprintf("the host sees %d sleepers", count), func() bool {
		folders = sleepers(mark)
		return len(folders) == count
	})
	return folders
}

// resident leaves a process in the sandbox, and returns its /proc folder on the host.
func (b box) resident(t *testing.T, user string) string {
	t.Helper()
	mark := newMark()
	b.want(t, as(user, sh(`sleep $1 &`, mark)), "")
	return awaitSleepers(t, mark, 1)[0]
}

func readHost(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return strings.TrimSpace(string(text))
}

// number reads the first number after key, in a file of keys and values.
func number(t *testing.T, path, key string) int {
	t.Helper()
	for line := range strings.Lines(readHost(t, path)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == key {
			value, err := strconv.Atoi(words[1])
			check(t, err)
			return value
		}
	}
	t.Fatalf("%s has no %s", path, key)
	return 0
}

// cgroupOf finds a host process's group for a controller.
func cgroupOf(t *testing.T, proc, controller string) (folder string, version int) {
	t.Helper()
	for line := range strings.SplitSeq(readHost(t, proc+"/cgroup"), "\n") {
		parts := strings.SplitN(line, ":", 3)
		if strings.Contains(","+parts[1]+",", ","+controller+",") {
			return filepath.Join("/sys/fs/cgroup", controller, parts[2]), 1
		} else if parts[1] == "" {
			folder = filepath.Join("/sys/fs/cgroup", parts[2])
		}
	}
	return folder, 2
}

// newLimitedBox stops the test unless the kernel holds the sandbox to its limits, so that stress cannot reach the host.
func newLimitedBox(t *testing.T, o options) box {
	t.Helper()
	b := newBox(t, o)
	proc := b.resident(t, "user")
	for _, limit := range []struct {
		controller string
		files      [2]string
		want       int
	}{
		{"memory", [2]string{"memory.limit_in_bytes", "memory.max"}, int(b.Created.MemoryMib) << 20},
		{"pids", [2]string{"pids.max", "pids.max"}, int(b.Created.MaxProcesses)},
		{"cpu", [2]string{"cpu.cfs_quota_us", "cpu.max"}, int(b.Created.Cpus * 100_000)},
	} {
		folder, version := cgroupOf(t, proc, limit.controller)
		path := filepath.Join(folder, limit.files[version-1])
		if got := strings.Fields(readHost(t, path))[0]; got != strconv.Itoa(limit.want) {
			t.Fatalf("%s is %s, want %d", path, got, limit.want)
		}
	}
	return b
}
