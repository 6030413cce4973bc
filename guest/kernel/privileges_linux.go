package kernel

import (
	"fmt"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
)

// becomeGuest gives every thread the guest's ids, and only the capabilities in held.
// It does so in place, since gVisor has no ambient capabilities that would outlast an exec.
func becomeGuest(held uint64) (err error) {
	everywhere := func(what string, trap, a, b, c uintptr) {
		if err != nil {
			return
		}
		if _, _, errno := syscall.AllThreadsSyscall(trap, a, b, c); errno != 0 {
			err = fmt.Errorf("%s: %w", what, errno)
		}
	}
	for capability := range uintptr(64) {
		if bound, _ := unix.PrctlRetInt(unix.PR_CAPBSET_READ, capability, 0, 0, 0); bound == 1 && held&(1<<capability) == 0 {
			everywhere("drop a capability", unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, capability, 0)
		}
	}
	everywhere("keep capabilities", unix.SYS_PRCTL, unix.PR_SET_KEEPCAPS, 1, 0)
	everywhere("leave the groups", unix.SYS_SETGROUPS, 0, 0, 0)
	everywhere("set the group", unix.SYS_SETRESGID, channel.GuestID, channel.GuestID, channel.GuestID)
	everywhere("set the user", unix.SYS_SETRESUID, channel.GuestID, channel.GuestID, channel.GuestID)
	everywhere("give up new privileges", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1, 0)
	if err != nil {
		return err
	}
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	sets := &[2]unix.CapUserData{{Effective: uint32(held), Permitted: uint32(held)}}
	if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_CAPSET, uintptr(unsafe.Pointer(header)), uintptr(unsafe.Pointer(sets)), 0); errno != 0 {
		return fmt.Errorf("set the capabilities: %w", errno)
	}
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}
