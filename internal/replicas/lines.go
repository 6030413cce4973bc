package replicas

import (
	"context"
	"net"
	"strings"
	"sync"
	"time"
)

// dialer notices within 15 seconds that the other end of a quiet connection is cut off.
var dialer = net.Dialer{
	Timeout:         5 * time.Second,
	KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 5},
}

// Lines are the connections to one process, which stay open if that is paused or cut off. The zero value is ready.
type Lines struct {
	mu   sync.Mutex
	cuts map[*line]func()
}

type line struct {
	net.Conn
	lines *Lines
}

// Dial connects to `unix:PATH` or `HOST:PORT`.
func (l *Lines) Dial(ctx context.Context, address string) (net.Conn, error) {
	network := "tcp"
	if path, isUnix := strings.CutPrefix(address, "unix:"); isUnix {
		network, address = "unix", path
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	this := &line{lines: l}
	l.set(this, cancel)
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		l.set(this, nil)
		return nil, err
	}
	this.Conn = conn
	l.set(this, func() {
		if tcp, ok := conn.(*net.TCPConn); ok {
			_ = tcp.SetLinger(0) // What is unsent must not arrive when a partition heals.
		}
		_ = conn.Close()
	})
	return this, nil
}

func (l *Lines) set(this *line, cut func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cuts == nil {
		l.cuts = map[*line]func(){}
	}
	if l.cuts[this] = cut; cut == nil {
		delete(l.cuts, this)
	}
}

func (l *Lines) open() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.cuts) > 0
}

// Cut ends the connections that are open or being made. Later ones are not affected.
func (l *Lines) Cut() {
	l.mu.Lock()
	cuts := l.cuts
	l.cuts = nil
	l.mu.Unlock()
	for _, cut := range cuts {
		cut()
	}
}

func (c *line) Close() error {
	c.lines.set(c, nil)
	return c.Conn.Close()
}
