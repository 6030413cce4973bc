// Package uplink is the Unix socket on which a sandbox's outbound connections
// reach egress. Each message names a destination and carries the connection's
// own descriptor, so its bytes pass through neither the channel nor the host agent.
//
// The host agent opens the socket and tells egress whose it is. Nothing that
// the guest writes on it can change that.
//
// No descriptor can leave a sandbox that has its own kernel. There the host agent
// holds the uplink, and splices each connection between the channel and one that it has made.
package uplink

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"

	"github.com/glovebox-dev/glovebox/internal/channel"
)

// Network is the made-up addresses of a sandbox, and its own address among
// them. The range is set aside for benchmarks, so no real host has one.
var Network = netip.MustParsePrefix("198.18.0.1/15")

// SteeredPort is where a guest listens if its host's kernel steers connections to it. Such a connection
// seems to come from the address that was meant, and arrives at one of PortCarriers that ends in the port that was meant.
const SteeredPort = 1023

// PortCarriers is part of the loopback range. See [SteeredPort].
var PortCarriers = netip.MustParsePrefix("127.198.0.0/16")

// Loopback takes the place of [Network] under gVisor, as a second address of the loopback interface.
var Loopback = netip.MustParsePrefix("198.19.0.1/15")

const (
	// MTU is the device's. Large packets make a copy through the guest cheap.
	MTU = 65520
	// Path is the HTTP route at which egress turns a connection into an uplink.
	Path = "/uplink"
	// TracePath is the route at which the host agent names the trace of a sandbox's connections.
	TracePath = "/trace"

	maxName = 253
	// A message is a port, a name's length and the name, padded.
	messageSize = 2 + 1 + maxName
)

// Destination is where a program meant to connect.
type Destination struct {
	Host string
	Port uint16
}

// ValidName reports whether host is a name or an IPv4 address in lower case, without a final dot.
func ValidName(host string) bool {
	label := 0
	for _, c := range []byte(host) {
		switch {
		case c == '.' && label > 0:
			label = 0
		case label < 63 && ('a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '_'):
			label++
		default:
			return false
		}
	}
	return label > 0 && len(host) <= maxName
}

// Send hands a copy of conn to egress.
func Send(link *net.UnixConn, to Destination, conn syscall.Conn) error {
	message := make([]byte, messageSize)
	binary.BigEndian.PutUint16(message, to.Port)
	message[2] = byte(copy(message[3:], to.Host))
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Control(func(fd uintptr) { _, _, sendErr = link.WriteMsgUnix(message, syscall.UnixRights(int(fd)), nil) })
	return errors.Join(err, sendErr)
}

// Stream is a connection that can end one direction at a time.
type Stream interface {
	net.Conn
	CloseWrite() error
}

// Receive returns the next connection. After an error the uplink is of no more use.
func Receive(link *net.UnixConn) (Destination, Stream, error) {
	message := make([]byte, messageSize)
	n, files, err := channel.ReadWithFiles(link, message)
	defer func() {
		for _, file := range files {
			_ = file.Close()
		}
	}()
	if err != nil {
		return Destination{}, nil, err
	}
	to, ok := decode(message[:n])
	if !ok || len(files) != 1 {
		return Destination{}, nil, errors.New("the guest sent a malformed message")
	}
	conn, err := asStream(files[0])
	return to, conn, err
}

func decode(message []byte) (Destination, bool) {
	if len(message) != messageSize || message[2] > maxName {
		return Destination{}, false
	}
	to := Destination{Host: string(message[3:][:message[2]]), Port: binary.BigEndian.Uint16(message)}
	return to, to.Port != 0 && ValidName(to.Host)
}

func asStream(file *os.File) (Stream, error) {
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, fmt.Errorf("the guest sent something other than a connection: %w", err)
	}
	if stream, ok := conn.(Stream); ok && (conn.LocalAddr().Network() == "tcp" || conn.LocalAddr().Network() == "unix") {
		return stream, nil
	}
	return nil, errors.Join(errors.New("the guest sent a socket that is not a stream"), conn.Close())
}
