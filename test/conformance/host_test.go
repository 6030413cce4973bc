package conformance

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// newMark returns a number of seconds, over a day, by which the host can find a `sleep`.
func newMark() string { return fmt.Sprintf("100000.%012d", rand.Int64N(1e12)) }

// hostSleepers returns the /proc folders of the host's processes that run `sleep mark`.
func hostSleepers(mark string) (folders []string) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range all {
		if line, _ := os.ReadFile(folder + "/cmdline"); string(line) == "sleep\x00"+mark+"\x00" {
			folders = append(folders, folder)
		}
	}
	return folders
}

// sleepers counts the processes of a live sandbox that run `sleep mark`.
func (b box) sleepers(t *testing.T, mark string) int {
	t.Helper()
	if !ownKernel() {
		return len(hostSleepers(mark))
	}
	count, err := strconv.Atoi(strings.TrimSpace(b.exec(t, command{Args: []string{"pgrep", "-cfx", "sleep " + mark}}).Stdout))
	check(t, err)
	return count
}

func (b box) awaitSleepers(t *testing.T, mark string, count int) {
	t.Helper()
	eventually(t, fmt.Sprintf("there are %d sleepers", count), func() bool { return b.sleepers(t, mark) == count })
}

// onHost returns the /proc folders of the host's processes that belong to a sandbox.
func onHost(t *testing.T, sandboxID string) (folders []string) {
	t.Helper()
	records, _ := filepath.Glob(instance(t).RunPath("*/" + *isolation + "/sandboxes/*/record.json"))
	for _, record := range records {
		if text, _ := os.ReadFile(record); strings.Contains(string(text), `"ID":"`+sandboxID+`"`) {
			return inGroup(filepath.Base(filepath.Dir(record)))
		}
	}
	return nil
}

func inGroup(name string) (folders []string) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range all {
		groups, _ := os.ReadFile(folder + "/cgroup")
		if line, _ := os.ReadFile(folder + "/cmdline"); len(line) > 0 && strings.Contains(string(groups), "/"+name) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// awaitGone waits until the host has nothing of a sandbox that has ended, and in which `sleep mark` ran.
func awaitGone(t *testing.T, sandboxID, mark string) {
	t.Helper()
	eventually(t, "the sandbox's processes are gone", func() bool { return len(onHost(t, sandboxID))+len(hostSleepers(mark)) == 0 })
}

// resident returns the /proc folder of a process that stands for a user's on the host: one that
// it leaves in the sandbox, or else one of those that run the sandbox's kernel.
func (b box) resident(t *testing.T, user string) string {
	t.Helper()
	mark := newMark()
	b.want(t, as(user, sh(`sleep $1 &`, mark)), "")
	if b.awaitSleepers(t, mark, 1); !ownKernel() {
		return hostSleepers(mark)[0]
	}
	folders := onHost(t, b.ID)
	if len(folders) == 0 {
		t.Fatal("the host has no process of the sandbox")
	}
	return folders[0]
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
		// reserve is the most that a kernel of its own may add.
		reserve int
	}{
		{"memory", [2]string{"memory.limit_in_bytes", "memory.max"}, int(b.Created.MemoryMib) << 20, 544 << 20},
		{"pids", [2]string{"pids.max", "pids.max"}, int(b.Created.MaxProcesses), 4096},
		{"cpu", [2]string{"cpu.cfs_quota_us", "cpu.max"}, int(b.Created.Cpus * 100_000), 100_000},
	} {
		folder, version := cgroupOf(t, proc, limit.controller)
		path := filepath.Join(folder, limit.files[version-1])
		got, _ := strconv.Atoi(strings.Fields(readHost(t, path))[0])
		if got != limit.want && (!ownKernel() || got <= 0 || got > limit.want+limit.reserve) {
			t.Fatalf("%s is %d, want %d", path, got, limit.want)
		}
	}
	return b
}

func hasEnded(proc string) bool {
	line, _ := os.ReadFile(proc + "/cmdline")
	return len(line) == 0
}

// cpuUsed is the processor time of a host process's group.
func cpuUsed(t *testing.T, proc string) time.Duration {
	t.Helper()
	folder, version := cgroupOf(t, proc, "cpuacct")
	if version == 2 {
		return time.Duration(number(t, folder+"/cpu.stat", "usage_usec")) * time.Microsecond
	}
	used, err := strconv.Atoi(readHost(t, folder+"/cpuacct.usage"))
	check(t, err)
	return time.Duration(used)
}

// childrenOf lists a host process's children, dead ones too.
func childrenOf(pid int) (children []string) {
	lists, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/children")
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		children = append(children, strings.Fields(string(text))...)
	}
	return children
}
