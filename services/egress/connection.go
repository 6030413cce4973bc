package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	"github.com/glovebox-dev/glovebox/internal/uplink"
	"github.com/glovebox-dev/glovebox/services/egress/attempts"
)

const (
	// firstBytesPatience is how long an allowed connection may stay silent, and take over its handshake.
	firstBytesPatience = 30 * time.Second
	// refusedPatience is shorter: a silent program is most likely waiting for a server to speak first.
	refusedPatience = 2 * time.Second

	tlsHandshakeRecord = 0x16
)

// connection is one that a sandbox opened.
type connection struct {
	uplink.Stream
	box  *sandbox
	to   uplink.Destination
	life context.Context
	end  context.CancelFunc
	// unread is what was read to tell the protocol.
	unread []byte
	// refusal, if set, is the answer to every request.
	refusal *refusal
	// approvalID is set for a tunnel that an approval lets out.
	approvalID string
	// unasked is recorded at the close, unless a request has been.
	unasked atomic.Pointer[verdict]
	// metered is set once all that is read from it counts as uploaded.
	metered  atomic.Bool
	deadline readDeadline
	closing  sync.Once
}

// admit returns nil, and resets the stream, if a limit has been reached.
func (b *sandbox) admit(to uplink.Destination, stream uplink.Stream) *connection {
	c := &connection{Stream: stream, box: b, to: to, deadline: readDeadline{socket: stream}}
	c.life, c.end = context.WithCancel(b.service.life)
	b.mu.Lock()
	b.connections[c] = struct{}{}
	own := len(b.connections)
	b.mu.Unlock()
	shared, most := b.tenant.connections.Add(1), b.service.tenantConnections
	switch {
	case own > maxConnections:
		c.cut(c.attempt(""), fmt.Sprintf("the sandbox has %d connections open, which is the limit", maxConnections))
	case shared > most:
		c.cut(c.attempt(""), fmt.Sprintf("the tenant has %d connections open on this host, which is the limit", most))
	default:
		return c
	}
	return nil
}

func (c *connection) attempt(protocol string) attempts.Attempt {
	return attempts.Attempt{Host: c.to.Host, Port: c.to.Port, Protocol: protocol}
}

func (c *connection) isLiteral() bool {
	_, err := netip.ParseAddr(c.to.Host)
	return err == nil
}

func (c *connection) Read(p []byte) (n int, err error) {
	if len(c.unread) == 0 {
		n, err = c.Stream.Read(p)
	} else {
		n = copy(p, c.unread)
		c.unread = c.unread[n:]
	}
	if n > 0 && c.box.service.hostLease.lapsed() { // After a pause of egress, this comes before the timer.
		c.cut(c.attempt(""), "cut off: "+lapsedReason)
		return 0, net.ErrClosed
	}
	if n > 0 && c.metered.Load() {
		if refusal := c.box.draw(0, int64(n)); refusal != nil {
			c.cut(c.attempt(""), "cut off: "+refusal.reason)
			return 0, net.ErrClosed
		}
	}
	return n, err
}

func (c *connection) Close() (err error) {
	c.closing.Do(func() {
		if v := c.unasked.Swap(nil); v != nil {
			c.box.record(v.attempt, v.refusal)
		}
		err = c.Stream.Close()
		c.deadline.close()
		c.end()
		c.box.tenant.connections.Add(-1)
		c.box.mu.Lock()
		defer c.box.mu.Unlock()
		delete(c.box.connections, c)
	})
	return err
}

// reset closes the connection so that the program cannot take that for the end of a reply.
func (c *connection) reset() {
	if tcp, ok := c.Stream.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = c.Close()
}

// cut returns once no more can be read from the sandbox.
func (c *connection) cut(attempt attempts.Attempt, reason string) {
	c.box.record(attempt, denied(reason, ""))
	c.reset()
}

func (c *connection) serve() {
	p, refusal := c.box.current()
	v := verdict{refusal: refusal, mode: engine.Inspect}
	if refusal == nil {
		v = c.judgeConnection(p)
	}
	if v.refusal == nil && v.stake.Stops() {
		v.refusal = c.passGate(p, v.stake)
	}
	if v.refusal == nil && v.mode != engine.Inspect {
		c.tunnel(v)
	} else {
		c.inspect(v)
	}
}

// httpStart matches the beginning of a request line, however little of it has come.
var httpStart = regexp.MustCompile(`^[A-Za-z][A-Za-z_-]{0,31}( |$)`)

// inspect hands a connection that speaks HTTP to the front, even a refused one: a reply can say why.
func (c *connection) inspect(v verdict) {
	patience := firstBytesPatience
	if v.refusal != nil {
		patience = refusedPatience
	}
	first := make([]byte, 512)
	_ = c.SetDeadline(time.Now().Add(patience))
	n, err := c.Stream.Read(first)
	c.unread = first[:n]
	_ = c.SetDeadline(time.Now().Add(firstBytesPatience))

	if c.isLiteral() || v.mode != engine.Inspect {
		c.refusal = v.refusal // Any other is judged anew with each request, which gives a better reason.
	}
	switch {
	case n > 0 && first[0] == tlsHandshakeRecord:
		c.terminateTLS(v)
	case httpStart.Match(c.unread):
		c.handOver(c, v, attempts.HTTP)
	case n == 0 && v.refusal == nil && !errors.Is(err, os.ErrDeadlineExceeded):
		_ = c.Close()
	default:
		c.refuseOtherProtocol(v, n > 0)
	}
}

func (c *connection) handOver(conn net.Conn, v verdict, protocol string) {
	if v.refusal != nil {
		c.unasked.Store(&verdict{attempt: c.attempt(protocol), refusal: v.refusal})
	}
	_ = c.SetDeadline(time.Time{})
	c.box.service.front.take(conn)
}

func (c *connection) refuseOtherProtocol(v verdict, spoke bool) {
	switch {
	case v.refusal == nil && spoke:
		c.box.record(c.attempt(attempts.TCP), denied("the policy allows only HTTP here, and this is another protocol", c.suggest(engine.TCP)))
	case v.refusal == nil: // A connection that was opened ahead of need, and never used.
	case v.refusal.fix != "":
		c.box.record(c.attempt(attempts.TCP), denied(v.refusal.reason, c.suggest(engine.TCP)))
	default:
		c.box.record(c.attempt(attempts.TCP), v.refusal)
	}
	c.reset()
}

// suggest returns the rule that would carry the connection uninspected, if one could.
func (c *connection) suggest(mode engine.Mode) string {
	p, refusal := c.box.current()
	if refusal != nil {
		return ""
	}
	return p.engine.Suggest(c.box.service.life, c.to.Host, c.to.Port, mode)
}

func (c *connection) terminateTLS(v verdict) {
	conn := tls.Server(c, &tls.Config{
		MinVersion: tls.VersionTLS12,
		NextProtos: []string{"h2", "http/1.1"},
		// A ticket's key would be this connection's alone, so none could be used.
		SessionTicketsDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			name := serverName(hello)
			if c.refusal == nil {
				c.refusal = c.checkServerName(name, false)
			}
			if !uplink.ValidName(name) {
				name = c.to.Host
			}
			return c.box.service.Authority.Certificate(c.box.tenant.name, name)
		},
	})
	err := conn.HandshakeContext(c.life)
	if err == nil {
		c.handOver(conn, v, attempts.HTTPS)
		return
	}
	if v.refusal != nil {
		c.box.record(c.attempt(attempts.HTTPS), v.refusal)
	} else if strings.Contains(err.Error(), "certificate") {
		c.box.record(c.attempt(attempts.Passthrough), denied("the program does not trust egress; have it read $SSL_CERT_FILE, or pass its TLS through",
			c.suggest(engine.Passthrough)))
	}
	_ = c.Close()
}

func serverName(hello *tls.ClientHelloInfo) string {
	return strings.TrimSuffix(strings.ToLower(hello.ServerName), ".")
}

func (c *connection) checkServerName(name string, required bool) *refusal {
	if name == c.to.Host || name == "" && !required {
		return nil
	}
	return denied(fmt.Sprintf("the TLS server name %.80q is not %s, which was dialed", name, c.to.Host), "")
}
