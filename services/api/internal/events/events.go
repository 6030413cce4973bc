// Package events carries lifecycle events from the transaction that causes
// them to whoever watches.
//
// A statement writes an encoded event to the outbox table. The relay publishes
// the outbox to JetStream in order, and deletes a row only after JetStream has
// acknowledged it. So delivery is at least once, and JetStream drops the
// repeats that it can recognize by id.
package events

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// Retention of a stream that the API makes. An existing stream keeps its own settings.
const (
	keepFor  = 7 * 24 * time.Hour
	keepMost = 5_000_000
)

// Encode gives an event its id and time, and returns it as the outbox holds it.
func Encode(event *v1.Event) []byte {
	event.Id, event.Time = ids.Event.New(), timestamppb.Now()
	// Marshal fails only on text that is not UTF-8, and an event's text came from a parsed message or a text column.
	encoded, _ := proto.Marshal(event)
	return encoded
}

// Log is the outbox and the stream behind it.
type Log struct {
	store   *store.Store
	js      jetstream.JetStream
	written chan struct{}
}

// Open makes the stream if it is missing.
func Open(ctx context.Context, st *store.Store, nc *nats.Conn) (*Log, error) {
	js, err := jetstream.New(nc, jetstream.WithPublishAsyncTimeout(relayTimeout))
	if err != nil {
		return nil, err
	}
	log := &Log{store: st, js: js, written: make(chan struct{}, 1)}
	if err := log.ensureStream(ctx); err != nil {
		return nil, fmt.Errorf("prepare the JetStream stream %s: %w", bus.EventStream, err)
	}
	return log, nil
}

func (l *Log) ensureStream(ctx context.Context) error {
	_, err := l.js.Stream(ctx, bus.EventStream)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	_, err = l.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: bus.EventStream, Subjects: []string{bus.Events}, MaxAge: keepFor, MaxMsgs: keepMost,
	})
	return err
}
