package egresslink

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/lease"
	"github.com/glovebox-dev/glovebox/services/hostagent/spool"
)

const (
	pullInterval = time.Second
	// endGap lets egress notice that a sandbox has gone, and gathers the ends of a busy host.
	endGap = 100 * time.Millisecond
)

// Spool is where a [Collector] puts events.
type Spool interface {
	Append(events ...[]byte) error
	// Err says why egress must let nothing new out.
	Err() error
}

// Collector moves the events of egress into the spool. It acknowledges only what is there.
type Collector struct {
	// Lease is nil on a host without one. Each pull tells egress when it ends.
	Lease *lease.Lease

	link     *Link
	spool    Spool
	ended    chan struct{}
	readings atomic.Pointer[[][]byte]

	// last is the latest reply whose events were spooled.
	last *egressv1.PullEventsResponse
}

// NewCollector returns one that does nothing if link is nil.
func NewCollector(link *Link, spool Spool) *Collector {
	return &Collector{link: link, spool: spool, ended: make(chan struct{}, 1)}
}

// SandboxEnded asks for an early pull. It does not block.
func (c *Collector) SandboxEnded() {
	select {
	case c.ended <- struct{}{}:
	default:
	}
}

// Readings returns the live readings of egress_bytes, if there has been a pull since the last call.
func (c *Collector) Readings() [][]byte {
	if readings := c.readings.Swap(nil); readings != nil {
		return *readings
	}
	return nil
}

// Run pulls until ctx ends. loggingDue says when readings are to be logged again.
func (c *Collector) Run(ctx context.Context, loggingDue func(last, now time.Time) bool) {
	if c.link == nil {
		return
	}
	ticker := time.NewTicker(pullInterval)
	defer ticker.Stop()
	for logged, ended, failing := time.Now(), false, false; ; {
		now, renewed := time.Now(), c.Lease.Moved()
		// While the spool has no room events stay with egress, where repeats go on being summed. An ended sandbox's do not wait.
		// A full disk is no such case, since the spool has its overflow.
		refusal := c.spool.Err()
		request := &egressv1.PullEventsRequest{LogReadings: loggingDue(logged, now), Hold: refusal != nil && !errors.Is(refusal, spool.ErrDiskFull) && !ended}
		err := c.pull(ctx, request)
		if err == nil && request.LogReadings && !request.Hold {
			logged = now
		} else if err != nil && !failing && ctx.Err() == nil {
			slog.Warn("cannot collect the events of egress", "error", err)
		}
		ended, failing = false, err != nil
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-renewed:
		case <-c.ended:
			ended = true
			time.Sleep(endGap)
		}
	}
}

// Finish takes all that egress has, once the host's sandboxes are dead and [Collector.Run] has returned.
func (c *Collector) Finish() {
	if c.link == nil {
		return
	}
	if err := c.pull(context.Background(), &egressv1.PullEventsRequest{Stopping: true}); err != nil {
		slog.Warn("cannot collect the last events of egress", "error", err)
	}
}

// pull goes on until all that it has spooled is acknowledged.
func (c *Collector) pull(ctx context.Context, request *egressv1.PullEventsRequest) error {
	for {
		request.Acknowledged, request.Refusal = c.last.GetCursor(), ""
		if err := c.spool.Err(); err != nil {
			request.Refusal = err.Error()
		}
		if ends := c.Lease.Ends(); !ends.IsZero() {
			request.LeaseEnds = timestamppb.New(ends)
		}
		call, cancel := context.WithTimeout(ctx, patience)
		reply, err := c.link.client.PullEvents(call, request)
		cancel()
		if err != nil {
			return err
		}
		if reply.Cursor.GetProcess() != c.last.GetCursor().GetProcess() {
			// These are the last of an egress that has died. The spool keeps them either way.
			_ = c.spool.Append(c.last.GetReadings()...)
			c.last = nil
		}
		if err := c.spool.Append(reply.Events...); err != nil {
			return err
		}
		c.last = reply
		c.readings.Store(&reply.Readings)
		if len(reply.Events) == 0 {
			return nil
		}
		request.Hold = !reply.More
	}
}
