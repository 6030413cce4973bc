// Package cgroup limits and measures sandboxes, on cgroups v1 and v2.
//
// Each sandbox has two groups: one for its commands, with the limits that were
// asked for, and one for its guest. So commands that use up memory, processes
// or CPU take nothing from the guest that must report on them.
package cgroup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Root is where cgroups are mounted.
const Root = "/sys/fs/cgroup"

// period is the CPU accounting period, in microseconds.
const period = 100_000

// Limits bound one group.
type Limits struct {
	MilliCPUs   uint32
	MemoryBytes uint64
	Processes   uint32
}

func (l Limits) quota() string { return strconv.FormatUint(uint64(l.MilliCPUs)*period/1000, 10) }

// Tree holds the groups of one host agent's sandboxes, each known by a name.
type Tree interface {
	Freezer
	// Create makes a sandbox's two groups.
	Create(name string, commands, guest Limits) error
	// StartInGuest starts cmd in the guest's group. The calling thread must be locked, and never used again.
	StartInGuest(name string, cmd *exec.Cmd) error
	// GuestPath is the guest's group, from the top of its hierarchy.
	GuestPath(name string) string
	// OpenEntry opens what lets a guest that runs as uid put a child in the commands' group, and nowhere else.
	OpenEntry(name string, uid int) (Entry, error)
	// Admit makes the memory that a process takes from now on count against the commands' limit.
	Admit(name string, pid int) error
	// Counters returns how often the commands met the memory and process limits.
	Counters(name string) (oomKills, refusedForks uint64)
	// CPU returns the processor time of the commands and the guest together, or zero if it cannot be read.
	CPU(name string) time.Duration
	// Memory returns the bytes that the commands and their memory-backed files hold.
	Memory(name string) uint64
	// LimitGuestCPU changes the guest's share of the processor.
	LimitGuestCPU(name string, milliCPUs uint32) error
	// LimitDisk bounds a block device, named as MAJOR:MINOR, that only this sandbox uses.
	LimitDisk(name, device string, rate DiskRate) error
	// GuestMemory returns how much of the guest's memory is shared or in memory-backed files, and how often it met its limit.
	GuestMemory(name string) (shared, oomKills uint64)
	// GuestMembers lists the processes in the guest's group.
	GuestMembers(name string) []int
	// Remove kills whatever is in a sandbox's groups and removes them.
	Remove(name string) error
	// Names lists the sandboxes that have groups.
	Names() ([]string, error)
	// Close removes the empty tree.
	Close() error
}

// Entry is either cgroup v1 `tasks` files or one v2 folder.
type Entry struct {
	Tasks  []*os.File
	Folder *os.File
}

// Version returns 1 or 2, or why the machine's cgroups will not do. A hybrid host counts as 1.
func Version() (int, error) {
	offered, err := os.ReadFile(filepath.Join(Root, "cgroup.controllers"))
	if err != nil {
		_, err := v1Mounts()
		return 1, err
	}
	for _, controller := range v2Controllers {
		if !slices.Contains(strings.Fields(string(offered)), controller) {
			return 2, fmt.Errorf("%s lacks the %s controller", Root, controller)
		}
	}
	return 2, nil
}

// Open makes, or finds again, the tree with the given folder name.
func Open(folder string) (Tree, error) {
	version, err := Version()
	if err != nil {
		return nil, err
	}
	if version == 1 {
		return openV1(folder)
	}
	return OpenV2(Root, folder, v2Controllers)
}

type setting struct {
	file, value string
	// optional settings exist only where the kernel accounts for swap.
	optional bool
}

func apply(folder string, settings ...setting) error {
	for _, s := range settings {
		if err := write(folder+"/"+s.file, s.value); err != nil && (!s.optional || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	return nil
}

// write and read avoid os.File, which would register each cgroup file with the poller.
func write(path, value string) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		// A memory limit of v1 gives up at any signal, even Go's own, and the kernel does not repeat it.
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Write(fd, []byte(value))
		}
		_ = unix.Close(fd)
	}
	if err != nil {
		return fmt.Errorf("write %q to %s: %w", value, path, err)
	}
	return nil
}

// counter reads the number on the line that starts with key, or with no key the first one. It is zero if there is none.
func counter(path, key string) uint64 {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	var buffer [2048]byte
	n, _ := unix.Read(fd, buffer[:])
	if key != "" {
		key += " "
	}
	for line := range bytes.Lines(buffer[:max(n, 0)]) {
		if rest, ok := bytes.CutPrefix(line, []byte(key)); ok {
			value, _ := strconv.ParseUint(string(bytes.TrimSpace(rest)), 10, 64)
			return value
		}
	}
	return 0
}

// remove removes a group, killing its members for as long as it has any.
func remove(folder string) error {
	deadline := time.Now().Add(20 * time.Second)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := unix.Rmdir(folder)
		if err == nil || errors.Is(err, unix.ENOENT) {
			return nil
		}
		if !errors.Is(err, unix.EBUSY) || time.Now().After(deadline) {
			return fmt.Errorf("remove the cgroup %s: %w", folder, err)
		}
		killMembers(folder)
		_ = write(folder+"/freezer.state", "THAWED") // Only a v1 freezer has it, and holds the signals back.
		time.Sleep(pause)
	}
}

// killMembers pins each process before it checks membership again, so that a reused id is never killed.
func killMembers(folder string) {
	pinned := map[int]int{}
	for _, pid := range members(folder) {
		if pid != os.Getpid() {
			if fd, err := unix.PidfdOpen(pid, 0); err == nil {
				pinned[pid] = fd
			}
		}
	}
	for _, pid := range members(folder) {
		if fd, ok := pinned[pid]; ok {
			_ = unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0)
		}
	}
	for _, fd := range pinned {
		_ = unix.Close(fd)
	}
}

func subfolders(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
