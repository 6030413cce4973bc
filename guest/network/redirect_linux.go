package network

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Redirect is the [Trap] of gVisor, which cannot save a sandbox with a TUN device or
// a connection over one. The made-up addresses are on the loopback interface there, and one NAT rule turns them.
type Redirect struct {
	// socket is a raw one, through which rules are set.
	socket int
	port   atomic.Uint32
}

// NewRedirect needs CAP_NET_RAW, and its methods CAP_NET_ADMIN.
func NewRedirect() (*Redirect, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.IPPROTO_RAW)
	if err != nil {
		return nil, fmt.Errorf("open a socket for the NAT rule: %w", err)
	}
	return &Redirect{socket: socket}, nil
}

func (r *Redirect) set(*book) (*net.TCPListener, error) {
	listener, err := listenForConnections(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	if err != nil {
		return nil, err
	}
	r.port.Store(uint32(portOf(listener)))
	if err := r.Renew(); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// Renew sets the rule again if it has been set, since a snapshot may not hold it.
func (r *Redirect) Renew() error {
	const replaceTable = 64 // IPT_SO_SET_REPLACE
	if port := r.port.Load(); port != 0 {
		return unix.SetsockoptString(r.socket, unix.SOL_IP, replaceTable, string(natTable(uint16(port))))
	}
	return nil
}

func (r *Redirect) meant(_ *book, conn *net.TCPConn) (meant endpoint, ok bool) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return meant, false
	}
	_ = raw.Control(func(fd uintptr) {
		// This call has room for a struct sockaddr_in.
		if reply, err := unix.GetsockoptIPv6Mreq(int(fd), unix.SOL_IP, unix.SO_ORIGINAL_DST); err == nil {
			meant, ok = endpoint{binary.BigEndian.Uint32(reply.Multiaddr[4:]), binary.BigEndian.Uint16(reply.Multiaddr[2:])}, true
		}
	})
	return meant, ok
}

// natTable is a struct ipt_replace for `iptables -t nat -A OUTPUT -p tcp -d 198.18.0.0/16 -j REDIRECT --to-ports PORT`.
func natTable(port uint16) []byte {
	const (
		prerouting, input, output, postrouting = 0, 1, 3, 4
		// Offsets in struct ipt_replace, and its size.
		validHooks, entryCount, entriesSize, hookStarts, hookDefaults, headerSize = 32, 36, 40, 44, 64, 96
		// The same for struct ipt_entry.
		destination, destinationMask, protocol, targetOffset, nextOffset, entrySize = 4, 12, 80, 88, 90, 112
		// A target is its size, its name, and from here on its data.
		targetData = 32
	)
	own, wire := binary.NativeEndian, binary.BigEndian
	table := make([]byte, headerSize)
	copy(table, "nat")
	count := uint32(0)
	add := func(target string, dataSize int) (entry, data []byte) {
		size := entrySize + targetData + dataSize
		table, count = append(table, make([]byte, size)...), count+1
		entry = table[len(table)-size:]
		own.PutUint16(entry[targetOffset:], entrySize)
		own.PutUint16(entry[nextOffset:], uint16(size))
		own.PutUint16(entry[entrySize:], uint16(targetData+dataSize))
		copy(entry[entrySize+2:], target)
		return entry, entry[entrySize+targetData:]
	}
	noteOffset := func(at int) { own.PutUint32(table[at:], uint32(len(table)-headerSize)) }
	for _, hook := range []int{prerouting, input, output, postrouting} {
		table[validHooks] |= 1 << hook
		noteOffset(hookStarts + 4*hook)
		if hook == output {
			entry, portRange := add("REDIRECT", 24)
			wire.PutUint32(entry[destination:], namesHalf)
			wire.PutUint32(entry[destinationMask:], halfMask)
			own.PutUint16(entry[protocol:], protocolTCP)
			own.PutUint32(portRange, 1)     // one range,
			own.PutUint32(portRange[4:], 2) // of ports,
			wire.PutUint16(portRange[16:], port)
			wire.PutUint16(portRange[18:], port)
		}
		noteOffset(hookDefaults + 4*hook)
		const accept = ^uint32(1)
		_, verdict := add("", 8)
		own.PutUint32(verdict, accept)
	}
	_, name := add("ERROR", 32) // Every table ends so.
	copy(name, "ERROR")
	own.PutUint32(table[entryCount:], count)
	noteOffset(entriesSize)
	return table
}
