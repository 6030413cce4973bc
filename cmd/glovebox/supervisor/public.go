package supervisor

import (
	"crypto/x509"
	"errors"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
)

// publicPort is the API's socket, or the tool layer's.
type publicPort struct {
	socket *os.File
	// local reaches it from this machine.
	local *net.TCPAddr
	// certificate is nil without TLS.
	certificate *x509.Certificate
}

func (s *supervisor) listenPublic(address string) (*publicPort, error) {
	tlsConfig, err := s.api.TLS()
	if err != nil {
		return nil, err
	}
	listener, err := serve.ListenPublic(address)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	tcp, ok := listener.(*net.TCPListener)
	if !ok {
		return nil, errors.New("--listen must be a TCP address")
	}
	local := *tcp.Addr().(*net.TCPAddr)
	port := &publicPort{local: &local}
	if local.IP.IsUnspecified() {
		local.IP = net.IPv4(127, 0, 0, 1)
	}
	if tlsConfig != nil {
		port.certificate = tlsConfig.Certificates[0].Leaf
	}
	if port.socket, err = tcp.File(); err != nil {
		return nil, err
	}
	s.onStop(port.socket.Close)
	return port, nil
}

// localURL is for this instance's own parts, which check no certificate.
func (p *publicPort) localURL() string {
	if p.certificate == nil {
		return "http://" + p.local.String()
	}
	return "https://" + p.local.String()
}

// url is for clients. With TLS it has a name that the certificate covers, if there is one.
func (p *publicPort) url() string {
	if p.certificate == nil {
		return p.localURL()
	}
	host := p.local.IP.String()
	if p.certificate.VerifyHostname(host) != nil {
		if i := slices.IndexFunc(p.certificate.DNSNames, func(name string) bool { return !strings.HasPrefix(name, "*") }); i >= 0 {
			host = p.certificate.DNSNames[i]
		}
	}
	return "https://" + net.JoinHostPort(host, strconv.Itoa(p.local.Port))
}
