package database

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// suspectAfter is how long a statement may wait before its server is probed. The gap to each later probe
	// doubles up to longestGap, since a listener waits for ever, and a server with TLS logs each probe.
	suspectAfter, longestGap = 3 * time.Second, time.Minute

	dialTimeout = 5 * time.Second
)

var errSilent = errors.New("the database's server is paused or cut off")

// sslRequest is the one message that a server answers without a login.
var sslRequest = []byte{0, 0, 0, 8, 4, 210, 22, 47}

var dialer = net.Dialer{
	Timeout:         dialTimeout,
	KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 5},
}

// servers fails the statements of a server that has fallen silent. A deadline could not tell those from slow ones.
type servers struct{ byAddress sync.Map }

type server struct {
	network, address string
	// heard counts the reads that brought something.
	heard atomic.Uint64
	// silent is set from a probe that timed out until one that does not. Meanwhile every statement fails at once.
	silent  atomic.Bool
	probing sync.Mutex
}

func (all *servers) dial(ctx context.Context, network, address string) (net.Conn, error) {
	known, _ := all.byAddress.LoadOrStore(address, &server{network: network, address: address})
	s := known.(*server)
	if err := s.check(); err != nil {
		return nil, err
	}
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		if os.IsTimeout(err) {
			go s.probe()
		}
		return nil, err
	}
	c := &watchedConn{Conn: conn, server: s}
	c.timer = time.AfterFunc(time.Hour, c.suspect)
	c.timer.Stop()
	return c, nil
}

func (s *server) check() error {
	if !s.silent.Load() {
		return nil
	}
	go s.probe()
	return errSilent
}

// probe does nothing while another is under way.
func (s *server) probe() {
	if !s.probing.TryLock() {
		return
	}
	defer s.probing.Unlock()
	heard, deadline := s.heard.Load(), time.Now().Add(dialTimeout)
	conn, err := dialer.Dial(s.network, s.address)
	if err == nil {
		defer conn.Close()
		_ = conn.SetDeadline(deadline)
		if _, err = conn.Write(sslRequest); err == nil {
			_, err = conn.Read(make([]byte, 1))
		}
	}
	// Past twice the deadline it was this process that stood still.
	s.silent.Store(os.IsTimeout(err) && s.heard.Load() == heard && time.Since(deadline) < dialTimeout)
}

type watchedConn struct {
	net.Conn
	server *server
	timer  *time.Timer
	// waits is odd while a read waits, and grows with each.
	waits atomic.Uint64
}

func (c *watchedConn) Read(p []byte) (int, error) {
	c.waits.Add(1)
	c.timer.Reset(suspectAfter)
	n, err := c.Conn.Read(p)
	c.timer.Stop()
	c.waits.Add(1)
	if n > 0 {
		c.server.heard.Add(1)
	} else if err != nil && c.server.silent.Load() {
		err = errSilent
	}
	return n, err
}

func (c *watchedConn) Write(p []byte) (int, error) {
	if err := c.server.check(); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

func (c *watchedConn) suspect() {
	const lookEvery = 500 * time.Millisecond
	next, gap := time.Now(), suspectAfter
	for wait := c.waits.Load(); wait%2 == 1 && c.waits.Load() == wait; {
		if c.server.silent.Load() {
			_ = c.Close()
			return
		}
		if now := time.Now(); !now.Before(next) {
			next, gap = now.Add(gap), min(2*gap, longestGap)
			go c.server.probe()
		}
		time.Sleep(lookEvery)
	}
}
