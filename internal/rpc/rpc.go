// Package rpc connects Glovebox's services to each other.
//
// An address is `unix:PATH`, guarded by file permissions, or `HOST:PORT`,
// guarded by mutual TLS. There is no unauthenticated TCP. Calls use HTTP/1.1,
// one connection each, so the socket's own buffer is their flow control.
package rpc

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

// RefusedKey is error metadata by which a host says that it did not start a
// sandbox or run, and never will.
const RefusedKey = "Glovebox-Refused"

// BaseURL is the URL to give a generated client that uses [Client].
const BaseURL = "http://glovebox.invalid"

// maxMessage bounds a message between services: the largest request that the API can be set to accept, with room to spare.
const maxMessage = 272 << 20

// MutualTLS loads a service's identity and the authority that signs its peers.
// With no files it returns nil, which allows Unix sockets only.
func MutualTLS(certFile, keyFile, caFile string) (*tls.Config, error) {
	if certFile == "" && keyFile == "" && caFile == "" {
		return nil, nil
	}
	if certFile == "" || keyFile == "" || caFile == "" {
		return nil, errors.New("mutual TLS needs all of --peer-cert, --peer-key and --peer-ca")
	}
	identity, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("load the peer certificate: %w", err)
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("load the peer authority: %w", err)
	}
	peers := x509.NewCertPool()
	if !peers.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{identity},
		RootCAs:      peers,
		ClientCAs:    peers,
		ClientAuth:   tls.RequireAndVerifyClientCert,
	}, nil
}

func needsTLS(address string) error {
	return fmt.Errorf("%s is a TCP address, which needs --peer-cert, --peer-key and --peer-ca; or use unix:PATH", address)
}

// Listen listens on address. It replaces a socket file that nothing serves.
// The socket admits its owner and group.
func Listen(address string, peerTLS *tls.Config) (net.Listener, error) {
	path, isUnix := strings.CutPrefix(address, "unix:")
	if !isUnix {
		if peerTLS == nil {
			return nil, needsTLS(address)
		}
		return tls.Listen("tcp", address, peerTLS)
	}
	if conn, err := net.Dial("unix", path); err == nil {
		_ = conn.Close()
		return nil, fmt.Errorf("another process already serves %s", address)
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == os.ModeSocket {
		_ = os.Remove(path)
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o660); err != nil {
		_ = listener.Close()
		return nil, err
	}
	return listener, nil
}

// Serve serves handler until ctx ends, then cuts the calls still open.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Options are the options of every client and handler between services.
func Options() connect.Option {
	const never = 1 << 30
	return connect.WithOptions(connect.WithCompressMinBytes(never), connect.WithReadMaxBytes(maxMessage), connect.WithInterceptors(telemetry.Peers{}))
}
