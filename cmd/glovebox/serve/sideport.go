package serve

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// SidePort is a public port beside the API's.
type SidePort struct {
	// Flag chooses its address, and Given is that flag's value.
	Flag, Given string
	// Usual is its address while the API has its own usual one.
	Usual string
	// File keeps a port that nobody chose, so that clients' settings outlast a restart.
	File string
}

// Listen opens the port beside an API at apiAddress. Only an address that the operator gave can fail for being taken.
func (p SidePort) Listen(apiAddress string, secured bool) (net.Listener, error) {
	if p.Given != "" {
		listener, err := ListenPublic(p.Given)
		if err != nil {
			return nil, errors.New(strings.ReplaceAll(err.Error(), "--listen", p.Flag))
		}
		return listener, nil
	}
	if apiAddress == DefaultListen {
		if listener, err := ListenPublic(p.Usual); err == nil {
			return listener, nil
		}
		slog.Warn("a usual port is taken, so another is used; "+p.Flag+" chooses one", "address", p.Usual)
	}
	// A certificate's name leads to the API's address.
	host := "127.0.0.1"
	if given, _, err := net.SplitHostPort(apiAddress); err == nil && secured {
		host = given
	}
	if last, err := os.ReadFile(p.File); err == nil {
		if listener, err := ListenPublic(net.JoinHostPort(host, strings.TrimSpace(string(last)))); err == nil {
			return listener, nil
		}
	}
	listener, err := ListenPublic(net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, err
	}
	if err := p.keep(listener.Addr().(*net.TCPAddr).Port); err != nil {
		slog.Warn("a restart will pick another port; "+p.Flag+" chooses one", "error", err)
	}
	return listener, nil
}

func (p SidePort) keep(port int) error {
	if err := os.MkdirAll(filepath.Dir(p.File), 0o711); err != nil {
		return err
	}
	file, err := os.OpenFile(p.File, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, port)
	return cmp.Or(err, file.Close())
}

// LocalAddress reaches a listener's address from this machine.
func LocalAddress(bound *net.TCPAddr) *net.TCPAddr {
	if bound.IP.IsUnspecified() {
		return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: bound.Port}
	}
	return bound
}

// PublicURL is for the clients of a port. With TLS it has a name that the certificate covers, if there is one.
func PublicURL(bound *net.TCPAddr, tlsConfig *tls.Config) string {
	local := LocalAddress(bound)
	if tlsConfig == nil {
		return "http://" + local.String()
	}
	host, certificate := local.IP.String(), tlsConfig.Certificates[0].Leaf
	if certificate.VerifyHostname(host) != nil {
		if i := slices.IndexFunc(certificate.DNSNames, func(name string) bool { return !strings.HasPrefix(name, "*") }); i >= 0 {
			host = certificate.DNSNames[i]
		}
	}
	return "https://" + net.JoinHostPort(host, strconv.Itoa(local.Port))
}
