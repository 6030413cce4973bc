package network

import (
	"os"
	"syscall"
	"unsafe"

	"github.com/glovebox-dev/glovebox/internal/uplink"
)

// bendPackets serves the device for as long as the guest lives. Neither call
// can block, so both skip the scheduler, whose wake-ups would cost more than they do.
func (n *network) bendPackets(tun *os.File, listenerPort uint16) {
	raw, err := tun.SyscallConn()
	if err != nil {
		return
	}
	packet := make([]byte, uplink.MTU)
	at := unsafe.Pointer(&packet[0])
	_ = raw.Read(func(fd uintptr) bool {
		for {
			size, _, errno := syscall.RawSyscall(syscall.SYS_READ, fd, uintptr(at), uintptr(len(packet)))
			if errno == syscall.EINTR {
				continue
			} else if errno != 0 {
				return errno != syscall.EAGAIN
			}
			if n.book.bend(packet[:size], listenerPort) {
				_, _, _ = syscall.RawSyscall(syscall.SYS_WRITE, fd, uintptr(at), size) // TCP sends again what is lost.
			}
		}
	})
}
