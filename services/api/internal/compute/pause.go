package compute

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/snapshots"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// A sandbox's row orders its pauses and resumes as turns. The replica that begins a turn
// renews it until it is done, and any replica settles one that has lapsed. A machine
// is destroyed only once its snapshot is durable, and a snapshot only once its machine runs.
const (
	phasePausing  = "pausing"
	phasePaused   = "paused"
	phaseResuming = "resuming"

	// renewTurnEvery is well within the ten seconds for which a turn is held.
	renewTurnEvery = 2 * time.Second
)

// pauseCause is why a sandbox pauses. One field is set.
type pauseCause struct {
	byKeyID string
	// due means that its time to live is over.
	idle, due bool
	// move is set if its host is being drained, and is committed with the pause.
	move func(context.Context, *db.Queries, db.Sandbox) error
}

// errTurnTaken means that the sandbox's row changed first, and must be read again.
var errTurnTaken = errors.New("another call has paused, resumed or ended the sandbox")

func orTurnTaken(err error) error {
	if store.NoRow(err) {
		return errTurnTaken
	}
	return err
}

// PauseSandbox returns once a sandbox stands still. After an error it goes on running.
func (s *Service) PauseSandbox(ctx context.Context, p *auth.Principal, id string) (db.Sandbox, error) {
	for {
		row, err := s.settled(ctx, p, id)
		sandbox := row.Sandbox
		switch {
		case err != nil, sandbox.Phase == phasePaused && !sandbox.Idle:
			return sandbox, err
		case sandbox.SingleRun:
			return sandbox, errSingleRun(id)
		case !sandbox.Started:
			return sandbox, errStarting(id)
		case sandbox.Phase == phasePaused:
			sandbox, err = s.keepPaused(ctx, sandbox, p.KeyID)
		default:
			sandbox, err = apart(ctx, s, id, func() (db.Sandbox, error) { return s.pause(row.Sandbox, pauseCause{byKeyID: p.KeyID}) })
		}
		if !errors.Is(err, errTurnTaken) {
			return sandbox, err
		}
	}
}

func errStarting(id string) error {
	return fault.Precondition("sandbox %s is still starting; try again once it runs", id)
}

// apart does work that goes on if its caller hangs up.
func apart[T any](ctx context.Context, s *Service, id string, work func() (T, error)) (none T, _ error) {
	var made T
	outcome := make(chan error, 1)
	if !s.detach(func() {
		var err error
		made, err = work()
		outcome <- err
	}) {
		return none, errStopping(id)
	}
	select {
	case err := <-outcome:
		if err != nil && s.life.Err() != nil {
			return none, errStopping(id)
		}
		return made, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// keepPaused turns a pause by idleness into one that no call ends.
func (s *Service) keepPaused(ctx context.Context, sandbox db.Sandbox, byKeyID string) (kept db.Sandbox, err error) {
	defer s.events.Nudge()
	err = s.store.Tx(ctx, func(q *db.Queries) error {
		if kept, err = q.KeepPaused(ctx, sandbox.Tenant, sandbox.ID, sandbox.Turn); err != nil {
			return orTurnTaken(err)
		}
		return q.InsertEvent(ctx, sandboxPaused(kept, pauseCause{byKeyID: byKeyID}))
	})
	return kept, err
}

// pause pauses a running sandbox.
func (s *Service) pause(sandbox db.Sandbox, why pauseCause) (db.Sandbox, error) {
	sandbox, err := s.store.BeginPause(s.life, sandbox.Tenant, sandbox.ID, sandbox.Turn)
	if err != nil {
		return sandbox, orTurnTaken(err)
	}
	ctx, done := s.holdTurn(sandbox)
	paused, err := s.finishPause(ctx, sandbox, why)
	lapsed := ctx.Err() != nil
	done()
	if err == nil {
		return paused, nil
	}
	if undoErr := s.undoPause(sandbox); undoErr != nil {
		slog.Warn("a sweep will undo a pause that failed", "sandbox", sandbox.ID, "error", undoErr)
	}
	known, ok := errors.AsType[*connect.Error](err)
	switch {
	case lapsed:
		return sandbox, errTurnTaken
	case !ok:
		return sandbox, err
	case known.Code() == connect.CodeNotFound:
		return sandbox, fault.Precondition("%s; create another", phrase.SandboxEnded(sandbox.ID))
	}
	return sandbox, fault.New(known.Code(), "sandbox %s was not paused: %s", sandbox.ID, known.Message())
}

// holdTurn renews a sandbox's turn until done is called. The context ends if the turn is lost, or the host is gone.
func (s *Service) holdTurn(sandbox db.Sandbox) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(s.life)
	go func() {
		defer cancel()
		for began := time.Now(); pace.Pause(ctx, renewTurnEvery) == nil && !s.fleet.Gone(sandbox.HostID, began); {
			if renewed, err := s.store.RenewTurn(ctx, sandbox.Tenant, sandbox.ID, sandbox.Turn); err == nil && renewed == 0 {
				return
			}
		}
	}()
	return ctx, cancel
}

func (s *Service) finishPause(ctx context.Context, sandbox db.Sandbox, why pauseCause) (paused db.Sandbox, err error) {
	tenant, err := s.store.GetTenant(ctx, sandbox.Tenant)
	if err != nil {
		return paused, err
	}
	if why.move != nil {
		if err := pace.Pause(ctx, moveGrace); err != nil {
			return paused, err
		}
	}
	// A frozen sandbox keeps its memory on the host, so it may stay no longer than a running one could.
	frozenFor := min(s.snapshots.KeepFor, time.Duration(tenant.MaxTTLMs)*time.Millisecond)
	host, turn := s.hostOf(sandbox), uint64(sandbox.Turn)
	reply, err := host.PauseSandbox(ctx, &hostv1.PauseSandboxRequest{SandboxId: sandbox.ID, Turn: turn, Ttl: durationpb.New(frozenFor), OnlyIfIdle: why.idle, OnlyIfDue: why.due})
	if err != nil {
		return paused, hosts.Explain(err)
	}
	record := func(ctx context.Context, q *db.Queries, snapshotID string, keep time.Duration) (err error) {
		paused, err = q.FinishPause(ctx, db.FinishPauseParams{
			Tenant: sandbox.Tenant, ID: sandbox.ID, Turn: sandbox.Turn, Idle: why.idle || why.move != nil, SnapshotID: snapshotID, PausedUntil: now().Add(keep),
		})
		if err != nil {
			return orTurnTaken(err)
		}
		if why.move != nil {
			if err := why.move(ctx, q, paused); err != nil {
				return err
			}
		}
		return q.InsertEvent(ctx, sandboxPaused(paused, why))
	}
	defer s.events.Nudge()
	if reply.Frozen {
		err = s.store.Tx(ctx, func(q *db.Queries) error { return record(ctx, q, "", frozenFor) })
		return paused, err
	}
	// Should it never be resumed, no host would have its volumes.
	if err := s.Volumes.SaveAll(ctx, sandbox, why.byKeyID); err != nil {
		return paused, err
	}
	_, err = s.snapshots.Take(ctx, snapshots.Order{
		Sandbox: sandbox, Host: host, Purpose: snapshots.ForPause,
		TTL: s.snapshots.KeepFor + 2*snapshots.TransferTimeout, // A resume may begin at the last moment.
		Commit: func(ctx context.Context, q *db.Queries, snapshot db.Snapshot) error {
			if err := q.MoveRuns(ctx, db.MoveRunsParams{Tenant: sandbox.Tenant, SandboxID: sandbox.ID}); err != nil {
				return err
			}
			if err := record(ctx, q, snapshot.ID, s.snapshots.KeepFor); err != nil {
				return err
			}
			return q.FreeQuota(ctx, sandbox.Tenant)
		},
	})
	if err == nil {
		s.leave(s.life, host, sandbox.ID, turn)
	}
	return paused, err
}

// undoPause lets a sandbox go on, unless its pause has been recorded after all.
func (s *Service) undoPause(sandbox db.Sandbox) error {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	running, err := s.store.UndoPause(ctx, sandbox.Tenant, sandbox.ID, sandbox.Turn)
	if store.NoRow(err) {
		return nil
	} else if err == nil {
		_, err = s.goOn(ctx, running)
	}
	return err
}

// leave has a host destroy a sandbox that is no longer there by the database. If it fails, a sweep repeats it.
func (s *Service) leave(ctx context.Context, host *hosts.Client, sandboxID string, turn uint64) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, _ = host.Release(ctx, &hostv1.ReleaseRequest{SandboxId: sandboxID, Turn: &turn})
}

func sandboxPaused(sandbox db.Sandbox, why pauseCause) []byte {
	details := map[string]string{"idle": strconv.FormatBool(sandbox.Idle), "frozen": strconv.FormatBool(sandbox.HostID != "")}
	if why.due {
		details["expired"] = "true"
	}
	if why.move != nil {
		details["drained"] = "true"
	}
	return turnEvent("sandbox.paused", sandbox, why.byKeyID, details)
}

func turnEvent(kind string, sandbox db.Sandbox, byKeyID string, details map[string]string) []byte {
	return events.Encode(&v1.Event{Type: kind, Tenant: sandbox.Tenant, KeyId: byKeyID, TaskId: sandbox.TaskID, SandboxId: sandbox.ID, Details: details})
}
