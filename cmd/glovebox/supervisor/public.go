package supervisor

import (
	"errors"
	"net"
	"os"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
)

// publicPort is the socket of the API, of its previews or of the tool layer.
type publicPort struct {
	socket *os.File
	// url is for clients, and localURL for this instance's own parts, which check no certificate.
	url, localURL string
}

// listenPublic opens the API's port, or with side one beside it.
func (s *supervisor) listenPublic(side *serve.SidePort) (*publicPort, error) {
	tlsConfig, err := s.api.TLS()
	if err != nil {
		return nil, err
	}
	var listener net.Listener
	flag := "--listen"
	if side == nil {
		listener, err = serve.ListenPublic(s.listen)
	} else {
		flag = side.Flag
		listener, err = side.Listen(s.listen, tlsConfig != nil)
	}
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	tcp, ok := listener.(*net.TCPListener)
	if !ok {
		return nil, errors.New(flag + " must be a TCP address")
	}
	bound, scheme := tcp.Addr().(*net.TCPAddr), "http://"
	if tlsConfig != nil {
		scheme = "https://"
	}
	port := &publicPort{url: serve.PublicURL(bound, tlsConfig), localURL: scheme + serve.LocalAddress(bound).String()}
	if port.socket, err = tcp.File(); err != nil {
		return nil, err
	}
	s.onStop(port.socket.Close)
	return port, nil
}
