package ledger

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/audit"
	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/ledgerlink"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/ledger/internal/billing"
	"github.com/glovebox-dev/glovebox/services/ledger/internal/store/db"
)

const (
	// workers take batches side by side. Those for one tenant still commit in turn.
	workers = 4
	// backlog is how many batches may wait for one. NATS drops the rest, and their senders try again.
	backlog       = 64
	commitTimeout = 20 * time.Second
)

func (s *service) listen(ctx context.Context, nc *nats.Conn, loops *sync.WaitGroup) error {
	batches := make(chan *nats.Msg, backlog)
	for _, source := range []string{bus.SourceAPI, bus.SourceGate, bus.SourceHost("*")} {
		if _, err := nc.ChanQueueSubscribe(bus.ToLedger(source), "ledger", batches); err != nil {
			return err
		}
	}
	for range workers {
		loops.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case message := <-batches:
					s.take(ctx, message)
				}
			}
		})
	}
	return nc.Flush()
}

func (s *service) take(ctx context.Context, message *nats.Msg) {
	source := strings.TrimPrefix(message.Subject, bus.ToLedger(""))
	// Otherwise a source could have the ledger confirm another's batch.
	if !strings.HasPrefix(message.Reply, bus.FromLedger(source)+".") {
		return
	}
	committing, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	err := s.ingest(committing, source, message.Data)
	if err != nil && ctx.Err() == nil {
		slog.Error("a batch was not committed, and will be sent again", "source", source, "error", err)
	}
	reply, _ := proto.Marshal(&ledgerv1.Confirmation{Committed: err == nil})
	_ = message.Respond(reply) // Without it the batch comes again, and changes nothing.
}

// arrival is an event that is well-formed.
type arrival struct {
	billing.Fact
	encoded []byte
}

// intake is one batch on its way in.
type intake struct {
	*db.Queries
	// sender is the batch's source. It is empty for events that have waited.
	sender string
	// moreWaiting is set if events may still wait for the batch's sandboxes.
	moreWaiting bool
	arrivals    []arrival
	aside       struct {
		sources, reasons []string
		events           [][]byte
	}
}

// add vets an event, and sets it aside if that fails.
func (in *intake) add(source string, encoded []byte, live bool) {
	entry, reason := vet(source, encoded, live)
	if reason != "" {
		in.setAside(source, reason, encoded)
	} else {
		in.arrivals = append(in.arrivals, arrival{billing.Fact{Entry: entry, Live: live}, encoded})
	}
}

func (in *intake) setAside(source, reason string, encoded []byte) {
	a := &in.aside
	a.sources, a.reasons = append(a.sources, source), append(a.reasons, reason)
	a.events = append(a.events, append([]byte{}, encoded[:min(len(encoded), ledgerlink.MaxEventBytes)]...))
}

func (in *intake) storeAside(ctx context.Context) error {
	if len(in.aside.events) == 0 {
		return nil
	}
	slog.Warn("events were set aside", "count", len(in.aside.events), "source", in.aside.sources[0], "reason", in.aside.reasons[0])
	return in.SetAside(ctx, in.aside.sources, in.aside.reasons, in.aside.events)
}

// ingest commits all of a batch, or none of it.
func (s *service) ingest(ctx context.Context, source string, message []byte) error {
	in := &intake{sender: source}
	var batch ledgerv1.Batch
	if err := proto.Unmarshal(message, &batch); err != nil || len(batch.Events)+len(batch.Readings) > ledgerlink.MaxEvents {
		batch.Reset()
		in.setAside(source, "it is not a batch, or has too many events", message)
	}
	for _, encoded := range batch.Events {
		in.add(source, encoded, false)
	}
	for _, encoded := range batch.Readings {
		in.add(source, encoded, true)
	}
	err := s.commit(ctx, in)
	if err == nil {
		in.observeLag()
	}
	if in.moreWaiting {
		select {
		case s.untidy <- struct{}{}:
		default:
		}
	}
	return err
}

func (s *service) commit(ctx context.Context, in *intake) error {
	locked := map[string]bool{}
	for _, a := range in.arrivals {
		locked[a.Tenant] = true
	}
	tenants := slices.Sorted(maps.Keys(locked))
	defer s.grown.Wake(tenants)
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		in.Queries = s.queries.WithTx(tx)
		if err := in.LockLogs(ctx, tenants); err != nil {
			return err
		}
		for _, step := range []func(context.Context) error{in.placeSandboxes, in.matchHosts, in.dropRepeats, in.storeAside} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		facts := make([]billing.Fact, len(in.arrivals))
		entries := make([]*audit.Entry, 0, len(in.arrivals))
		for i, a := range in.arrivals {
			if facts[i] = a.Fact; !a.Live {
				entries = append(entries, a.Entry)
			}
		}
		closing, err := s.billing.Record(ctx, tx, facts)
		if err != nil {
			return err
		}
		for _, entry := range closing {
			entry.ID, entry.Source, entry.Time = ids.Event.New(), sourceLedger, entry.Time.UTC()
		}
		return appendEntries(ctx, in.Queries, append(entries, closing...))
	})
}

// dropRepeats leaves the events that their logs do not have yet, each once.
func (in *intake) dropRepeats(ctx context.Context) error {
	var tenants, eventIDs []string
	for _, a := range in.arrivals {
		if !a.Live {
			tenants, eventIDs = append(tenants, a.Tenant), append(eventIDs, a.ID)
		}
	}
	if len(eventIDs) == 0 {
		return nil
	}
	logged, err := in.LoggedIDs(ctx, tenants, eventIDs)
	seen := make(map[db.LoggedIDsRow]bool, len(eventIDs))
	for _, row := range logged {
		seen[row] = true
	}
	in.arrivals = slices.DeleteFunc(in.arrivals, func(a arrival) bool {
		key := db.LoggedIDsRow{Tenant: a.Tenant, ID: a.ID}
		repeat := seen[key] && !a.Live
		seen[key] = seen[key] || !a.Live
		return repeat
	})
	return err
}

func (s *service) GetStatus(ctx context.Context, _ *ledgerv1.GetStatusRequest) (*v1.LedgerStatus, error) {
	waiting, err := s.queries.CountWaiting(ctx)
	if err != nil {
		return nil, err
	}
	status := &v1.LedgerStatus{Waiting: waiting}
	counts, err := s.queries.CountSetAside(ctx)
	for _, row := range counts {
		status.SetAside = append(status.SetAside, &v1.SetAside{Source: row.Source, Reason: row.Reason, Count: row.Count})
	}
	return status, err
}
