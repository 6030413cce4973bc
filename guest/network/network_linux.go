// Package network lets programs that know nothing of a proxy reach egress.
//
// The guest answers every name with a made-up address on a TUN device. It
// bends the TCP packets that a program sends there back to a listener of its
// own, so the sandbox's kernel does all of TCP, and hands each connection that
// it accepts to egress, with the name and port that were meant. No query and
// no packet leaves the sandbox.
//
// Until its first lookup a sandbox has no device and no uplink, and costs egress nothing.
package network

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/uplink"
)

// socketBuffer bounds each direction of an accepted connection, whose memory is charged to the guest.
const socketBuffer = 1 << 20

// Host asks the host agent for an uplink and, with device, for the device. Either may be nil.
type Host func(device bool) (tun, link *os.File)

type network struct {
	host Host
	book book

	mu      sync.Mutex
	running bool
	link    *net.UnixConn
}

// Start begins to answer name lookups.
func Start(host Host) error {
	socket, err := listenForQueries()
	if err != nil {
		return err
	}
	n := &network{host: host}
	go n.answerQueries(socket)
	return nil
}

// ensureRunning reports whether made-up addresses lead anywhere.
func (n *network) ensureRunning() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.running {
		return true
	}
	tun, link := n.host(true)
	if n.setLink(link); tun == nil {
		return false
	}
	listener, err := listenForConnections()
	if err != nil {
		_ = tun.Close()
		return false
	}
	n.running = true
	go n.bendPackets(tun, listener.Addr().(*net.TCPAddr).AddrPort().Port())
	go n.forwardConnections(listener)
	return true
}

func listenForConnections() (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(uplink.Network.Addr(), 0)))
	if err != nil {
		return nil, err
	}
	raw, err := listener.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_SNDBUF, socketBuffer)
		_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUF, socketBuffer)
	})
}

// setLink needs the lock.
func (n *network) setLink(file *os.File) {
	if n.link != nil {
		_ = n.link.Close()
	}
	n.link = nil
	if file != nil {
		defer file.Close()
		conn, _ := net.FileConn(file)
		n.link, _ = conn.(*net.UnixConn)
	}
}

func (n *network) forwardConnections(listener *net.TCPListener) {
	for {
		conn, err := listener.AcceptTCP()
		if err != nil {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		to, ok := n.book.destinationOf(conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr())
		if !ok || !n.forward(to, conn) {
			_ = conn.SetLinger(0)
		}
		_ = conn.Close()
	}
}

// forward asks for a new uplink if egress has dropped the last one.
func (n *network) forward(to uplink.Destination, conn syscall.Conn) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.link != nil && uplink.Send(n.link, to, conn) == nil {
		return true
	}
	_, link := n.host(false)
	n.setLink(link)
	return n.link != nil && uplink.Send(n.link, to, conn) == nil
}
