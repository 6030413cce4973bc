package spawn

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// borrowMemory spares a child the copy of the guest's memory.
const borrowMemory = unix.CLONE_VM | unix.CLONE_VFORK

// clone makes a system call from which a child may return first, on the same stack.
func clone(trap, first, second uintptr) (pid uintptr, errno syscall.Errno)
