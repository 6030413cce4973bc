package network

import (
	"encoding/binary"
	"errors"
	"net"
	"os"

	"github.com/glovebox-dev/glovebox/internal/uplink"
)

// Handed is the [Trap] of a sandbox that shares the host's kernel. The host prepares it.
type Handed struct {
	// Ask returns a listener to which the kernel steers connections, or a TUN device, or nil.
	Ask func() *os.File

	steered bool
}

func (h *Handed) set(b *book) (*net.TCPListener, error) {
	file := h.Ask()
	if file == nil {
		return nil, errors.New("the host has prepared no network")
	}
	if info, err := file.Stat(); err == nil && info.Mode()&os.ModeSocket == 0 {
		h.steered = false
		return Device{file}.set(b)
	}
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	h.steered = true
	return bounded(listener.(*net.TCPListener))
}

func (h *Handed) meant(b *book, conn *net.TCPConn) (endpoint, bool) {
	if !h.steered {
		return Device{}.meant(b, conn)
	}
	from, at := conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap(), conn.LocalAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	meant := endpoint{binary.BigEndian.Uint32(from.AsSlice()), binary.BigEndian.Uint16(at.AsSlice()[2:])}
	return meant, uplink.Network.Contains(from) && uplink.PortCarriers.Contains(at)
}
