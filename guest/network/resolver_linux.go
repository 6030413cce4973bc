package network

import (
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// resolverAddress is in every template's resolv.conf. It leaves port 53 of
// 127.0.0.1 free, and that of the wildcard address to a server that sets SO_REUSEADDR.
var resolverAddress = unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 53}, Port: 53}

func listenForQueries() (net.PacketConn, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open the resolver: %w", err)
	}
	file := os.NewFile(uintptr(fd), "resolver")
	defer file.Close()
	if err := errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(fd, &resolverAddress)); err != nil {
		return nil, fmt.Errorf("open the resolver: %w", err)
	}
	return net.FilePacketConn(file)
}

func (n *network) answerQueries(socket net.PacketConn) {
	query := make([]byte, 512)
	for {
		size, from, err := socket.ReadFrom(query)
		if err != nil {
			continue
		}
		if reply := n.book.answer(query[:size], n.ensureRunning); reply != nil {
			_, _ = socket.WriteTo(reply, from)
		}
	}
}
