package rpc

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/replicas"
)

// DialError means that a call never reached the other service.
type DialError struct{ error }

func (e DialError) Unwrap() error { return e.error }

// Client returns an HTTP client whose every request goes to address.
func Client(address string, peerTLS *tls.Config) *http.Client {
	return ClientOn(new(replicas.Lines), address, peerTLS)
}

// ClientOn is [Client] for a caller that may have to cut the calls under way.
func ClientOn(lines *replicas.Lines, address string, peerTLS *tls.Config) *http.Client {
	return &http.Client{Transport: pool(func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := lines.Dial(ctx, address)
		if err != nil {
			return nil, err
		}
		return secure(ctx, conn, address, peerTLS)
	})}
}

// Replicas is [Client] for a comma-separated list. It calls the first replica that is well, as every such client does.
func Replicas(addresses string, peerTLS *tls.Config) *http.Client {
	return replicated(addresses, false, peerTLS)
}

// AnyReplica is [Replicas] for one of many clients, which share the replicas out.
func AnyReplica(addresses string, peerTLS *tls.Config) *http.Client {
	return replicated(addresses, true, peerTLS)
}

func replicated(addresses string, spread bool, peerTLS *tls.Config) *http.Client {
	return &http.Client{Transport: replicas.New(replicas.Config{
		Addresses: strings.Split(addresses, ","), Spread: spread, Pool: pool, BaseURL: BaseURL,
		Secure: func(ctx context.Context, conn net.Conn, address string) (net.Conn, error) {
			return secure(ctx, conn, address, peerTLS)
		},
	})}
}

func pool(dial func(ctx context.Context, _, _ string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, DialError{err}
			}
			return conn, nil
		},
		DisableCompression:  true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
	}
}

// secure closes conn if it fails.
func secure(ctx context.Context, conn net.Conn, address string, peerTLS *tls.Config) (net.Conn, error) {
	if strings.HasPrefix(address, "unix:") {
		return conn, nil
	} else if peerTLS == nil {
		_ = conn.Close()
		return nil, needsTLS(address)
	}
	return replicas.Handshake(ctx, conn, address, peerTLS)
}
