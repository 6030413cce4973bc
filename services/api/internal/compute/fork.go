package compute

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"slices"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/snapshots"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// forkTTL is the longest that a fork's snapshot is kept for copies that wait for an approval.
	forkTTL = 24 * time.Hour
	// parallelForks is how many copies of one fork are started at once.
	parallelForks = 4
)

// Fork is one copy of a sandbox.
type Fork struct {
	Sandbox db.Sandbox
	// Waiting is set instead for one that waits at the gate, or was denied there.
	Waiting *Execution
}

// ForkSandbox takes one snapshot, and makes each copy from it as any caller could. So each is admitted, and approved, on its own.
func (s *Service) ForkSandbox(ctx context.Context, p *auth.Principal, req *v1.ForkSandboxRequest, claim idempotency.Claim) ([]Fork, error) {
	count := max(int(req.Count), 1)
	snapshotID, err := s.snapshotOnce(ctx, p, req.Id, claim, snapshots.Order{Purpose: snapshots.ForFork, TTL: forkTTL},
		func(parent db.Sandbox) error { return s.checkFork(ctx, p, req, parent, count) })
	if err != nil {
		return nil, err
	}
	parent, err := s.GetSandbox(ctx, p, req.Id)
	if err != nil {
		return nil, err
	}
	create := &v1.CreateSandboxRequest{SnapshotId: snapshotID, TaskId: req.TaskId, Ttl: req.Ttl, OnExpiry: OnExpiry(parent.RenewalMs > 0)}
	if parent.IdlePauseMs > 0 {
		create.IdlePause = durationpb.New(time.Duration(parent.IdlePauseMs) * time.Millisecond)
	}
	return apart(ctx, s, req.Id, func() ([]Fork, error) {
		forks, err := s.startForks(p, create, count, claim)
		if s.life.Err() != nil {
			return nil, errStopping(req.Id) // A repeat finishes it.
		} else if err != nil {
			s.undoForks(p, forks, snapshotID, claim)
		}
		discard := func() {
			if snapshot, err := s.snapshots.Find(s.life, parent.Tenant, snapshotID); err == nil {
				s.snapshots.Discard(s.life, snapshot)
			}
		}
		if err != nil || !slices.ContainsFunc(forks, func(f Fork) bool { return f.Waiting != nil }) {
			discard()
			return forks, err
		}
		go func() { // Not detached, since no stop should wait for an approver.
			if s.awaitCopies(p, forks) == nil {
				discard()
			}
		}()
		return forks, nil
	})
}

// awaitCopies returns nil once each copy that waited at the gate has started, or never will.
func (s *Service) awaitCopies(p *auth.Principal, forks []Fork) error {
	ctx, cancel := context.WithTimeout(s.life, forkTTL)
	defer cancel()
	for _, fork := range forks {
		if fork.Waiting == nil {
			continue
		}
		e, err := s.AwaitExecution(ctx, p, fork.Waiting, forkTTL)
		for err == nil && e.State == executionWaiting {
			e, err = s.AwaitExecution(ctx, p, e, forkTTL)
		}
		if err == nil && e.Started() {
			_, err = s.AwaitStart(ctx, p, db.Sandbox{ID: e.SandboxID}, forkTTL)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkFork refuses, before any snapshot is taken, what would certainly be refused after it.
func (s *Service) checkFork(ctx context.Context, p *auth.Principal, req *v1.ForkSandboxRequest, parent db.Sandbox, count int) error {
	if _, err := admit.Lifetime("ttl", req.Ttl, admit.DefaultTTL, &p.Tenant); err != nil {
		return err
	}
	task, err := s.taskFor(ctx, p, &v1.CreateSandboxRequest{TaskId: cmp.Or(req.TaskId, parent.TaskID)})
	if err != nil {
		return err
	}
	if err := s.sameRules(ctx, parent.Tenant, parent.TaskID, task); err != nil {
		return err
	}
	tenant, err := s.store.GetTenant(ctx, parent.Tenant)
	if room := int(tenant.MaxSandboxes - tenant.LiveSandboxes); err == nil && count > room {
		return fault.New(connect.CodeResourceExhausted, "count: tenant %s has room for %d more within its max_sandboxes of %d; kill a sandbox, or ask an operator to raise it",
			tenant.Name, max(room, 0), tenant.MaxSandboxes)
	}
	return err
}

// claimOfCopy lets the repeat of a fork find each copy that the first call made.
func claimOfCopy(fork idempotency.Claim, index int) idempotency.Claim {
	if fork.Token != nil {
		token := sha256.Sum256(append(slices.Clone(fork.Token), byte(index)))
		fork.Token = token[:]
	}
	return fork
}

// startForks returns, also with an error, those that it made.
func (s *Service) startForks(p *auth.Principal, create *v1.CreateSandboxRequest, count int, claim idempotency.Claim) ([]Fork, error) {
	forks := make([]Fork, count)
	group, failed := errgroup.WithContext(s.life)
	group.SetLimit(parallelForks)
	for i := range forks {
		group.Go(func() error {
			if failed.Err() != nil {
				return nil
			}
			sandbox, err := s.CreateSandbox(s.life, p, create, claimOfCopy(claim, i))
			if waiting, ok := errors.AsType[*Execution](err); ok {
				forks[i].Waiting, err = waiting, nil
			} else if err == nil {
				forks[i].Sandbox = sandbox
			}
			return err
		})
	}
	err := group.Wait()
	return forks, err
}

// undoForks ends the copies of a fork that failed, and gives up its claims so that a repeat begins afresh.
func (s *Service) undoForks(p *auth.Principal, forks []Fork, snapshotID string, claim idempotency.Claim) {
	for i, fork := range forks {
		id := fork.Sandbox.ID
		var err error
		if fork.Waiting != nil {
			var e *Execution
			id = fork.Waiting.SandboxID
			if e, err = s.Withdraw(s.life, p, fork.Waiting); err == nil && e.Started() {
				_, err = s.KillSandbox(s.life, p, id)
			}
		} else if id != "" {
			_, err = s.KillSandbox(s.life, p, id)
		}
		if err = errors.Join(err, s.store.DeleteIdempotency(s.life, claimOfCopy(claim, i).Token, id)); err != nil {
			slog.Warn("a copy of a fork that failed is left to expire", "sandbox", id, "error", err)
		}
	}
	_ = s.store.DeleteIdempotency(s.life, claim.Token, snapshotID) // A repeat would then be told that the snapshot is gone.
}
