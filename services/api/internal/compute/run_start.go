package compute

import (
	"context"
	"errors"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// launch is a start that the database has and the host has not.
type launch struct {
	request *hostv1.StartRunRequest
	claim   idempotency.Claim
	// approved is as in an order.
	approved *Execution
	// turn is that of the live sandbox that the run is for.
	turn  int64
	trace telemetry.Trace
}

func newLaunch(ctx context.Context, req *v1.CreateRunRequest, claim idempotency.Claim, until milestone) *launch {
	return &launch{claim: claim, trace: telemetry.TraceOf(ctx), request: &hostv1.StartRunRequest{Run: runSpec(req, until), Quiet: until == finished}}
}

// CreateRun runs a command. It returns when the command has finished or, in the background, started.
// For a run that waits at the gate, or was denied there, the error is an [*Execution].
func (s *Service) CreateRun(ctx context.Context, p *auth.Principal, req *v1.CreateRunRequest, claim idempotency.Claim) (Run, error) {
	until := finished
	if req.Background {
		until = started
	}
	run, err := s.startRun(ctx, p, req, claim, until)
	if err != nil {
		return run, err
	}
	return run, s.loadOutput(ctx, &run)
}

// StreamRun runs a command and sends all that becomes of it.
func (s *Service) StreamRun(ctx context.Context, p *auth.Principal, req *v1.CreateRunRequest, claim idempotency.Claim, to WaitingSink) error {
	run, err := s.startRun(ctx, p, req, claim, started)
	if waiting, ok := errors.AsType[*Execution](err); ok {
		if over, err := s.StreamWait(ctx, p, waiting, to); over || err != nil {
			return err
		}
		run, err = s.await(ctx, p.Tenant.Name, waiting.RunID, started)
	}
	if err != nil {
		return err
	}
	var from offsets
	if !req.DropOutput {
		from = offsets{new(uint64), new(uint64)}
	}
	return s.stream(ctx, run, from, to)
}

func (s *Service) startRun(ctx context.Context, p *auth.Principal, req *v1.CreateRunRequest, claim idempotency.Claim, until milestone) (Run, error) {
	if err := admit.Command(req); err != nil {
		return Run{}, err
	}
	if req.Detachable && req.DropOutput {
		return Run{}, fault.Invalid("detachable", "cannot go with drop_output, which never makes the command wait")
	}
	record := s.recordInNewSandbox
	if req.SandboxId != "" {
		record = s.recordInLiveSandbox
	}
	return untilStarted(func() (Run, error) {
		start := newLaunch(ctx, req, claim, until)
		var row db.Run
		earlier, err := s.claims.Once(ctx, claim, func() (err error) {
			row, err = record(ctx, p, req, start)
			return err
		})
		if earlier, err = s.unlessWaiting(ctx, p, earlier, err); err != nil {
			return Run{}, err
		}
		if earlier == "" {
			defer s.killIfAbandoned(ctx, p, req, row.ID)
			return s.awaitThrough(ctx, s.finalizerOf(row, start), row, until)
		}
		defer s.killIfAbandoned(ctx, p, req, earlier)
		run, err := s.await(ctx, p.Tenant.Name, earlier, until)
		if wasRefused(err) {
			err = errEarlierRefused()
		}
		return run, err
	})
}

func runSpec(req *v1.CreateRunRequest, until milestone) *hostv1.RunSpec {
	keep := hostv1.Keep_KEEP_ALL
	if until == finished {
		keep = hostv1.Keep_KEEP_HEAD
	} else if req.DropOutput {
		keep = hostv1.Keep_KEEP_TAIL
	} else if req.Detachable {
		keep = hostv1.Keep_KEEP_ATTACHED
	}
	return &hostv1.RunSpec{
		Id: ids.Run.New(), Command: req.Command, Env: req.Env, User: req.User, Cwd: req.Cwd,
		Timeout: req.Timeout, OpenStdin: req.OpenStdin, Terminal: req.Terminal, Keep: keep, SpareChildren: req.SpareChildren,
	}
}

// recordInNewSandbox commits a run with a sandbox of its own, and completes start.
func (s *Service) recordInNewSandbox(ctx context.Context, p *auth.Principal, req *v1.CreateRunRequest, start *launch) (db.Run, error) {
	timeout, err := admit.Lifetime("timeout", req.Timeout, admit.DefaultTimeout, &p.Tenant)
	if err != nil {
		return db.Run{}, err
	}
	id := start.request.Run.Id
	made, err := s.reserve(ctx, p, order{
		SandboxRequest: req, claim: start.claim, life: timeout, runID: id, command: req.Command, tag: req.Tag, user: req.User,
		streamed: !start.request.Quiet, approved: start.approved,
	})
	if err != nil {
		return db.Run{}, err
	}
	start.request.Run.Timeout, start.request.Run.User = durationpb.New(timeout), made.user
	start.request.Place = &hostv1.StartRunRequest_Sandbox{Sandbox: made.spec}
	start.request.Run.Env = s.permits.Env(s.life, made.sandbox, made.policy, req.Env)
	run := runIn(made.sandbox, id, req.Command)
	run.Tag = req.Tag
	return run, nil
}

// recordInLiveSandbox commits a run in the sandbox that req names, and completes start.
func (s *Service) recordInLiveSandbox(ctx context.Context, p *auth.Principal, req *v1.CreateRunRequest, start *launch) (db.Run, error) {
	sandbox, err := s.sharedSandbox(ctx, p, req.SandboxId)
	if err != nil {
		return db.Run{}, err
	}
	if err := admit.InLiveSandbox(req); err != nil {
		return db.Run{}, err
	}
	if err := s.checkCallIn(ctx, p, req.CallId, sandbox); err != nil {
		return db.Run{}, err
	}
	if _, err := admit.Lifetime("timeout", req.Timeout, 0, &p.Tenant); err != nil {
		return db.Run{}, err
	}
	if err := s.joinAskers(ctx, p, sandbox.TaskID, sandbox.OwnerKeyID); err != nil {
		return db.Run{}, err
	}
	if start.request.Run.User, err = s.userIn(ctx, sandbox, req.User); err != nil {
		return db.Run{}, err
	}
	start.request.Place, start.turn = &hostv1.StartRunRequest_SandboxId{SandboxId: sandbox.ID}, sandbox.Turn
	run := runIn(sandbox, start.request.Run.Id, req.Command)
	run.CreatedAt, run.Tag = now(), req.Tag
	defer s.events.Nudge()
	// Not ctx: a caller that hangs up must not leave the commit in doubt.
	policy, err := s.store.InsertRun(s.life, db.InsertRunParams{
		Tenant: run.Tenant, ID: run.ID, SandboxID: run.SandboxID, TaskID: run.TaskID, OwnerKeyID: run.OwnerKeyID,
		HostID: run.HostID, HostAddress: run.HostAddress, Isolation: run.Isolation, Command: run.Command, Tag: run.Tag, CreatedAt: run.CreatedAt,
		Token: start.claim.Token, Fingerprint: start.claim.Fingerprint, Event: runStarted(run, start.request.Run.User, req.CallId, p.KeyID),
	})
	if err != nil {
		return db.Run{}, err
	}
	start.request.Run.Env = s.permits.Env(s.life, sandbox, policyOf(sandbox, policy), req.Env)
	return run, nil
}

func runIn(sandbox db.Sandbox, id string, command []string) db.Run {
	return db.Run{
		Tenant: sandbox.Tenant, ID: id, SandboxID: sandbox.ID, TaskID: sandbox.TaskID, OwnerKeyID: sandbox.OwnerKeyID,
		HostID: sandbox.HostID, HostAddress: sandbox.HostAddress, Isolation: sandbox.Isolation,
		Command: command, OwnsSandbox: sandbox.SingleRun, Emulated: sandbox.Emulated, CreatedAt: sandbox.CreatedAt,
	}
}

func runEvent(kind string, run db.Run, byKeyID string, details map[string]string) []byte {
	return events.Encode(&v1.Event{
		Type: kind, Tenant: run.Tenant, KeyId: byKeyID, TaskId: run.TaskID, SandboxId: run.SandboxID, RunId: run.ID, Details: details,
	})
}
