package accounts

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// voidPatience is how long a revocation waits for the gate.
const voidPatience = time.Second

// StopKey refuses a key and its tasks new work, and ends what they have.
func (s *Service) StopKey(ctx context.Context, p *auth.Principal, id string) (db.Key, error) {
	return s.switchKey(ctx, p, id, "stops", s.stop)
}

// ResumeKey lifts a key's stop.
func (s *Service) ResumeKey(ctx context.Context, p *auth.Principal, id string) (db.Key, error) {
	if id == p.KeyID && !p.Operator {
		return db.Key{}, fault.Denied("a key cannot resume itself; ask another admin or an operator")
	}
	return s.switchKey(ctx, p, id, "resumes", s.resume)
}

// StopTenant refuses a tenant new work, and ends what it has.
func (s *Service) StopTenant(ctx context.Context, p *auth.Principal, name string) (db.Tenant, error) {
	return s.switchTenant(ctx, p, name, s.stop)
}

// ResumeTenant lifts a tenant's stop. Its stopped keys and tasks stay stopped.
func (s *Service) ResumeTenant(ctx context.Context, p *auth.Principal, name string) (db.Tenant, error) {
	return s.switchTenant(ctx, p, name, s.resume)
}

type move func(context.Context, *auth.Principal, target) error

func (s *Service) switchKey(ctx context.Context, p *auth.Principal, id, verb string, do move) (db.Key, error) {
	key, err := s.managedKey(ctx, p, id, verb)
	if err != nil {
		return key, err
	}
	if err := do(ctx, p, target{tenant: key.Tenant, keyID: id}); err != nil {
		return key, err
	}
	return s.Store.GetKey(ctx, id)
}

func (s *Service) switchTenant(ctx context.Context, p *auth.Principal, name string, do move) (db.Tenant, error) {
	if _, err := s.GetTenant(ctx, p, name); err != nil {
		return db.Tenant{}, err
	}
	if err := do(ctx, p, target{tenant: name}); err != nil {
		return db.Tenant{}, err
	}
	return s.GetTenant(ctx, p, name)
}

// stop commits first, so that whatever fails later, the target gets no new work and the sweeper kills what it has.
func (s *Service) stop(ctx context.Context, p *auth.Principal, t target) error {
	ctx = context.WithoutCancel(ctx)
	err := s.change(ctx, t.tenant, func(q *db.Queries) error {
		held, err := t.lock(ctx, q, p)
		if err != nil || held.at != nil && (held.byOperator || !p.Operator) {
			return err
		}
		return t.set(ctx, q, p, stopMark{at: cmp.Or(held.at, new(time.Now())), byOperator: p.Operator})
	})
	if err != nil {
		return err
	}
	return s.Halt(ctx, t.request(p))
}

// resume halts once more before it lifts a stop. The stop may have been cut short, and
// an approval that was asked for at that very moment may have reached the gate after it.
func (s *Service) resume(ctx context.Context, p *auth.Principal, t target) error {
	var halted stopMark
	err := s.Store.Tx(ctx, func(q *db.Queries) (err error) {
		halted, err = t.lockToLift(ctx, q, p)
		return err
	})
	if err != nil || halted.at == nil {
		return err
	}
	if err := s.Halt(ctx, t.request(p)); err != nil {
		return err
	}
	return s.change(ctx, t.tenant, func(q *db.Queries) error {
		held, err := t.lockToLift(ctx, q, p)
		if err != nil || held.at == nil {
			return err
		}
		if !held.at.Equal(*halted.at) {
			return fault.New(connect.CodeAborted, "%s was resumed and stopped again meanwhile; repeat the call to lift the new stop", t)
		}
		return t.set(ctx, q, p, stopMark{})
	})
}

// void tells the gate of a revocation, so that nobody is asked in vain. It may
// fail: the API refuses every use of a grant whose key is revoked.
func (s *Service) void(ctx context.Context, req *gatev1.StopRequest) {
	// A key may revoke itself, which ends its calls.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), voidPatience)
	defer cancel()
	if err := s.Approvals.Stop(ctx, req); err != nil {
		slog.Warn("approvals that can no longer be used stay listed until they expire", "reason", req.Reason, "error", err)
	}
}

// lockAsRunning locks a tenant, which orders a transaction against the stops of
// its keys, and refuses a caller that has been stopped since it was admitted.
func lockAsRunning(ctx context.Context, q *db.Queries, p *auth.Principal, name string) (db.Tenant, error) {
	tenant, err := lockTenant(ctx, q, name)
	if err == nil && (p.Stopped() || slices.Contains(tenant.StoppedKeys, p.KeyID)) {
		err = store.KeyStopped(p.KeyID)
	}
	return tenant, err
}

func lockTenant(ctx context.Context, q *db.Queries, name string) (db.Tenant, error) {
	tenant, err := q.LockTenant(ctx, name)
	if store.NoRow(err) {
		err = fault.NotFound("tenant", name)
	}
	return tenant, err
}

// target is what a stop is for: one key of a tenant or, without keyID, the tenant.
type target struct{ tenant, keyID string }

// stopMark is a stop as it is stored. The zero value means none.
type stopMark struct {
	at         *time.Time
	byOperator bool
}

func (t target) String() string {
	if t.keyID != "" {
		return "key " + t.keyID
	}
	return "tenant " + t.tenant
}

func (t target) request(by *auth.Principal) *gatev1.StopRequest {
	return &gatev1.StopRequest{Tenant: t.tenant, KeyId: t.keyID, Reason: t.String() + " was stopped", ByKeyId: by.KeyID}
}

// lock returns the target's stop, which then cannot change. A stopped key may be the caller only if it is the target.
func (t target) lock(ctx context.Context, q *db.Queries, p *auth.Principal) (stopMark, error) {
	var tenant db.Tenant
	var err error
	if t.keyID == p.KeyID {
		tenant, err = lockTenant(ctx, q, t.tenant)
	} else {
		tenant, err = lockAsRunning(ctx, q, p, t.tenant)
	}
	if err != nil || t.keyID == "" {
		return stopMark{tenant.StoppedAt, tenant.StoppedByOperator}, err
	}
	key, err := q.GetKey(ctx, t.keyID)
	return stopMark{key.StoppedAt, key.StoppedByOperator}, err
}

func (t target) lockToLift(ctx context.Context, q *db.Queries, p *auth.Principal) (stopMark, error) {
	held, err := t.lock(ctx, q, p)
	if err == nil && held.byOperator && !p.Operator {
		err = fault.Denied("an operator stopped %s, so only an operator may resume it", t)
	}
	return held, err
}

// set stores a stop, or its end, with the event.
func (t target) set(ctx context.Context, q *db.Queries, p *auth.Principal, mark stopMark) (err error) {
	what := "stopped"
	if mark.at == nil {
		what = "resumed"
	}
	event := &v1.Event{Type: "tenant." + what, Tenant: t.tenant, KeyId: p.KeyID}
	if t.keyID == "" {
		err = q.SetTenantStop(ctx, t.tenant, mark.at, mark.byOperator)
	} else {
		event.Type, event.Details = "key."+what, map[string]string{"key": t.keyID}
		err = q.SetKeyStop(ctx, db.SetKeyStopParams{Tenant: t.tenant, ID: t.keyID, StoppedAt: mark.at, ByOperator: mark.byOperator})
	}
	if err != nil {
		return err
	}
	return announce(ctx, q, event)
}
