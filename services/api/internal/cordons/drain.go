package cordons

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/pace"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	roundEvery = time.Second
	// roundGap keeps a stream of finished jobs from turning into a stream of rounds.
	roundGap = 100 * time.Millisecond
)

// Run keeps hosts told of their cordons, and carries out drains, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	defer s.working.Wait()
	pace.Repeat(ctx, roundGap, "cordons and drains could not be tended", func(ctx context.Context) error {
		select {
		case <-ctx.Done():
		case <-s.wake:
		case <-time.After(roundEvery - roundGap):
		}
		return s.round(ctx)
	})
}

func (s *Service) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// round starts jobs, which last as long as ctx. Without a drain it costs one statement.
func (s *Service) round(ctx context.Context) error {
	reading, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	beats := s.fleet.Live()
	tended, err := s.store.ListCordonsToTend(reading, idsOf(beats))
	if err != nil {
		return err
	}
	rows, owing := map[string]db.Cordon{}, false
	for _, row := range tended {
		rows[row.Cordon.HostID], owing = row.Cordon, owing || row.Owes
	}
	if owing {
		err = s.resumeOwed(ctx, reading)
	}
	for _, beat := range beats {
		row := rows[beat.Host.Id]
		if behind(beat, row) {
			s.tellers.start(ctx, row.HostID, func() error {
				_, err := s.confirm(ctx, beat, row)
				return err
			})
		}
		// Until the host refuses sandboxes, one that is moved might come back.
		if isDraining(row) && beat.GetCordon().GetOn() {
			err = errors.Join(err, s.advance(ctx, reading, beat, row))
		}
	}
	return err
}

func (s *Service) resumeOwed(ctx, reading context.Context) error {
	if err := s.store.SettleDepartures(reading); err != nil {
		return err
	}
	owed, err := s.store.ClaimOwedResumes(reading, int32(s.resumers.free()))
	for _, departure := range owed {
		s.resumers.start(ctx, departure.SandboxID, func() error { return s.resume(ctx, departure) })
	}
	return err
}

func (s *Service) advance(ctx, reading context.Context, beat *hostv1.Heartbeat, row db.Cordon) error {
	residents, err := s.store.ListResidents(reading, row.HostID)
	if err != nil {
		return err
	}
	if len(residents) == 0 {
		s.tellers.start(ctx, row.HostID, func() error { return s.finish(ctx, beat, row) })
	}
	move, kill := nextSteps(residents, beat.Host)
	for _, sandbox := range move {
		s.movers.start(ctx, sandbox.ID, func() error { return s.move(ctx, sandbox, row) })
	}
	for _, sandbox := range kill {
		s.killers.start(ctx, sandbox.ID, func() error { return s.kill(ctx, sandbox, row, outlookOf(sandbox, beat.Host)) })
	}
	return nil
}

// move records, with the pause, that a resume is owed. So any replica can make that if this one does not.
func (s *Service) move(ctx context.Context, sandbox db.Sandbox, row db.Cordon) error {
	stuck := func(failure string) error {
		return s.store.RecordStuck(ctx, db.RecordStuckParams{
			Tenant: sandbox.Tenant, SandboxID: sandbox.ID, HostID: row.HostID, DrainStartedAt: *row.DrainStartedAt, Failure: failure,
		})
	}
	if wouldStrand(sandbox, s.fleet.Live()) {
		return stuck("no host in service has this host's build of template " + sandbox.Template + "; give the hosts one cache, as docs/cluster.md says")
	}
	stored, done, err := s.compute.PauseToMove(ctx, sandbox, func(ctx context.Context, q *db.Queries, stored db.Sandbox) error {
		return q.RecordMoving(ctx, db.RecordMovingParams{
			Tenant: sandbox.Tenant, SandboxID: sandbox.ID, HostID: row.HostID, DrainStartedAt: *row.DrainStartedAt, PausedAt: stored.PausedAt,
		})
	})
	if err != nil && ctx.Err() == nil {
		return stuck(reason(err))
	} else if !done {
		return err
	}
	s.nudge() // The host has room for the next pause.
	return s.resume(ctx, db.Departure{Tenant: sandbox.Tenant, SandboxID: sandbox.ID, HostID: row.HostID, PausedAt: stored.PausedAt})
}

func (s *Service) resume(ctx context.Context, d db.Departure) error {
	err := s.compute.ResumeMoved(ctx, d.Tenant, d.SandboxID, *d.PausedAt)
	if err == nil || ctx.Err() != nil {
		return err
	}
	return s.store.RecordParked(ctx, db.RecordParkedParams{SandboxID: d.SandboxID, HostID: d.HostID, PausedAt: *d.PausedAt, Failure: reason(err)})
}

// reason is an error as an operator may see it.
func reason(err error) string {
	if known, ok := errors.AsType[*connect.Error](err); ok {
		return known.Message()
	}
	slog.Warn("a sandbox could not be moved", "error", err)
	return "the API failed; its log has the reason"
}

// kill logs why first, since anything that sees the sandbox dead may record its end.
func (s *Service) kill(ctx context.Context, sandbox db.Sandbox, row db.Cordon, outlook string) error {
	defer s.events.Nudge()
	err := s.store.Tx(ctx, func(q *db.Queries) error {
		first, err := q.RecordKilled(ctx, db.RecordKilledParams{Tenant: sandbox.Tenant, SandboxID: sandbox.ID, HostID: row.HostID, DrainStartedAt: *row.DrainStartedAt})
		if err != nil || first == 0 {
			return err
		}
		return q.InsertEvent(ctx, events.Encode(&v1.Event{
			Type: "sandbox.evicted", Tenant: sandbox.Tenant, KeyId: row.KeyID, TaskId: sandbox.TaskID, SandboxId: sandbox.ID,
			Details: map[string]string{"reason": outlook, events.Private + "host": row.HostID},
		}))
	})
	if err != nil {
		return err
	}
	return s.compute.Evict(ctx, sandbox, row.KeyID)
}

// finish ends a drain once the host itself holds nothing: no result that is unrecorded, no volume that is unsaved, and no event that the ledger lacks.
func (s *Service) finish(ctx context.Context, beat *hostv1.Heartbeat, row db.Cordon) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	held, err := s.fleet.Client(row.HostID, beat.Address).Inventory(ctx, &hostv1.InventoryRequest{})
	if err != nil {
		return err
	}
	if len(held.Sandboxes)+len(held.KeptVolumes) > 0 || held.Unconfirmed {
		return pace.Pause(ctx, roundEvery/2)
	}
	defer s.events.Nudge()
	var finished int64
	err = s.store.Tx(ctx, func(q *db.Queries) error {
		if finished, err = q.FinishDrain(ctx, row.HostID, *row.DrainStartedAt); err != nil || finished == 0 {
			return err
		}
		progress, err := q.DrainProgress(ctx, row.HostID, *row.DrainStartedAt)
		if err != nil {
			return err
		}
		number := func(n int64) string { return strconv.FormatInt(n, 10) }
		return announce(ctx, q, row, &v1.Event{Type: "host.drained", Details: map[string]string{
			"moved": number(progress.Moved), "paused": number(progress.Paused), "killed": number(progress.Killed),
		}})
	})
	if err == nil && finished == 0 {
		return pace.Pause(ctx, roundEvery/2) // A resume is under way.
	}
	return err
}
