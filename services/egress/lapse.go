package egress

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
)

const lapsedReason = "the sandbox's host has lost touch with the API"

// hostLease is the host agent's word on how long its sandboxes may go on. Egress
// keeps to it by its own clock, since that agent may be paused or dead. The zero value never lapses.
type hostLease struct {
	ends  atomic.Pointer[time.Time]
	mu    sync.Mutex
	timer *time.Timer
}

func (l *hostLease) lapsed() bool {
	ends := l.ends.Load()
	return ends != nil && pace.Passed(*ends)
}

// move has cut called at the new end, unless that is moved first.
func (l *hostLease) move(ends time.Time, cut func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	left := time.Until(ends)
	l.ends.Store(new(time.Now().Add(left)))
	if l.timer != nil {
		l.timer.Stop()
	}
	l.timer = time.AfterFunc(left, cut)
}

// cutOff ends all that a sandbox has open or waiting, for a lapse of the host's lease.
func (b *sandbox) cutOff() {
	for _, f := range b.replace(nil) {
		f.conn.cut(f.conn.attempt(""), "cut off: "+lapsedReason)
	}
	b.shutDown()
}
