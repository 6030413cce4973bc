package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	"github.com/glovebox-dev/glovebox/services/egress/upstream"
)

// tunnel copies a connection that is not inspected.
func (c *connection) tunnel(first verdict) {
	f := &flow{conn: c, judge: func(p *permit) verdict { return c.judgeConnection(p).after(first) }}
	endSpan := c.box.beginSpan("tunnel")
	p, v := c.box.begin(f)
	defer func() { endSpan(v.refusal) }()
	defer c.box.end(f)
	if v.refusal == nil && v.mode == engine.Passthrough {
		v.refusal = c.checkHello()
	}
	if v.refusal == nil && p.Metered {
		v.refusal = c.box.draw(1, 0)
		c.metered.Store(true)
	}
	var upstream net.Conn
	if v.refusal == nil {
		var err error
		if upstream, err = c.box.service.Dialer.Dial(c.life, netguard.Target{Tenant: c.box.tenant.name, Host: c.to.Host, Port: c.to.Port, Reach: v.reach}); err != nil {
			v.refusal = c.unreachable(err)
		}
	}
	if v.refusal != nil {
		c.box.record(c.attempt(v.attempt.Protocol), v.refusal)
		c.reset()
		return
	}
	defer upstream.Close()
	defer context.AfterFunc(c.life, func() { abort(upstream) })()
	c.box.recordAllowed(v, c.approvalID)
	c.splice(upstream)
}

// unreachable tells the guard's denial from a failure of the network.
func (c *connection) unreachable(err error) *refusal {
	if guarded, ok := errors.AsType[*netguard.GuardedError](err); ok {
		return denied(guarded.Error(), "")
	}
	if errors.Is(err, upstream.ErrSpent) {
		return failed(http.StatusTooManyRequests, "the tenant has %d upstream connections on this host, which is the limit", c.box.tenant.upstreams.Most)
	}
	return failed(http.StatusBadGateway, "%s could not be reached: %s", c.to.Host, netguard.Explain(err))
}

// splice passes on the end of each direction alone, and a break as a break.
func (c *connection) splice(upstream net.Conn) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		if err := pour(upstream, c.box.counted(c)); err != nil {
			abort(upstream)
		}
	}()
	if err := pour(c.Stream, c.box.counted(upstream)); err != nil {
		c.reset()
	}
	<-sent
	_ = upstream.Close() // Before the end of c would abort it, with bytes still unsent.
	_ = c.Close()
}

// abort closes a connection so that its peer cannot take that for the end of what was sent.
func abort(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

func pour(to net.Conn, from io.Reader) error {
	// Hiding ReadFrom keeps io.Copy from taking a pipe, two more descriptors, for each direction.
	if _, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from}); err != nil {
		return err
	}
	if half, ok := to.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return to.Close()
}

// checkHello refuses all but a TLS handshake for the dialed name, and leaves its bytes unread.
func (c *connection) checkHello() *refusal {
	_ = c.SetReadDeadline(time.Now().Add(firstBytesPatience))
	defer func() { _ = c.SetReadDeadline(time.Time{}) }()
	name, hello, ok := readHello(c.Stream)
	if c.unread = hello; !ok {
		return denied("the policy passes only TLS through here, and this is another protocol", "")
	}
	return c.checkServerName(name, true)
}

// readHello lets crypto/tls parse a ClientHello, which bounds its size, and stops it there.
func readHello(from net.Conn) (name string, hello []byte, ok bool) {
	listener := &eavesdropper{Conn: from}
	_ = tls.Server(listener, &tls.Config{GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
		name, ok = serverName(info), true
		return nil, io.EOF
	}}).Handshake()
	return name, listener.heard, ok
}

// eavesdropper keeps what is read, and sends nothing.
type eavesdropper struct {
	net.Conn
	heard []byte
}

func (e *eavesdropper) Read(p []byte) (int, error) {
	n, err := e.Conn.Read(p)
	e.heard = append(e.heard, p[:n]...)
	return n, err
}

func (e *eavesdropper) Write(p []byte) (int, error) { return len(p), nil }
