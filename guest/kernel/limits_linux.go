package kernel

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/guest/spawn"
	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
)

const (
	cgroupPoint   = channel.StageWork + "/cgroup"
	commandsGroup = cgroupPoint + "/commands"
)

// limits is the commands' cgroup. It keeps them from starving the guest, and names the limit that
// one has met. The host's own limits, on the whole sandbox, do not depend on it.
type limits struct {
	// These are set in a microVM.
	memoryEvents, processEvents, freezer *os.File
	// These are for gVisor, which counts neither kills nor refusals.
	processes    *os.File
	maxProcesses uint64
	shed         atomic.Uint64
}

// Hits counts how often the commands have met their limits.
type Hits struct{ Memory, Processes uint64 }

func makeGroup(kind, options string) error {
	if err := os.Mkdir(cgroupPoint, 0o755); err != nil {
		return err
	}
	if err := rootfs.Mount("cgroup", cgroupPoint, kind, 0, options); err != nil {
		return err
	}
	return os.Mkdir(commandsGroup, 0o755)
}

// limitAll is for Linux.
func limitAll(layout *guestv1.Layout, c *spawn.Confinement) (*limits, error) {
	if err := makeGroup("cgroup2", ""); err != nil {
		return nil, err
	}
	l := &limits{}
	var errs [4]error
	err := errors.Join(set(cgroupPoint+"/cgroup.subtree_control", "+cpu +memory +pids"),
		set(commandsGroup+"/cpu.max", fmt.Sprint(100*layout.MilliCpus, " 100000")),
		set(commandsGroup+"/memory.max", fmt.Sprint(layout.MemoryBytes)),
		set(commandsGroup+"/pids.max", fmt.Sprint(layout.MaxProcesses)),
		// To put a child into a group, the guest must be able to write to it and to the one above both.
		os.Chown(cgroupPoint+"/cgroup.procs", channel.GuestID, channel.GuestID),
		os.Chown(commandsGroup+"/cgroup.procs", channel.GuestID, channel.GuestID))
	l.memoryEvents, errs[0] = os.Open(commandsGroup + "/memory.events")
	l.processEvents, errs[1] = os.Open(commandsGroup + "/pids.events")
	l.freezer, errs[2] = os.OpenFile(commandsGroup+"/cgroup.freeze", os.O_WRONLY, 0)
	c.CgroupFolderFD, errs[3] = unix.Open(commandsGroup, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	return l, errors.Join(append(errs[:], err)...)
}

// limitProcesses is for gVisor, whose other controllers only pretend.
func limitProcesses(layout *guestv1.Layout, c *spawn.Confinement) (*limits, error) {
	if err := makeGroup("cgroup", "pids"); err != nil {
		return nil, err
	}
	tasks, err := unix.Open(commandsGroup+"/tasks", unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err = errors.Join(err, set(commandsGroup+"/pids.max", fmt.Sprint(layout.MaxProcesses))); err != nil {
		return nil, err
	}
	// Debian's runsc counts every process in the group, but checks its limit only at some forks.
	c.CgroupTaskFDs, c.Descendants = []int{tasks}, uint64(layout.MaxProcesses-1)
	l := &limits{maxProcesses: uint64(layout.MaxProcesses)}
	l.processes, err = os.Open(commandsGroup + "/pids.current")
	return l, err
}

// Hits counts from the sandbox's start.
func (l *limits) Hits() Hits {
	return Hits{Memory: l.shed.Load() + counter(l.memoryEvents, "oom_kill "), Processes: counter(l.processEvents, "max ")}
}

// Crowded reports, where refusals are not counted, whether fewer than room more processes could start.
func (l *limits) Crowded(room uint64) bool {
	return l.processes != nil && counter(l.processes, "")+room > l.maxProcesses
}

func (l *limits) freeze(state string) error {
	if l.freezer == nil {
		return nil
	}
	_, err := l.freezer.WriteString(state)
	return err
}

// counter reads the number after prefix at the start of a line. It is zero if there is none, or no file.
func counter(file *os.File, prefix string) uint64 {
	var buffer [256]byte
	n, _ := file.ReadAt(buffer[:], 0)
	for line := range bytes.Lines(buffer[:n]) {
		if rest, ok := bytes.CutPrefix(line, []byte(prefix)); ok {
			value, _ := strconv.ParseUint(string(bytes.TrimSpace(rest)), 10, 64)
			return value
		}
	}
	return 0
}
