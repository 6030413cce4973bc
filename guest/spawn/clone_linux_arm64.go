package spawn

import "syscall"

// borrowMemory would need a [clone] in assembly.
const borrowMemory = 0

//go:nosplit
//go:norace
func clone(trap, first, second uintptr) (uintptr, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(trap, first, second, 0, 0, 0, 0)
	return pid, errno
}
