package upstream

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
)

// ErrSpent means that a [Budget] has no room for another connection.
var ErrSpent = errors.New("too many upstream connections")

// DialFunc opens a connection.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// Budget bounds the connections that are open or being opened. A limit on a
// sandbox's own does not: each carries many requests, and a dial can outlive its request.
type Budget struct {
	Most int64
	open atomic.Int64
}

// Limit returns a dial whose connections count against the budget until they are closed.
func (b *Budget) Limit(dial DialFunc) DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		release := sync.OnceFunc(func() { b.open.Add(-1) })
		if b.open.Add(1) > b.Most {
			release()
			return nil, ErrSpent
		}
		conn, err := dial(ctx, network, address)
		if err != nil {
			release()
			return nil, err
		}
		return &counted{conn, release}, nil
	}
}

type counted struct {
	net.Conn
	release func()
}

func (c *counted) Close() error {
	defer c.release()
	return c.Conn.Close()
}

// uncounted returns the connection as it was dialed.
func uncounted(conn net.Conn) net.Conn {
	if c, ok := conn.(*counted); ok {
		return c.Conn
	}
	return conn
}
