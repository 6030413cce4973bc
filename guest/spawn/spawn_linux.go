// Package spawn starts confined commands from a sandbox's first process, reaps
// them and their orphans, and finds all that a command started.
//
// Go's os/exec cannot apply seccomp or Landlock between fork and exec, and a
// helper program in between would double the cost of a start. So this package
// forks by itself, and the child plays a list of system calls written beforehand.
package spawn

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Command is a program to start.
type Command struct {
	Confinement
	// Program defaults to Argv[0].
	Program   string
	Argv, Env []string
	Dir       string
	Root      bool
	// Stdio are descriptors above 2.
	Stdio [3]int
	// Terminal makes Stdio[0] the controlling terminal.
	Terminal bool
	CPUs     []uint32
}

// Process is a started command, which leads its own session and process group.
type Process struct {
	PID int
	// Done closes when the process has been reaped, and Status is set.
	Done   chan struct{}
	Status unix.WaitStatus

	tag    uint64
	report int
	script *script
	name   string
	dir    string
}

// StartError says why a command did not start, with the code that a shell would give.
type StartError struct {
	Code   int
	Reason string
}

func (e *StartError) Error() string { return e.Reason }

var children = struct {
	sync.Mutex
	byPID map[int]*Process
	count uint64
	born  chan struct{}
}{byPID: map[int]*Process{}, born: make(chan struct{}, 1)}

// Start forks a command. Call [Process.Started] to learn whether it got as far as its program.
func Start(c *Command) (*Process, error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, err
	}
	defer unix.Close(pipe[1])
	s := &script{reportFD: uintptr(pipe[1]), steps: make([]step, 0, 96)}
	s.paths, s.envv = s.texts(candidates(cmp.Or(c.Program, c.Argv[0]), c.Env)), s.vector(c.Env)
	s.argv = (*arguments)(unsafe.Pointer(&append(s.texts(append([]string{"/bin/sh"}, c.Argv...)), 0)[0]))

	// The lock keeps the reaper from meeting a child before it is listed.
	children.Lock()
	defer children.Unlock()
	children.count++
	p := &Process{Done: make(chan struct{}), tag: firstTag + children.count, script: s, name: c.Argv[0], dir: c.Dir}
	s.confine(c, p.tag)
	var flags uintptr
	// Any other process could stop the child, and so the guest with it.
	if c.CostlyFork && errors.Is(unix.Waitid(unix.P_ALL, 0, &unix.Siginfo{}, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil), unix.ECHILD) {
		flags = borrowMemory
	}
	var err error
	if p.PID, err = s.fork(c.CgroupFolderFD, flags); err != nil {
		_ = unix.Close(pipe[0])
		return nil, err
	}
	p.report = pipe[0]
	children.byPID[p.PID] = p
	announceBirth()
	return p, nil
}

// announceBirth wakes a reaper that has no child to wait for.
func announceBirth() {
	select {
	case children.born <- struct{}{}:
	default:
	}
}

// Started says why a process that has ended never got as far as its program. Call it once.
// It does not wait, since a sibling that is stopped before its own exec would hold the pipe open.
func (p *Process) Started() *StartError {
	defer unix.Close(p.report)
	steps := p.script.steps
	p.script = nil
	var failed failure
	if n, _ := unix.Read(p.report, unsafe.Slice((*byte)(unsafe.Pointer(&failed)), unsafe.Sizeof(failed))); n <= 0 {
		return nil
	}
	errno := unix.Errno(failed.errno)
	switch {
	case int(failed.step) >= len(steps) && errno == noInterpreter:
		return &StartError{127, fmt.Sprintf("%s: its interpreter was not found; check its #! line, which must not end in a carriage return", p.name)}
	case int(failed.step) >= len(steps) && errno == unix.ENOENT && strings.Contains(p.name, " "):
		return &StartError{127, fmt.Sprintf("%s: command not found; pass each argument by itself, or the whole line to `sh -c`", p.name)}
	case int(failed.step) >= len(steps) && errno == unix.ENOENT:
		return &StartError{127, fmt.Sprintf("%s: command not found", p.name)}
	case int(failed.step) >= len(steps):
		return &StartError{126, fmt.Sprintf("%s: %v", p.name, errno)}
	case steps[failed.step].what == enterFolder:
		return &StartError{126, fmt.Sprintf("cannot %s %s: %v", enterFolder, p.dir, errno)}
	default:
		return &StartError{126, fmt.Sprintf("cannot %s: %v", steps[failed.step].what, errno)}
	}
}

// candidates lists where a program may be, by the command's own PATH.
func candidates(name string, env []string) []string {
	if name == "" || strings.Contains(name, "/") {
		return []string{name}
	}
	var paths []string
	for _, variable := range env {
		if folders, ok := strings.CutPrefix(variable, "PATH="); ok {
			for folder := range strings.SplitSeq(folders, ":") {
				paths = append(paths, path.Join(folder, name))
			}
		}
	}
	return paths
}

// Reap collects children and orphans for as long as the process lives.
func Reap() {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if errors.Is(err, unix.ECHILD) {
			<-children.born
		}
		if err != nil {
			continue
		}
		children.Lock()
		if p := children.byPID[pid]; p != nil {
			delete(children.byPID, pid)
			p.Status = status
			close(p.Done)
		}
		children.Unlock()
	}
}

// boundingSet is the capabilities that a child could still gain.
var boundingSet = sync.OnceValue(func() (set uint64) {
	for capability := range uintptr(64) {
		if held, _ := unix.PrctlRetInt(unix.PR_CAPBSET_READ, capability, 0, 0, 0); held == 1 {
			set |= 1 << capability
		}
	}
	return set
})
