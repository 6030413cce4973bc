// Package events carries lifecycle events from the API's outbox to whoever watches.
package events

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/outbox"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// The settings of a stream that the API makes. An existing stream keeps its own.
const (
	keepFor  = 7 * 24 * time.Hour
	keepMost = 5_000_000
	// clusterReplicas outlasts the loss of one server.
	clusterReplicas = 3
)

// Log is the outbox and the stream behind it.
type Log struct {
	relay outbox.Relay
	js    jetstream.JetStream
}

// Nudge tells the relay that events were committed. It never blocks.
func (l *Log) Nudge() { l.relay.Nudge() }

// Relay publishes the outbox until ctx ends.
func (l *Log) Relay(ctx context.Context) { l.relay.Run(ctx) }

// Flush publishes all that the outbox holds.
func (l *Log) Flush(ctx context.Context) error { return l.relay.Flush(ctx) }

// Erase publishes all that the outbox holds, and then takes a tenant's events out of the stream.
func (l *Log) Erase(ctx context.Context, tenant string) error {
	if err := l.Flush(ctx); err != nil {
		return err
	}
	stream, err := l.js.Stream(ctx, bus.EventStream)
	if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSubject(bus.TenantEvents(tenant)))
}

// Open makes the stream if it is missing.
func Open(ctx context.Context, st *store.Store, nc *nats.Conn) (*Log, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	relay, err := outbox.NewRelay(st.Pool(), nc, bus.SourceAPI)
	if err != nil {
		return nil, err
	}
	log := &Log{relay: relay, js: js}
	log.relay.MakeStream = log.ensureStream
	if err := pace.Await(ctx, "JetStream", log.forming, func() error { return log.ensureStream(ctx) }); err != nil {
		return nil, fmt.Errorf("prepare the JetStream stream %s: %w", bus.EventStream, err)
	}
	return log, nil
}

func (l *Log) ensureStream(ctx context.Context) error {
	_, err := l.js.Stream(ctx, bus.EventStream)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	config := jetstream.StreamConfig{Name: bus.EventStream, Subjects: []string{bus.Events}, MaxAge: keepFor, MaxMsgs: keepMost}
	if l.js.Conn().ConnectedClusterName() != "" {
		config.Replicas = clusterReplicas
	}
	_, err = l.js.CreateStream(ctx, config)
	return err
}

// forming reports whether a failure may be that of a cluster which has yet to find its members or its leader.
func (l *Log) forming(err error) bool {
	nc := l.js.Conn()
	return !nc.IsConnected() || nc.ConnectedClusterName() != "" || errors.Is(err, context.DeadlineExceeded)
}
