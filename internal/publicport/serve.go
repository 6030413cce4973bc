package publicport

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

// Server serves the public port until it is stopped.
type Server struct {
	service  string
	http     *http.Server
	endCalls context.CancelCauseFunc
	failed   chan error
}

// Start serves HTTP/1.1 and HTTP/2 on listener, in the clear unless tlsConfig is set. service is as in [Errors].
func Start(service string, listener net.Listener, tlsConfig *tls.Config, routes http.Handler) *Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	calls, endCalls := context.WithCancelCause(context.Background())
	s := &Server{service: service, endCalls: endCalls, failed: make(chan error, 1), http: &http.Server{
		Handler:           routes,
		TLSConfig:         tlsConfig.Clone(),
		Protocols:         &protocols,
		BaseContext:       func(net.Listener) context.Context { return calls },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		// Output that waits in a socket counts as read, and a run keeps only 4 MiB of that for a reader who comes back.
		ConnState: func(conn net.Conn, state http.ConnState) {
			fresh := state == http.StateNew
			// HTTP/2 has a window of its own, and whether TLS chose it is known only later.
			if secured, ok := conn.(*tls.Conn); ok && state == http.StateActive {
				conn, fresh = secured.NetConn(), secured.ConnectionState().NegotiatedProtocol != "h2"
			}
			if plain, ok := conn.(*net.TCPConn); ok && fresh {
				_ = plain.SetWriteBuffer(256 << 10)
			}
		},
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: 1000,
			// An upload that has stalled must leave room for the connection's other calls.
			MaxReceiveBufferPerStream:     512 << 10,
			MaxReceiveBufferPerConnection: 4<<20 - 1,
			SendPingTimeout:               time.Minute,
		},
	}}
	go func() {
		if tlsConfig != nil {
			s.failed <- s.http.ServeTLS(listener, "", "")
		} else {
			s.failed <- s.http.Serve(listener)
		}
	}()
	return s
}

// Failed delivers the error that ends serving.
func (s *Server) Failed() <-chan error { return s.failed }

// Stop refuses new calls, lets open ones go on while drain runs and for a
// moment more, and then ends them with `unavailable`.
func (s *Server) Stop(drain func()) {
	const moment = 250 * time.Millisecond
	waiting, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	idle := make(chan struct{})
	go func() {
		defer close(idle)
		_ = s.http.Shutdown(waiting)
	}()
	await := func(most time.Duration) {
		select {
		case <-idle:
		case <-time.After(most):
		}
	}
	drain()
	await(moment)
	s.endCalls(fault.Unavailable("%s is stopping; try again", s.service))
	await(moment)
	_ = s.http.Close()
}
