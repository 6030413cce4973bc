package glovebox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// closeGrace is how long a closed connection may take to deliver what was written.
const closeGrace = 5 * time.Second

// Ports lists, in order, the TCP ports on which the sandbox listens.
func (s *Sandbox) Ports(ctx context.Context) ([]int, error) {
	reply, err := repeat(ctx, s.client, s.client.Ports.ListPorts, &gloveboxv1.ListPortsRequest{SandboxId: s.ID})
	var ports []int
	for _, port := range reply.GetItems() {
		ports = append(ports, int(port))
	}
	return ports, err
}

// Dial connects to a TCP port on the sandbox's loopback. ctx bounds only the dial, which is not repeated.
//
// The connection also has CloseWrite, as a *net.TCPConn does. Its Read returns
// io.EOF only if the server ended its direction, and otherwise why it was cut.
func (s *Sandbox) Dial(ctx context.Context, port int) (net.Conn, error) {
	if err := checkPort(port); err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, end)
	stream, err := s.client.Ports.ForwardPort(life)
	if err != nil {
		detach()
		end()
		return nil, err
	}
	// If this fails, the reply says why.
	_ = stream.Send(&gloveboxv1.ForwardPortRequest{Target: &gloveboxv1.PortTarget{SandboxId: s.ID, Port: uint32(port)}})
	_, err = stream.Receive()
	c := &portConn{stream: stream, remote: portAddress(net.JoinHostPort(s.ID, strconv.Itoa(port))), end: end, sent: make(chan struct{})}
	if !detach() {
		err = ctx.Err()
	}
	if err != nil {
		c.hangUp()
		return nil, err
	}
	var received, written net.Conn
	c.in, received = net.Pipe()
	c.out, written = net.Pipe()
	go c.send(written)
	go c.receive(received, written)
	return c, nil
}

func checkPort(port int) error {
	if port < 1 || port > 65535 {
		return connect.NewError(connect.CodeInvalidArgument, fmt.Errorf("port: %d is not between 1 and 65535", port))
	}
	return nil
}

// portConn has a pipe for each direction, which gives it deadlines.
type portConn struct {
	stream  *connect.BidiStreamForClientSimple[gloveboxv1.ForwardPortRequest, gloveboxv1.PortData]
	remote  portAddress
	in, out net.Conn
	end     context.CancelFunc
	// sent closes when nothing more goes to the stream.
	sent chan struct{}
	// failure is set, before the pipes close, if the call failed. ended says that the server's direction was whole by then.
	failure atomic.Pointer[error]
	ended   atomic.Bool
}

func (c *portConn) send(written net.Conn) {
	defer close(c.sent)
	for buffer := make([]byte, 32<<10); ; {
		n, err := written.Read(buffer)
		if err != nil {
			_ = c.stream.CloseRequest()
			return
		}
		if c.stream.Send(&gloveboxv1.ForwardPortRequest{Data: buffer[:n]}) != nil {
			return // The other direction learns why.
		}
	}
}

func (c *portConn) receive(received, written net.Conn) {
	defer c.hangUp()
	defer received.Close()
	defer written.Close()
	for {
		piece, err := c.stream.Receive()
		if errors.Is(err, io.EOF) && c.ended.Load() {
			return
		} else if errors.Is(err, io.EOF) {
			err = errCutShort()
		}
		if err == nil && len(piece.GetData()) > 0 {
			_, err = received.Write(piece.GetData())
		}
		if err != nil {
			c.failure.Store(&err)
			return
		}
		if piece.GetDone() {
			c.ended.Store(true)
			_ = received.Close()
		}
	}
}

func (c *portConn) hangUp() {
	c.end()
	_, _ = c.stream.CloseRequest(), c.stream.CloseResponse()
}

func (c *portConn) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	if errors.Is(err, io.ErrClosedPipe) {
		err = net.ErrClosed
	} else if errors.Is(err, io.EOF) && !c.ended.Load() {
		err = *c.failure.Load()
	}
	return n, err
}

func (c *portConn) Write(p []byte) (int, error) {
	n, err := c.out.Write(p)
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	} else if failure := c.failure.Load(); failure != nil {
		return n, *failure
	}
	return n, net.ErrClosed
}

// CloseWrite tells the server that nothing more comes.
func (c *portConn) CloseWrite() error { return c.out.Close() }

func (c *portConn) Close() error {
	_, _ = c.out.Close(), c.in.Close()
	time.AfterFunc(closeGrace, c.end)
	<-c.sent
	return nil
}

func (c *portConn) LocalAddr() net.Addr  { return portAddress("client") }
func (c *portConn) RemoteAddr() net.Addr { return c.remote }

// A pipe refuses a deadline once its direction has ended, which is no fault of the connection.

func (c *portConn) SetDeadline(t time.Time) error {
	_ = c.SetReadDeadline(t)
	return c.SetWriteDeadline(t)
}

func (c *portConn) SetReadDeadline(t time.Time) error {
	_ = c.in.SetReadDeadline(t)
	return nil
}

func (c *portConn) SetWriteDeadline(t time.Time) error {
	_ = c.out.SetWriteDeadline(t)
	return nil
}

type portAddress string

func (portAddress) Network() string  { return "glovebox" }
func (a portAddress) String() string { return string(a) }
