// Package lease keeps a host's leave to run sandboxes.
//
// The API promises not to declare the host lost for some time from each renewal.
// The lease lapses when two thirds of that have passed, which leaves the
// host the rest to stop its sandboxes. It is then either renewed after all, or the
// host hears that it was lost, and is fenced before it gets another.
package lease

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1/hostv1connect"
	"github.com/glovebox-dev/glovebox/internal/pace"
)

const (
	// renewals is how often a lease is renewed within its own length.
	renewals = 6
	// callTimeout leaves the time to pass over a replica that is silent.
	callTimeout = 5 * time.Second
	// lookEvery bounds each wait, since a timer stands still while the machine sleeps.
	lookEvery = time.Second
	// The pause after a failure doubles between these.
	firstRetry, longestRetry = 50 * time.Millisecond, time.Second
)

// ErrLapsed names no host, since tenants see it.
var ErrLapsed = errors.New("the host has lost touch with the API; try again shortly")

// Lease is safe for concurrent use. A nil Lease is that of a host which has no API to ask, and never lapses.
type Lease struct {
	api          hostv1connect.LeaseServiceClient
	hostID, path string
	// fences takes a channel to close once the host is fenced.
	fences chan chan<- struct{}

	mu   sync.Mutex
	ends time.Time
	// moved closes when ends changes.
	moved chan struct{}
}

// Open goes on with the lease that an earlier host agent left in the file at path. Without one it has lapsed.
func Open(api hostv1connect.LeaseServiceClient, hostID, path string) *Lease {
	if api == nil {
		return nil
	}
	l := &Lease{api: api, hostID: hostID, path: path, fences: make(chan chan<- struct{}), ends: time.Now(), moved: make(chan struct{})}
	var kept time.Time
	if text, err := os.ReadFile(path); err == nil && kept.UnmarshalText(text) == nil {
		l.ends = time.Now().Add(time.Until(kept))
	}
	return l
}

// Ends is when the lease lapses, or did. It is zero for a nil Lease.
func (l *Lease) Ends() time.Time {
	if l == nil {
		return time.Time{}
	}
	ends, _ := l.look()
	return ends
}

// Lapsed goes by the clock, and so is right from the first instant after a pause of this process.
func (l *Lease) Lapsed() bool { return l != nil && pace.Passed(l.Ends()) }

// Moved closes when [Lease.Ends] next changes.
func (l *Lease) Moved() <-chan struct{} {
	if l == nil {
		return nil
	}
	_, moved := l.look()
	return moved
}

func (l *Lease) look() (ends time.Time, moved <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ends, l.moved
}

func (l *Lease) move(ends time.Time) {
	l.mu.Lock()
	close(l.moved)
	l.ends, l.moved = ends, make(chan struct{})
	l.mu.Unlock()
	text, _ := ends.MarshalText()
	_ = os.WriteFile(l.path, text, 0o600) // Without it, the next host agent only asks before it lets anything run.
}

// Keep renews the lease until ctx ends, and calls regained when one that had lapsed holds again.
func (l *Lease) Keep(ctx context.Context, regained func()) {
	if l == nil {
		return
	}
	var fenced *timestamppb.Timestamp
	for next, retry := time.Now(), time.Duration(0); sleepUntil(ctx, next) == nil; {
		asked := time.Now()
		call, cancel := context.WithTimeout(ctx, callTimeout)
		reply, err := l.api.RenewLease(call, &hostv1.RenewLeaseRequest{HostId: l.hostID, Fenced: fenced})
		cancel()
		switch length := reply.GetLease().AsDuration(); {
		case length > 0:
			lapsed := l.Lapsed()
			if l.move(asked.Add(length * 2 / 3)); lapsed {
				regained()
			}
			next, retry = asked.Add(length/renewals), 0
		case reply.GetLostAt() != nil:
			slog.Warn("this host was declared lost, and destroys its sandboxes", "since", reply.GetLostAt().AsTime())
			if !l.Lapsed() {
				l.move(time.Now())
			}
			l.awaitFence(ctx)
			fenced = reply.GetLostAt()
		default:
			if retry == 0 && ctx.Err() == nil {
				slog.Warn("cannot renew this host's lease", "error", err)
			}
			retry = min(max(2*retry, firstRetry), longestRetry)
			next = time.Now().Add(retry)
		}
	}
}

func sleepUntil(ctx context.Context, at time.Time) error {
	for ctx.Err() == nil && !pace.Passed(at) {
		_ = pace.Pause(ctx, min(time.Until(at), lookEvery))
	}
	return ctx.Err()
}

func (l *Lease) awaitFence(ctx context.Context) {
	done := make(chan struct{})
	select {
	case l.fences <- done:
		<-done
	case <-ctx.Done():
	}
}

// Await returns nil once the lease holds.
func (l *Lease) Await(ctx context.Context) error { return l.await(ctx, nil, nil) }

// Settle is [Lease.Await] for the one caller that has the sandboxes. fence must destroy them all, and no lease is given until it returns.
func (l *Lease) Settle(ctx context.Context, fence func()) error {
	if l == nil {
		return nil
	}
	return l.await(ctx, l.fences, fence)
}

func (l *Lease) await(ctx context.Context, fences <-chan chan<- struct{}, fence func()) error {
	for l != nil {
		ends, moved := l.look()
		if !pace.Passed(ends) {
			break
		}
		select {
		case <-moved:
		case done := <-fences:
			fence()
			close(done)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Enforce calls freeze at each lapse and then acts as [Lease.Settle], until ctx ends.
func (l *Lease) Enforce(ctx context.Context, freeze, fence func()) {
	for l != nil && ctx.Err() == nil {
		ends, moved := l.look()
		if pace.Passed(ends) {
			slog.Warn("this host's lease has lapsed, so its sandboxes stand still")
			if freeze(); l.Settle(ctx, fence) == nil {
				slog.Info("this host has its lease again")
			}
			continue
		}
		select {
		case <-moved:
		case <-time.After(min(time.Until(ends), lookEvery)):
		case <-ctx.Done():
		}
	}
}
