package network

import (
	"encoding/binary"
	"errors"
	"net"
	"os"
	"syscall"
	"unsafe"

	"github.com/glovebox-dev/glovebox/internal/uplink"
)

// Device is a [Trap] for any Linux kernel: a TUN device, whose packets the guest bends.
type Device struct{ TUN *os.File }

func (d Device) set(b *book) (*net.TCPListener, error) {
	listener, err := listenForConnections(uplink.Network.Addr())
	if err != nil {
		return nil, errors.Join(err, d.TUN.Close())
	}
	go b.bendPackets(d.TUN, portOf(listener))
	return listener, nil
}

func (Device) meant(b *book, conn *net.TCPConn) (endpoint, bool) {
	return b.meant(binary.BigEndian.Uint32(conn.RemoteAddr().(*net.TCPAddr).IP.To4()))
}

// bendPackets serves the device for as long as the guest lives. Neither call
// can block, so both skip the scheduler, whose wake-ups would cost more than they do.
func (b *book) bendPackets(tun *os.File, listenerPort uint16) {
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
			if b.bend(packet[:size], listenerPort) {
				_, _, _ = syscall.RawSyscall(syscall.SYS_WRITE, fd, uintptr(at), size) // TCP sends again what is lost.
			}
		}
	})
}
