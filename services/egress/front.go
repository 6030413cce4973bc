package egress

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

// quiet takes what net/http would log. A guest could fill the operator's log with it.
var quiet = log.New(io.Discard, "", 0)

// front is the HTTP server that sandboxes talk to. It is its own listener, fed by [front.take].
type front struct {
	life     context.Context
	server   *http.Server
	incoming chan net.Conn
}

type connectionKey struct{}

func newFront(life context.Context, handler http.Handler) *front {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &front{life: life, incoming: make(chan net.Conn), server: &http.Server{
		Handler:                      handler,
		Protocols:                    &protocols,
		ReadHeaderTimeout:            firstBytesPatience,
		IdleTimeout:                  5 * time.Minute,
		MaxHeaderBytes:               64 << 10,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     quiet,
		HTTP2:                        &http.HTTP2Config{MaxConcurrentStreams: 128, MaxReadFrameSize: 64 << 10},
		ConnContext: func(base context.Context, conn net.Conn) context.Context {
			if secured, ok := conn.(*tls.Conn); ok {
				conn = secured.NetConn()
			}
			c := conn.(*connection)
			// Without the server's key, ReverseProxy would end a reply that broke off as if it were whole.
			served := context.WithValue(c.life, http.ServerContextKey, base.Value(http.ServerContextKey))
			return context.WithValue(served, connectionKey{}, c)
		},
	}}
}

func (f *front) serve() { _ = f.server.Serve(f) }

func (f *front) take(conn net.Conn) {
	select {
	case f.incoming <- conn:
	case <-f.life.Done():
		_ = conn.Close()
	}
}

func (f *front) Accept() (net.Conn, error) {
	select {
	case conn := <-f.incoming:
		return conn, nil
	case <-f.life.Done():
		return nil, net.ErrClosed
	}
}

func (*front) Close() error   { return nil }
func (*front) Addr() net.Addr { return &net.UnixAddr{Net: "unix", Name: "uplinks"} }
