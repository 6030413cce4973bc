package events

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"connectrpc.com/connect"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
)

// watchBuffer is how many events a watch reads ahead of its client.
const watchBuffer = 256

// Watch sends `ready`, then the events of the caller's tenant that req asks for, until ctx ends or send fails.
func (l *Log) Watch(ctx context.Context, p *auth.Principal, req *v1.WatchEventsRequest, send func(*v1.Event) error) error {
	tenant := p.Tenant.Name
	stream, err := l.js.Stream(ctx, bus.EventStream)
	if err != nil {
		return unreachable(err)
	}
	kept := stream.CachedInfo().State
	after, err := startAfter(req.After, kept.FirstSeq, kept.LastSeq)
	if err != nil {
		return err
	}
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		FilterSubjects:    []string{bus.TenantEvents(tenant)},
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       after + 1,
		InactiveThreshold: 30 * time.Second,
	})
	if err != nil {
		return unreachable(err)
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(watchBuffer))
	if err != nil {
		return unreachable(err)
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()

	err = send(&v1.Event{Type: "ready", Tenant: tenant, Time: timestamppb.Now(), Cursor: strconv.FormatUint(after, 10)})
	for err == nil {
		var event *v1.Event
		if event, err = next(messages); err == nil && wanted(req, event) {
			err = send(shown(p, event))
		}
	}
	return err
}

func next(messages jetstream.MessagesContext) (*v1.Event, error) {
	message, err := messages.Next()
	if err != nil {
		return nil, unreachable(err)
	}
	metadata, err := message.Metadata()
	if err != nil {
		return nil, err
	}
	event := new(v1.Event)
	if err := proto.Unmarshal(message.Data(), event); err != nil {
		return nil, fmt.Errorf("decode event %d: %w", metadata.Sequence.Stream, err)
	}
	event.Cursor = strconv.FormatUint(metadata.Sequence.Stream, 10)
	return event, nil
}

func wanted(req *v1.WatchEventsRequest, event *v1.Event) bool {
	return (req.TaskId == "" || req.TaskId == event.TaskId) && (req.SandboxId == "" || req.SandboxId == event.SandboxId)
}

// shown keeps an approval's summary from a key that may not see the approval.
// It is the one detail that a sandbox chooses, and the events of a labelled task have none.
func shown(p *auth.Principal, event *v1.Event) *v1.Event {
	if !p.Reviews() && p.KeyID != event.KeyId {
		delete(event.Details, "summary")
	}
	return event
}

// startAfter turns a cursor into the sequence number to go on after, in a stream that holds first to last.
func startAfter(cursor string, first, last uint64) (uint64, error) {
	if cursor == "" {
		return last, nil
	}
	after, err := strconv.ParseUint(cursor, 10, 64)
	switch {
	case err != nil:
		return 0, fault.Invalid("after", "this is not a cursor")
	case after == 0:
		return max(first, 1) - 1, nil
	case after > last:
		return 0, fault.New(connect.CodeOutOfRange, "after: no event has had cursor %d; use 0 for the earliest event kept", after)
	case after+1 < first:
		return 0, fault.New(connect.CodeOutOfRange, "after: the events that followed cursor %d are no longer kept; use 0 for the earliest that is", after)
	}
	return after, nil
}

func unreachable(err error) error {
	return fault.Unavailable("the event stream cannot be read (%v); try again from the last cursor", err)
}
