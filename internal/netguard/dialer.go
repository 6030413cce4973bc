package netguard

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"

	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	dialTimeout = 15 * time.Second
	// nextAddressAfter is how long one address may be silent before the next is tried beside it.
	nextAddressAfter = 300 * time.Millisecond
	maxAddresses     = 8
)

// Dialer holds the operator's settings. Its zero value dials public addresses directly.
type Dialer struct {
	Routes []Route
	// Roots are the authorities that upstreams are checked against. Nil means the system's.
	Roots *x509.CertPool
	// Proxy is an HTTP proxy that every connection but a routed one goes through.
	Proxy *url.URL
	// ProxyResolves gives the proxy names instead of checked addresses, for a
	// network where only it can resolve them. Guarding is then the proxy's job.
	ProxyResolves bool

	// Lookup and Connect take the network's place in tests.
	Lookup  func(ctx context.Context, host string) ([]netip.Addr, error)
	Connect func(ctx context.Context, address string) (net.Conn, error)
}

// Target is where a connection goes, and for whom.
type Target struct {
	Tenant, Host string
	Port         uint16
	Reach        Reach
}

// Dial connects to a target. A refusal is a [GuardedError].
func (d *Dialer) Dial(ctx context.Context, to Target) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	for _, route := range d.Routes {
		if route.Tenant == to.Tenant && route.Port == to.Port && strings.EqualFold(route.Host, to.Host) {
			return d.connect(ctx, route.To)
		}
	}
	if _, err := netip.ParseAddr(to.Host); err != nil && d.Proxy != nil && d.ProxyResolves {
		return d.tunnel(ctx, net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port))))
	}
	addresses, err := d.resolve(ctx, to)
	if err != nil {
		return nil, err
	}
	dial := d.connect
	if d.Proxy != nil {
		dial = d.tunnel
	}
	return race(ctx, addresses, to.Port, dial)
}

// resolve refuses a name of which any address is guarded.
func (d *Dialer) resolve(ctx context.Context, to Target) ([]netip.Addr, error) {
	literal, err := netip.ParseAddr(to.Host)
	addresses := []netip.Addr{literal}
	if err != nil && d.Lookup != nil {
		addresses, err = d.Lookup(ctx, to.Host)
	} else if err != nil {
		// The final dot keeps the host's search domains from completing a tenant's name.
		addresses, err = net.DefaultResolver.LookupNetIP(ctx, "ip", strings.TrimSuffix(to.Host, ".")+".")
	}
	if err != nil || len(addresses) == 0 {
		return nil, &LookupError{to.Host, err}
	}
	for _, address := range addresses {
		if kind := kindOf(address); kind != "" && (kind != private || to.Reach != Private) {
			return nil, &GuardedError{Host: to.Host, Kind: kind}
		}
	}
	return addresses[:min(len(addresses), maxAddresses)], nil
}

// LookupError means that a name has no address. Its text leaves out the resolver's own.
type LookupError struct {
	Host  string
	cause error
}

func (e *LookupError) Error() string { return e.Host + " could not be resolved" }
func (e *LookupError) Unwrap() error { return e.cause }

func (d *Dialer) connect(ctx context.Context, address string) (net.Conn, error) {
	if d.Connect != nil {
		return d.Connect(ctx, address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// race returns the first of the addresses to answer.
func race(ctx context.Context, addresses []netip.Addr, port uint16, dial func(context.Context, string) (net.Conn, error)) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type outcome struct {
		conn net.Conn
		err  error
	}
	outcomes, over := make(chan outcome), make(chan struct{})
	defer close(over)
	var failure error
	for pending := 0; len(addresses) > 0 || pending > 0; {
		var patience <-chan time.Time
		if len(addresses) > 0 {
			address := netip.AddrPortFrom(addresses[0].Unmap(), port).String()
			addresses, pending, patience = addresses[1:], pending+1, time.After(nextAddressAfter)
			go func() {
				conn, err := dial(ctx, address)
				select {
				case outcomes <- outcome{conn, err}:
				case <-over:
					if err == nil {
						_ = conn.Close()
					}
				}
			}()
		}
		select {
		case <-patience:
		case got := <-outcomes:
			if got.err == nil {
				return got.conn, nil
			}
			failure, pending = cmp.Or(failure, got.err), pending-1
		}
	}
	return nil, failure
}

// Transport returns an HTTP transport for one tenant, so no connection in its pool serves another.
func (d *Dialer) Transport(tenant string, reach Reach) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			host, port, ok := splitAddress(address)
			if !ok {
				return nil, fmt.Errorf("%q is not HOST:PORT", address)
			}
			return d.Dial(ctx, Target{Tenant: tenant, Host: host, Port: port, Reach: reach})
		},
		TLSClientConfig:     &tls.Config{RootCAs: d.Roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: dialTimeout,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true,
		MaxIdleConns:        256,
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     time.Minute,
	}
}

// Explain says why a connection or a request failed, without any address of the operator's network.
func Explain(err error) string {
	if refusal, ok := errors.AsType[*GuardedError](err); ok {
		return refusal.Error()
	}
	if lookup, ok := errors.AsType[*LookupError](err); ok {
		return lookup.Error()
	}
	if proxy, ok := errors.AsType[*proxyError](err); ok {
		return proxy.Error()
	}
	if invalid, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate was not accepted (" + invalid.Err.Error() + "); an operator adds a private authority with --egress-ca"
	}
	for _, known := range []error{syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.ENETUNREACH, syscall.EHOSTUNREACH} {
		if errors.Is(err, known) {
			return known.Error()
		}
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return "it did not answer in time"
	}
	return "the connection broke, or the reply was malformed"
}
