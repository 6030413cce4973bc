package guestconn

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// Excuse keeps the channel open, until end is called, though the guest reads nothing from it. That is for a guest which the host freezes.
func (c *Conn) Excuse() (end func()) {
	c.writer.excused.Store(true)
	c.writer.owed.Store(true)
	return func() { c.writer.excused.Store(false) }
}

// excusable outlasts the channel's limit on a write.
type excusable struct {
	net.Conn
	// owed stays set until the first timeout after the excuse, which may come before the guest has had time to read.
	excused, owed atomic.Bool
}

func (e *excusable) Write(p []byte) (written int, err error) {
	for {
		n, err := e.Conn.Write(p[written:])
		if written += n; !errors.Is(err, os.ErrDeadlineExceeded) || !e.owed.Swap(e.excused.Load()) {
			return written, err
		}
		if err := e.SetWriteDeadline(time.Now().Add(time.Minute)); err != nil {
			return written, err
		}
	}
}
