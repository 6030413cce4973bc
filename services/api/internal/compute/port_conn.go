package compute

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/portlink"
)

// A PortConn is a connection to a server in a sandbox. All that it reads has passed the screen.
type PortConn struct {
	*portlink.Link
	close func()
}

func newPortConn(carrier io.ReadWriteCloser, screen *Screen, release func()) *PortConn {
	life, end := context.WithCancel(context.Background())
	return &PortConn{
		// The buffer lets one look at the labels cover many frames.
		Link: portlink.New(bufio.NewReaderSize(screenedReader{life, carrier, screen}, 32<<10), carrier),
		close: sync.OnceFunc(func() {
			end()
			_ = carrier.Close()
			release()
		}),
	}
}

// Close resets the server's end, unless CloseWrite came first.
func (c *PortConn) Close() error {
	c.close()
	return nil
}

type screenedReader struct {
	life   context.Context
	from   io.Reader
	screen *Screen
}

func (s screenedReader) Read(p []byte) (int, error) {
	n, err := s.from.Read(p)
	if withheld := s.screen.Pass(s.life); withheld != nil {
		return 0, withheld
	}
	return n, err
}

// A PortClient is the far end of a forwarded connection.
type PortClient interface {
	// Accepted comes before any data, and Ended after all that the server sends.
	Accepted() error
	Send(data []byte) error
	Ended() error
	// Receive returns io.EOF when the client has ended its direction. It may still be blocked when the forward returns.
	Receive() ([]byte, error)
}

// Forward carries one connection until both sides have ended it. Any other end is an error.
func (p *Port) Forward(ctx context.Context, client PortClient) error {
	conn, err := p.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	open, end := context.WithCancelCause(ctx)
	defer end(nil)
	context.AfterFunc(open, conn.close)
	go func() {
		for pace.Pause(open, PortWatchEvery) == nil {
			if refusal := p.Refusal(open); refusal != nil {
				end(refusal)
			}
		}
	}()
	if err := client.Accepted(); err != nil {
		return err
	}

	var directions atomic.Int32
	finish := func() {
		if directions.Add(1) == 2 {
			end(errForwarded)
		}
	}
	go func() {
		for {
			data, err := client.Receive()
			if errors.Is(err, io.EOF) {
				if conn.CloseWrite() == nil {
					finish()
				}
				return
			} else if err != nil {
				end(err)
				return
			}
			if _, err := conn.Write(data); err != nil {
				return // The other direction finds the cut, after what the server had sent.
			}
		}
	}()
	if err = portlink.Pour(conn, client.Send); err == nil {
		err = client.Ended()
	}
	if err == nil {
		finish()
		conn.AwaitHangUp()
	}
	if open.Err() != nil {
		err = context.Cause(open)
	}
	if errors.Is(err, errForwarded) {
		return nil
	}
	return p.Explain(ctx, err, "the connection to port %d was cut: inside the sandbox, by a pause or a snapshot, or on the way to it")
}

var errForwarded = errors.New("both directions have ended")

// Explain says why a connection broke. Unless there is a better reason it uses format, which takes the port's number.
func (p *Port) Explain(ctx context.Context, err error, format string) error {
	if known, ok := errors.AsType[*connect.Error](err); ok {
		return known
	}
	if refusal := p.Refusal(ctx); refusal != nil {
		return refusal
	}
	return fault.Unavailable(format, p.Number)
}
