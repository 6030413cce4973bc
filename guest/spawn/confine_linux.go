package spawn

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
)

// Confinement is what binds a command. Every part of it is inherited, and none can be undone.
type Confinement struct {
	// Filter is a seccomp program.
	Filter []byte
	// LandlockFD is a Landlock ruleset, or zero.
	LandlockFD int
	// CgroupTaskFDs are cgroup v1 `tasks` files, and CgroupFolderFD a v2 folder or zero.
	CgroupTaskFDs  []int
	CgroupFolderFD int
	// Descendants, unless zero, limits what each user's commands start, where the cgroup cannot be relied on.
	Descendants uint64
	// CostlyFork is set where a copy of the guest's memory takes as long as the rest of a start.
	CostlyFork bool
	// RootCapabilities are those of a command that runs as root. Others have none.
	RootCapabilities uint64
}

// enterFolder names the one step whose failure is the caller's doing.
const enterFolder = "enter the working folder"

// confine writes the steps that turn a copy of the guest into a confined command. Order matters.
func (s *script) confine(c *Command, tag uint64) {
	self := address(s, &[1]byte{'0'})
	for _, fd := range c.CgroupTaskFDs {
		s.add("join the cgroup", unix.SYS_WRITE, uintptr(fd), self, 1)
	}
	if len(c.CPUs) > 0 {
		cpus := new(unix.CPUSet)
		for _, cpu := range c.CPUs {
			cpus.Set(int(cpu))
		}
		s.add("set the CPUs", unix.SYS_SCHED_SETAFFINITY, 0, unsafe.Sizeof(*cpus), address(s, cpus))
	}
	s.add("tag the command", unix.SYS_PRLIMIT64, 0, tagLimit, address(s, &unix.Rlimit{Cur: tag, Max: tag}))
	if c.Descendants > 0 {
		s.add("limit the processes", unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NPROC, address(s, &unix.Rlimit{Cur: c.Descendants, Max: c.Descendants}))
	}
	s.add("start a session", unix.SYS_SETSID)
	for target, fd := range c.Stdio {
		s.add("connect the standard streams", unix.SYS_DUP3, uintptr(fd), uintptr(target))
	}
	if c.Terminal {
		s.add("take the terminal", unix.SYS_IOCTL, 0, unix.TIOCSCTTY)
	}

	s.become(c)
	s.add(enterFolder, unix.SYS_CHDIR, s.text(c.Dir))
	s.add("give up new privileges", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
	if c.LandlockFD != 0 {
		s.add("apply the file rules", unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(c.LandlockFD))
	}
	s.resetSignals()
	s.add("apply the syscall filter", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, address(s, program(c.Filter)))
}

// become takes the command's ids and leaves it only the capabilities it is due.
func (s *script) become(c *Command) {
	id, kept := uintptr(channel.UserID), uint64(0)
	if c.Root {
		id, kept = 0, c.RootCapabilities
	}
	held := boundingSet()
	for capability := range uintptr(64) {
		if (held&^kept)&(1<<capability) != 0 {
			s.add("drop a capability", unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, capability)
		}
	}
	// Root is in user's group too, so that it can work in /workspace without capabilities.
	s.add("set the groups", unix.SYS_SETGROUPS, 1, address(s, &[1]uint32{channel.UserID}))
	s.add("set the group", unix.SYS_SETRESGID, id, id, id)
	s.add("set the user", unix.SYS_SETRESUID, id, id, id)
	s.add("drop the capabilities", unix.SYS_CAPSET,
		address(s, &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}),
		address(s, &[2]unix.CapUserData{{Effective: uint32(kept), Permitted: uint32(kept)}}))
}

// resetSignals undoes the guest's handlers, and any signal that its own parents ignored.
func (s *script) resetSignals() {
	const setSize = 8
	zeros := address(s, new([4]uint64)) // Both the default action and the empty set.
	for signal := unix.Signal(1); signal <= 64; signal++ {
		if signal != unix.SIGKILL && signal != unix.SIGSTOP {
			s.add("reset a signal", unix.SYS_RT_SIGACTION, uintptr(signal), zeros, 0, setSize)
		}
	}
	s.add("unblock signals", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, zeros, 0, setSize)
}

func (s *script) text(value string) uintptr {
	return address(s, &append([]byte(value), 0)[0])
}

func (s *script) texts(values []string) []uintptr {
	list := make([]uintptr, len(values), len(values)+1)
	for i, value := range values {
		list[i] = s.text(value)
	}
	return list
}

// vector returns a null-terminated array of C strings.
func (s *script) vector(values []string) uintptr {
	return address(s, &append(s.texts(values), 0)[0])
}

func program(filter []byte) *unix.SockFprog {
	return &unix.SockFprog{
		Len:    uint16(len(filter) / unix.SizeofSockFilter),
		Filter: (*unix.SockFilter)(unsafe.Pointer(unsafe.SliceData(filter))),
	}
}

// FilterSelf applies a seccomp program to every thread of the calling process.
func FilterSelf(filter []byte) error {
	thread, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC,
		uintptr(unsafe.Pointer(program(filter))))
	if errno != 0 {
		return fmt.Errorf("apply the guest's syscall filter: %w", errno)
	}
	if thread != 0 {
		return fmt.Errorf("thread %d did not take the guest's syscall filter", thread)
	}
	return nil
}
