package compute

import (
	"context"
	"errors"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// moveGrace lets the calls that found a sandbox running reach its host before that refuses them. Later ones wait for the pause.
const moveGrace = 500 * time.Millisecond

// PauseToMove pauses a sandbox whose snapshots hold memory, so that its next call wakes it. record is committed
// with the pause. It reports false, without an error, if something else paused or ended the sandbox first.
func (s *Service) PauseToMove(ctx context.Context, sandbox db.Sandbox, record func(context.Context, *db.Queries, db.Sandbox) error) (db.Sandbox, bool, error) {
	paused, err := apart(ctx, s, sandbox.ID, func() (db.Sandbox, error) { return s.pause(sandbox, pauseCause{move: record}) })
	if errors.Is(err, errTurnTaken) || connect.CodeOf(err) == connect.CodeAborted {
		return paused, false, nil
	}
	return paused, err == nil, err
}

// ResumeMoved ends the pause that [Service.PauseToMove] made at some time, unless a call has ended it or made it last.
func (s *Service) ResumeMoved(ctx context.Context, tenantName, id string, pausedAt time.Time) error {
	tenant, err := s.store.GetTenant(ctx, tenantName)
	if err != nil {
		return err
	}
	p := &auth.Principal{Role: auth.Admin, Tenant: tenant}
	row, err := s.standingNow(ctx, p, id)
	if sandbox := row.Sandbox; err != nil || sandbox.Phase != phasePaused || !sandbox.Idle || !sandbox.PausedAt.Equal(pausedAt) {
		return err
	}
	if err := s.resume(ctx, p, row); !errors.Is(err, errTurnTaken) {
		return err
	}
	return nil
}

// isDrain reports whether p stands for a drain, which has no key.
func isDrain(p *auth.Principal) bool { return p.KeyID == "" }

// Evict kills a sandbox for an operator.
func (s *Service) Evict(ctx context.Context, sandbox db.Sandbox, byKeyID string) error {
	return s.kill(ctx, sandbox, endingKilled, byKeyID)
}

// blameDrain makes the message of a run that a drain killed say so.
func (s *Service) blameDrain(run db.Run, result *hostv1.Result) {
	if result.Ending != endingKilled {
		return
	}
	ctx, cancel := context.WithTimeout(s.life, callTimeout)
	defer cancel()
	if evicted, _ := s.store.KilledByDrain(ctx, run.SandboxID); evicted {
		result.Message = phrase.SandboxKilled + ", because an operator took its host out of service and it could not be moved"
	}
}
