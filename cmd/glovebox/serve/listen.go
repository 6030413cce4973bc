package serve

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/internal/rpc"
)

// DefaultListen is where the API listens unless told otherwise.
const DefaultListen = "127.0.0.1:7580"

// ListenPublic opens the API's port: HOST:PORT, or fd:N for an inherited socket.
func ListenPublic(address string) (net.Listener, error) {
	if number, ok := strings.CutPrefix(address, "fd:"); ok {
		return inherit(number)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}

// listenPeer opens a socket for the other services: unix:PATH, HOST:PORT or fd:N.
func listenPeer(address string, peerTLS *tls.Config) (net.Listener, error) {
	if address == "" {
		return nil, errors.New("pass --listen with unix:PATH or HOST:PORT")
	}
	number, ok := strings.CutPrefix(address, "fd:")
	if !ok {
		return rpc.Listen(address, peerTLS)
	}
	listener, err := inherit(number)
	if err != nil || listener.Addr().Network() == "unix" {
		return listener, err
	}
	if peerTLS == nil {
		_ = listener.Close()
		return nil, fmt.Errorf("%s is a TCP socket, which needs --peer-cert, --peer-key and --peer-ca, or --identity", address)
	}
	return tls.NewListener(listener, peerTLS), nil
}

func inherit(number string) (net.Listener, error) {
	fd, err := strconv.ParseUint(number, 10, 31)
	if err != nil {
		return nil, fmt.Errorf("--listen: %q is not a descriptor's number", number)
	}
	file := os.NewFile(uintptr(fd), "fd:"+number)
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	// The listener has its own copy, which programs that we start do not inherit.
	return listener, file.Close()
}

// peerAddress is how another service dials listener.
func peerAddress(listener net.Listener) string {
	if listener.Addr().Network() == "unix" {
		return "unix:" + listener.Addr().String()
	}
	return listener.Addr().String()
}

func apiNameFlag(flags *pflag.FlagSet) *string {
	return flags.String("api-name", "api", "the `NAME` in the API's --peer-cert; no other peer is served")
}
