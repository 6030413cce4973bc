package glovebox

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// rememberedEvents is how many recent ids are kept to drop repeats.
const rememberedEvents = 4096

// EventFilter narrows [Client.WatchEvents].
type EventFilter struct {
	// After is the cursor to start after. `0` is the earliest event kept. Default: now.
	After             string
	TaskID, SandboxID string
}

// WatchEvents yields one event of type `ready`, then events as they are
// recorded, without recent repeats. A dropped connection resumes at its cursor.
// Unless the caller leaves the loop, the last thing yielded is an error.
func (c *Client) WatchEvents(ctx context.Context, filter EventFilter) iter.Seq2[*Event, error] {
	return func(yield func(*Event, error) bool) {
		w := eventWatch{client: c, filter: filter, pace: backoff{client: c}, seen: map[string]bool{}}
		for {
			err := w.connect(ctx, yield)
			if err == nil {
				return
			}
			if w.ready && w.filter.After == "" {
				err = fmt.Errorf("no cursor to resume from: %w", err)
			} else {
				err = w.pace.wait(ctx, err)
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

type eventWatch struct {
	client *Client
	filter EventFilter
	pace   backoff
	ready  bool
	seen   map[string]bool
	recent []string
}

// connect yields the events of one connection. It returns nil when the caller has had enough.
func (w *eventWatch) connect(ctx context.Context, yield func(*Event, error) bool) error {
	stream, err := w.client.Events.WatchEvents(ctx, &gloveboxv1.WatchEventsRequest{
		After: w.filter.After, TaskId: w.filter.TaskID, SandboxId: w.filter.SandboxID,
	})
	if err != nil {
		return err
	}
	defer stream.Close()
	connected, before := time.Now(), w.filter.After
	defer func() {
		if w.filter.After != before || time.Since(connected) > healthyAfter {
			w.pace.reset()
		}
	}()
	for stream.Receive() {
		event := stream.Msg()
		// A `ready` that follows a given cursor precedes the backlog, so it must not move the cursor.
		if event.GetCursor() != "" && (event.GetType() != "ready" || w.filter.After == "") {
			w.filter.After = event.GetCursor()
		}
		if w.isNew(event) && !yield(event, nil) {
			return nil
		}
	}
	return whyEnded(stream)
}

func (w *eventWatch) isNew(event *Event) bool {
	if event.GetType() == "ready" {
		first := !w.ready
		w.ready, w.pace.throttled = true, true
		return first
	}
	if w.seen[event.GetId()] {
		return false
	}
	if len(w.recent) == rememberedEvents {
		delete(w.seen, w.recent[0])
		w.recent = w.recent[1:]
	}
	w.seen[event.GetId()] = true
	w.recent = append(w.recent, event.GetId())
	return true
}
