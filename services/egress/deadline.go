package egress

import (
	"errors"
	"sync"
	"time"
)

// readDeadline tells a socket of its deadline only once that has passed. net/http moves it twice
// for each request, and each move of a timer may wake a thread. This one's timer mostly stands still.
type readDeadline struct {
	socket interface{ SetReadDeadline(time.Time) error }

	mu    sync.Mutex
	timer *time.Timer
	// wanted is the deadline, and due is when the timer fires. Each is zero if there is none.
	wanted, due time.Time
}

func (d *readDeadline) set(deadline time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.wanted = deadline
	return d.apply()
}

// apply needs the lock.
func (d *readDeadline) apply() error {
	left := time.Until(d.wanted)
	if d.wanted.IsZero() || left <= 0 {
		return d.socket.SetReadDeadline(d.wanted)
	}
	// A closed socket fails here, and so is not kept by a timer.
	if err := d.socket.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	if d.due.IsZero() || d.wanted.Before(d.due) {
		d.stop()
		d.due, d.timer = d.wanted, time.AfterFunc(left, d.fire)
	}
	return nil
}

func (d *readDeadline) fire() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.due = time.Time{}
	_ = d.apply()
}

// stop needs the lock.
func (d *readDeadline) stop() {
	if d.timer != nil {
		d.timer.Stop()
	}
}

func (d *readDeadline) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stop()
}

func (c *connection) SetReadDeadline(deadline time.Time) error { return c.deadline.set(deadline) }

func (c *connection) SetDeadline(deadline time.Time) error {
	return errors.Join(c.SetReadDeadline(deadline), c.SetWriteDeadline(deadline))
}
