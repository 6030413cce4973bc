package replicas

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

const handshakeTimeout = 10 * time.Second

// Handshake begins TLS on a connection to `HOST:PORT`, and expects HOST unless config names another. It closes conn if it fails.
func Handshake(ctx context.Context, conn net.Conn, address string, config *tls.Config) (net.Conn, error) {
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address)
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secured, nil
}
