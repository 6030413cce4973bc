package events

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/bus"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// gatherFor lets a busy API pay for one transaction per batch, not per event.
	gatherFor = 50 * time.Millisecond
	// restFor follows a batch, and so delays only a stream of events.
	restFor = 150 * time.Millisecond
	// lookEvery finds what a replica wrote just before it died.
	lookEvery    = 2 * time.Second
	batchSize    = 1000
	relayTimeout = 5 * time.Second
)

// Nudge tells the relay that events were committed. It never blocks.
func (l *Log) Nudge() {
	select {
	case l.written <- struct{}{}:
	default:
	}
}

// Relay publishes the outbox until ctx ends.
func (l *Log) Relay(ctx context.Context) {
	for failing := false; ; {
		err := l.Flush(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn("events stay in the outbox until they can be published", "error", err)
		}
		failing = err != nil
		if errors.Is(err, jetstream.ErrNoStreamResponse) {
			_ = l.ensureStream(ctx) // NATS may have come back without its data.
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(restFor):
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookEvery):
		case <-l.written:
			time.Sleep(gatherFor)
		}
	}
}

// Flush publishes all that the outbox holds.
func (l *Log) Flush(ctx context.Context) error {
	if !l.js.Conn().IsConnected() {
		return errors.New("NATS is not connected")
	}
	for {
		if sent, err := l.relayBatch(ctx); err != nil || sent < batchSize {
			return err
		}
	}
}

func (l *Log) relayBatch(ctx context.Context) (sent int, err error) {
	ctx, cancel := context.WithTimeout(ctx, relayTimeout)
	defer cancel()
	err = l.store.Tx(ctx, func(q *db.Queries) error {
		if err := q.LockOutbox(ctx); err != nil {
			return err
		}
		rows, err := q.OldestEvents(ctx, batchSize)
		if err != nil || len(rows) == 0 {
			return err
		}
		if err := l.publish(ctx, rows); err != nil {
			return err
		}
		positions := make([]int64, len(rows))
		for i, row := range rows {
			positions[i] = row.Position
		}
		sent = len(rows)
		return q.DeleteEvents(ctx, positions)
	})
	return sent, err
}

func (l *Log) publish(ctx context.Context, rows []db.Outbox) error {
	acks := make([]jetstream.PubAckFuture, len(rows))
	for i, row := range rows {
		var event v1.Event
		err := proto.Unmarshal(row.Event, &event)
		if err != nil {
			return fmt.Errorf("decode outbox row %d: %w", row.Position, err)
		}
		if acks[i], err = l.js.PublishAsync(bus.TenantEvents(event.Tenant), row.Event, jetstream.WithMsgID(event.Id)); err != nil {
			return err
		}
	}
	for _, ack := range acks {
		select {
		case <-ack.Ok():
		case err := <-ack.Err():
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
