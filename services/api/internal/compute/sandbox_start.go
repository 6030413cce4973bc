package compute

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/snapshots"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// CreateSandbox returns once a new sandbox can run a command.
// For one that waits at the gate, or was denied there, the error is an [*Execution].
func (s *Service) CreateSandbox(ctx context.Context, p *auth.Principal, req *v1.CreateSandboxRequest, claim idempotency.Claim) (db.Sandbox, error) {
	if err := admit.Env(req.Env); err != nil {
		return db.Sandbox{}, err
	}
	return untilStarted(func() (sandbox db.Sandbox, err error) {
		var made reservation
		earlier, err := s.claims.Once(ctx, claim, func() (err error) {
			made, err = s.reserveSandbox(ctx, p, req, order{claim: claim})
			return err
		})
		if earlier, err = s.unlessWaiting(ctx, p, earlier, err); err != nil {
			return sandbox, err
		}
		if earlier != "" {
			return s.joinSandbox(ctx, p, earlier, claim)
		}
		sandbox, spec := made.sandbox, made.spec
		outcome := make(chan error, 1)
		if !s.detach(func() { outcome <- s.startSandbox(telemetry.TraceOf(ctx), sandbox, spec, claim) }) {
			return sandbox, errStopping(sandbox.ID)
		}
		select {
		case err = <-outcome:
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return sandbox, err
		}
		return s.GetSandbox(ctx, p, sandbox.ID)
	})
}

// reserveSandbox completes o from req, and reserves it.
func (s *Service) reserveSandbox(ctx context.Context, p *auth.Principal, req *v1.CreateSandboxRequest, o order) (made reservation, err error) {
	if req.SnapshotId != "" {
		if req, o.from, err = s.fromSnapshot(ctx, p, req); err != nil {
			return made, err
		}
	}
	o.SandboxRequest, o.idlePause = req, req.IdlePause.AsDuration()
	if o.life, err = admit.Lifetime("ttl", req.Ttl, admit.DefaultTTL, &p.Tenant); err != nil {
		return made, err
	}
	if o.settings, err = settingsOf(req, o.life); err != nil {
		return made, err
	}
	if made, err = s.reserve(ctx, p, o); err == nil {
		made.spec.Ttl, made.spec.Env = durationpb.New(o.life), req.Env
		completeSpec(made.spec, made.sandbox, o.from)
	}
	return made, err
}

// startSandbox asks the host to start a reserved sandbox, and records the outcome.
func (s *Service) startSandbox(trace telemetry.Trace, sandbox db.Sandbox, spec *hostv1.SandboxSpec, claim idempotency.Claim) error {
	retry := hosts.Retry{For: restartPatience}
	for first := true; ; first = false {
		started, err := s.sendStart(trace, sandbox, spec)
		switch unsent, wasUnsent := errors.AsType[snapshots.Unsent](err); {
		case err == nil:
			return s.markStarted(sandbox, started)
		case wasUnsent:
			return cmp.Or(s.endSandbox(sandbox, endingFailed, "", claim), unsent.Unwrap())
		case hosts.Refused(err), first && hosts.Undelivered(err):
			if err := s.endSandbox(sandbox, endingFailed, "", claim); err != nil {
				return err
			}
			return refusalOf(err, true)
		case hosts.Unknown(err) && s.wasKilled(sandbox.Tenant, sandbox.TaskID, sandbox.ID):
			if err := s.endSandbox(sandbox, endingKilled, "", idempotency.Claim{}); err != nil {
				return err
			}
			return fault.Precondition("sandbox %s was killed, or its task stopped, while it started", sandbox.ID)
		case !hosts.Silent(err) && retry.Wait(s.life):
		case s.life.Err() != nil:
			return errStopping(sandbox.ID)
		default:
			// If the host did start it, the sweeper finds it there and releases it.
			if err := s.endSandbox(sandbox, endingLost, "", claim); err != nil {
				return err
			}
			return fault.Unavailable("sandbox %s was lost, because its host stopped answering while it started; try again", sandbox.ID)
		}
	}
}

func (s *Service) sendStart(trace telemetry.Trace, sandbox db.Sandbox, spec *hostv1.SandboxSpec) (*hostv1.Started, error) {
	if spec.SnapshotId == "" {
		return s.hostOf(sandbox).StartSandbox(trace.Onto(s.life), &hostv1.StartSandboxRequest{Sandbox: spec})
	}
	ctx, done := s.holdTurn(sandbox) // It ends if the sandbox is killed, or its host is gone.
	defer done()
	return s.snapshots.Restore(trace.Onto(ctx), s.hostOf(sandbox), spec)
}

func (s *Service) markStarted(sandbox db.Sandbox, started *hostv1.Started) error {
	return s.persist(func(ctx context.Context) error {
		return s.store.MarkSandboxStarted(ctx, db.MarkSandboxStartedParams{
			Tenant: sandbox.Tenant, ID: sandbox.ID,
			Warm: started.Warm, Emulated: started.Emulated, TemplateDigest: started.TemplateDigest, ExpiresAt: expiry(started),
		})
	})
}

func expiry(started *hostv1.Started) *time.Time {
	if started.ExpiresAt == nil {
		return nil
	}
	return new(started.ExpiresAt.AsTime())
}

// joinSandbox waits for the start that an earlier request made.
func (s *Service) joinSandbox(ctx context.Context, p *auth.Principal, id string, claim idempotency.Claim) (db.Sandbox, error) {
	for {
		sandbox, err := s.GetSandbox(ctx, p, id)
		switch {
		case err != nil, sandbox.Started:
			return sandbox, err
		case sandbox.Ending == endingFailed, sandbox.Ending == endingLost:
			// No command ran in it, so the claim can go to a new sandbox.
			if err := s.store.DeleteIdempotency(ctx, claim.Token, id); err != nil {
				return sandbox, err
			}
			return sandbox, errEarlierRefused()
		case sandbox.EndedAt != nil:
			return sandbox, nil
		}
		if err := pace.Pause(ctx, lookAgain); err != nil {
			return sandbox, err
		}
	}
}

// AwaitStart returns a sandbox once it is no longer starting, or after so long.
func (s *Service) AwaitStart(ctx context.Context, p *auth.Principal, sandbox db.Sandbox, most time.Duration) (_ db.Sandbox, err error) {
	for until := time.Now().Add(most); err == nil && !sandbox.Started && sandbox.EndedAt == nil && time.Now().Before(until); {
		if err = pace.Pause(ctx, lookAgain); err == nil {
			sandbox, err = s.GetSandbox(ctx, p, sandbox.ID)
		}
	}
	return sandbox, err
}
