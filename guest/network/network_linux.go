// Package network lets programs that know nothing of a proxy reach egress.
//
// The guest answers every name with a made-up address, and turns the TCP
// connections that a program makes to those back to a listener of its own. So
// the sandbox's kernel does all of TCP, and the guest hands each connection that it
// accepts to egress, with the name and port that were meant. No query and no packet leaves the sandbox.
//
// Until its first lookup a sandbox has no uplink, and costs egress nothing.
package network

import (
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/uplink"
)

// socketBuffer bounds each direction of an accepted connection, whose memory is charged to the guest.
const socketBuffer = 1 << 20

// Trap brings the connections that are made to made-up addresses to a listener.
type Trap interface {
	// set is called until it has succeeded once.
	set(b *book) (*net.TCPListener, error)
	// meant says where an accepted connection was going.
	meant(b *book, conn *net.TCPConn) (endpoint, bool)
}

// Forward takes a connection over and brings it to egress, or reports false and leaves it alone. It must not block for long.
type Forward func(to uplink.Destination, conn *net.TCPConn) bool

type network struct {
	trap    Trap
	forward Forward
	book    book

	mu      sync.Mutex
	running bool
}

// Start begins to answer name lookups.
func Start(trap Trap, forward Forward) error {
	socket, err := listenForQueries()
	if err != nil {
		return err
	}
	n := &network{trap: trap, forward: forward}
	go n.answerQueries(socket)
	return nil
}

// ensureRunning reports whether made-up addresses lead anywhere.
func (n *network) ensureRunning() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.running {
		listener, err := n.trap.set(&n.book)
		if n.running = err == nil; n.running {
			trapAddress.Store(new(listener.Addr().(*net.TCPAddr).AddrPort()))
			go n.forwardConnections(listener)
		}
	}
	return n.running
}

func listenForConnections(address netip.Addr) (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(address, 0)))
	if err != nil {
		return nil, err
	}
	return bounded(listener)
}

// bounded sets the buffers of the connections that a listener will accept.
func bounded(listener *net.TCPListener) (*net.TCPListener, error) {
	raw, err := listener.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_SNDBUF, socketBuffer)
		_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUF, socketBuffer)
	})
}

func portOf(listener *net.TCPListener) uint16 {
	return listener.Addr().(*net.TCPAddr).AddrPort().Port()
}

func (n *network) forwardConnections(listener *net.TCPListener) {
	for {
		conn, err := listener.AcceptTCP()
		if err != nil {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		if meant, ok := n.trap.meant(&n.book, conn); !ok || meant.port == 0 || !n.forward(n.book.destination(meant), conn) {
			Reset(conn)
		}
	}
}

// Reset ends a connection so that the program sees a failure.
func Reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	_ = conn.Close()
}
