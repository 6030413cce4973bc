package spawn

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A command's descendants can leave its process group, its session and its
// place in the process tree, but not its resource limits. Linux ignores
// RLIMIT_RSS, and the syscall filter keeps it from changing, so a value of
// that limit marks everything that one command started.
const (
	tagLimit = unix.RLIMIT_RSS
	firstTag = 1 << 60
)

// KillAll kills every process in the sandbox but the guest.
func KillAll() {
	// Anywhere but at the top of a process namespace this would kill the machine's processes.
	if os.Getpid() == 1 {
		_ = unix.Kill(-1, unix.SIGKILL)
	}
}

// KillTree kills the process and all that it started, however detached. It
// reports whether they were all gone in time.
func (p *Process) KillTree(patience time.Duration) bool {
	_ = unix.Kill(-p.PID, unix.SIGKILL)
	deadline := time.Now().Add(patience)
	for pause := 50 * time.Microsecond; p.sweep(deadline); pause = min(2*pause, 10*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// sweep kills each tagged process once, and reports whether any may be left.
func (p *Process) sweep(deadline time.Time) bool {
	last, _ := lastPID()
	found := p.SignalTree(unix.SIGKILL)
	// A process that keeps forking and exiting is never where a listing saw
	// it, but its heir always has a newer id: follow the ids until none is new.
	for {
		next, spent := lastPID()
		if next-spent == last {
			return found
		}
		if next < last || time.Now().After(deadline) {
			return true
		}
		for pid := next; pid > last; pid-- {
			found = p.signalIfTagged(pid, unix.SIGKILL) || found
		}
		last = next
	}
}

// SignalTree signals the process and what it has started, as far as one listing sees them, and reports whether there may be any.
func (p *Process) SignalTree(signal unix.Signal) bool {
	entries, err := os.ReadDir("/proc")
	found := err != nil
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			found = p.signalIfTagged(pid, signal) || found
		}
	}
	return found
}

func (p *Process) signalIfTagged(pid int, signal unix.Signal) bool {
	folder := "/proc/" + strconv.Itoa(pid)
	limits, err := os.ReadFile(folder + "/limits")
	if err != nil {
		return false
	}
	_, row, _ := bytes.Cut(limits, []byte("Max resident set"))
	if !bytes.HasPrefix(bytes.TrimLeft(row, " "), []byte(strconv.FormatUint(p.tag, 10)+" ")) {
		return false
	}
	_ = unix.Kill(pid, signal)
	return true
}

// lastPID is the newest process id in the sandbox, and how many ids it took to learn that.
func lastPID() (pid, spent int) {
	load, _ := os.ReadFile("/proc/loadavg")
	if pid, _ = strconv.Atoi(string(bytes.TrimSpace(load[bytes.LastIndexByte(load, ' ')+1:]))); pid != 0 {
		return pid, 0
	}
	// gVisor does not say, so a child is born to see which id it gets. It has nothing to do, and exits.
	pid, _ = (&script{reportFD: ^uintptr(0)}).fork(0, 0)
	announceBirth()
	return pid, 1
}
