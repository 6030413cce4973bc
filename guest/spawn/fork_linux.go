package spawn

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// step is one system call that the child makes before it executes the command.
type step struct {
	what string // completes "cannot …" when the call fails
	trap uintptr
	args [5]uintptr
}

// script is all that the child will do. It is written before the fork because
// a forked Go process may not allocate, grow its stack or take a lock.
type script struct {
	steps []step
	// The child tries each of paths in turn, as a shell searches PATH.
	paths []uintptr
	envv  uintptr
	argv  *arguments
	// head takes the start of a file that the kernel cannot execute.
	head [80]byte
	// reportFD takes a failure. It closes when the command starts.
	reportFD uintptr
	// pinned keeps on the heap, and alive, whatever the steps point to.
	pinned []any
}

// arguments is the start of an array of C strings. The command's own begin at
// first; with shell before them they run a script that has no #! line.
type arguments struct{ shell, first uintptr }

// failure is what a child reports: the step that failed, or len(steps) for the exec.
type failure struct{ step, errno uint32 }

// noInterpreter stands for the ENOENT of a program that does exist.
const noInterpreter = unix.ELIBACC

func (s *script) add(what string, trap uintptr, args ...uintptr) {
	next := step{what: what, trap: trap}
	copy(next.args[:], args)
	s.steps = append(s.steps, next)
}

// address returns a pointer that stays valid for the life of the script.
func address[T any](s *script, value *T) uintptr {
	s.pinned = append(s.pinned, value)
	return uintptr(unsafe.Pointer(value))
}

// cloneArgs is the kernel's struct clone_args.
type cloneArgs struct {
	flags      uint64
	_          [3]uint64 // pidfd, child_tid, parent_tid
	exitSignal uint64
	_          [5]uint64 // stack, stack_size, tls, set_tid, set_tid_size
	cgroup     uint64
}

// fork starts a child that plays the script, in the v2 cgroup cgroupFD unless that is zero. The
// flags go to clone. With [borrowMemory] among them, the guest stands still until the child has executed its program.
func (s *script) fork(cgroupFD int, flags uintptr) (int, error) {
	call := step{trap: unix.SYS_CLONE, args: [5]uintptr{flags | uintptr(unix.SIGCHLD)}}
	if cgroupFD != 0 {
		args := &cloneArgs{flags: uint64(flags) | unix.CLONE_INTO_CGROUP, exitSignal: uint64(unix.SIGCHLD), cgroup: uint64(cgroupFD)}
		call = step{trap: unix.SYS_CLONE3, args: [5]uintptr{address(s, args), unsafe.Sizeof(*args)}}
	}
	pid, errno := forkQuietly(&call, s)
	runtime.KeepAlive(s)
	if errno != 0 {
		return 0, errno
	}
	return int(pid), nil
}

// forkQuietly blocks all signals meanwhile, since no handler may run in the child.
// Until they are unblocked nothing can move this goroutine to another thread.
//
//go:nosplit
//go:norace
//go:noinline
func forkQuietly(call *step, s *script) (uintptr, syscall.Errno) {
	all, before := ^uint64(0), uint64(0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&all)), uintptr(unsafe.Pointer(&before)), unsafe.Sizeof(all), 0, 0)
	pid, errno := forkAndPlay(call, s)
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&before)), 0, unsafe.Sizeof(all), 0, 0)
	return pid, errno
}

// forkAndPlay returns only in the parent, and at once: a child that borrows its memory has overwritten this frame.
//
//go:nosplit
//go:norace
//go:noinline
func forkAndPlay(call *step, s *script) (uintptr, syscall.Errno) {
	pid, errno := clone(call.trap, call.args[0], call.args[1])
	if errno != 0 || pid != 0 {
		return pid, errno
	}
	var failed failure
	for ; int(failed.step) < len(s.steps); failed.step++ {
		next := &s.steps[failed.step]
		if _, _, errno = syscall.RawSyscall6(next.trap, next.args[0], next.args[1], next.args[2], next.args[3], next.args[4], 0); errno != 0 {
			break
		}
	}
	if errno == 0 {
		errno = s.execute()
	}
	failed.errno = uint32(errno)
	_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, s.reportFD, uintptr(unsafe.Pointer(&failed)), unsafe.Sizeof(failed), 0, 0, 0)
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 127, 0, 0, 0, 0, 0)
	}
}

// execute searches for the program as a shell does, and returns only if none would start.
//
//go:nosplit
//go:norace
func (s *script) execute() syscall.Errno {
	errno, here := unix.ENOENT, unix.AT_FDCWD
	for _, path := range s.paths {
		_, _, e := syscall.RawSyscall6(unix.SYS_EXECVE, path, uintptr(unsafe.Pointer(&s.argv.first)), s.envv, 0, 0, 0)
		if e == unix.ENOEXEC && s.isText(path) {
			s.argv.first = path
			_, _, _ = syscall.RawSyscall6(unix.SYS_EXECVE, s.argv.shell, uintptr(unsafe.Pointer(s.argv)), s.envv, 0, 0, 0)
			return e
		}
		if e != unix.ENOENT && e != unix.ENOTDIR {
			errno = e
		}
	}
	for i := 0; errno == unix.ENOENT && i < len(s.paths); i++ {
		if _, _, e := syscall.RawSyscall6(unix.SYS_FACCESSAT, uintptr(here), s.paths[i], unix.F_OK, 0, 0, 0); e == 0 {
			errno = noInterpreter
		}
	}
	return errno
}

//go:nosplit
//go:norace
func (s *script) isText(path uintptr) bool {
	here := unix.AT_FDCWD
	fd, _, errno := syscall.RawSyscall6(unix.SYS_OPENAT, uintptr(here), path, unix.O_RDONLY|unix.O_CLOEXEC, 0, 0, 0)
	if errno != 0 {
		return false
	}
	n, _, errno := syscall.RawSyscall6(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&s.head)), uintptr(len(s.head)), 0, 0, 0)
	for i := range s.head {
		if uintptr(i) < n && s.head[i] == 0 {
			return false
		}
	}
	return errno == 0
}
