package egresslink

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/uplink"
)

// Pairs makes TCP connections that have both ends in this process, in a network that holds nothing else.
// Unlike a Unix socket, such a connection can be reset, which is how egress says that a reply broke off.
type Pairs struct{ orders chan chan pair }

type pair struct {
	dialed, accepted *net.TCPConn
	err              error
}

// OpenPairs keeps a thread in that network for the life of the process.
func OpenPairs() (*Pairs, error) {
	p, opened := &Pairs{make(chan chan pair)}, make(chan error)
	go func() {
		runtime.LockOSThread()
		listener, err := listenApart()
		if opened <- err; err != nil {
			return
		}
		defer listener.Close()
		count := byte(0)
		for order := range p.orders {
			count++ // Each address has ports of its own.
			order <- connect(listener, net.IPv4(127, 0, count, 1))
		}
	}()
	return p, <-opened
}

func listenApart() (*net.TCPListener, error) {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	if err := uplink.Raise("lo", netip.Prefix{}, 0); err != nil {
		return nil, err
	}
	// These buffers are the host's memory, and no sandbox's limit counts them.
	for _, direction := range []string{"rmem", "wmem"} {
		if err := os.WriteFile("/proc/sys/net/ipv4/tcp_"+direction, []byte("4096 131072 262144"), 0); err != nil {
			return nil, err
		}
	}
	return net.ListenTCP("tcp4", &net.TCPAddr{})
}

func connect(listener *net.TCPListener, address net.IP) (p pair) {
	if p.dialed, p.err = net.DialTCP("tcp4", nil, &net.TCPAddr{IP: address, Port: listener.Addr().(*net.TCPAddr).Port}); p.err != nil {
		return p
	}
	for {
		if p.accepted, p.err = listener.AcceptTCP(); p.err != nil {
			return pair{err: errors.Join(p.err, p.dialed.Close())}
		}
		if p.accepted.RemoteAddr().String() == p.dialed.LocalAddr().String() && p.accepted.LocalAddr().String() == p.dialed.RemoteAddr().String() {
			return p
		}
		_ = p.accepted.Close() // An earlier failure left it in the queue.
	}
}

// Make returns both ends of a new connection.
func (p *Pairs) Make() (ours, theirs *net.TCPConn, err error) {
	order := make(chan pair)
	p.orders <- order
	made := <-order
	return made.dialed, made.accepted, made.err
}
