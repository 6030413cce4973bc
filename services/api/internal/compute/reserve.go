package compute

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
	"github.com/glovebox-dev/glovebox/services/api/internal/volumes"
)

// maxAttempts bounds how often one create is placed again after a refusal.
const maxAttempts = 4

// newsTime lets the heartbeat of a host that has refused reach the scheduler, which would otherwise name it again.
const newsTime = 125 * time.Millisecond

// order is a request for a new sandbox, on its own or for one run.
type order struct {
	admit.SandboxRequest
	claim idempotency.Claim
	life  time.Duration
	needs Needs
	// runID, command and user are set for a sandbox that is made for one run.
	runID   string
	command []string
	tag     string
	user    string
	// streamed is set for a run whose output is kept for a reader.
	streamed bool
	// approved is set for an order that has waited at the gate, and whose grant has been spent.
	approved *Execution
	// from is the snapshot to start from, and resumes the id of the paused sandbox that it holds.
	from      *db.Snapshot
	resumes   string
	idlePause time.Duration
	settings  settings
	// call is set, by reserve, for the sandbox of a tool call.
	call *toolCall
	// mounts are set by reserve too, with the marks that they pass on.
	mounts      volumes.Mounts
	volumeMarks volumes.Marks
}

// envNames lists the variables that the sandbox is given, with those of its snapshot.
func (o order) envNames() []string {
	names := slices.Collect(maps.Keys(o.GetEnv()))
	if o.from != nil {
		names = append(names, o.from.EnvNames...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// reservation is a sandbox that the database has, and what its host is to be told.
type reservation struct {
	sandbox db.Sandbox
	spec    *hostv1.SandboxSpec
	policy  string
	// user is the order's, or its template's.
	user string
}

// reserve admits an order, has it placed, and commits it with its quota. The
// host has not been told yet. For an order that must wait for an approval the error is an [*Execution].
func (s *Service) reserve(ctx context.Context, p *auth.Principal, o order) (reservation, error) {
	task, err := s.taskOfOrder(ctx, p, &o)
	if err != nil {
		return reservation{}, err
	}
	plan, err := admit.Sandbox(o, task.Policy, s.permits.Parse, &p.Tenant)
	if err != nil {
		return reservation{}, err
	}
	if err := s.permits.Admit(ctx, p, task, plan.Trust); err != nil {
		return reservation{}, err
	}
	if err := s.resolveTemplate(ctx, p.Tenant.Name, &o, plan); err != nil {
		return reservation{}, err
	}
	files, labels, err := s.inputs.Prepare(ctx, p, o.GetInputs())
	if err != nil {
		return reservation{}, err
	}
	if labels, err = s.admitSnapshot(ctx, o.from, task, labels); err != nil {
		return reservation{}, err
	}
	if labels, err = s.admitVolumes(ctx, p, &o, plan, labels); err != nil {
		return reservation{}, err
	}
	if err := s.joinAskers(ctx, p, task.ID, task.KeyID); err != nil {
		return reservation{}, err
	}
	if err := s.inheritAskers(ctx, p, o, &task); err != nil {
		return reservation{}, err
	}
	if err := s.passGate(ctx, p, o, admitted{task, plan, files, labels}); err != nil {
		return reservation{}, err
	}
	sandbox, err := s.place(ctx, p, o, plan)
	if err != nil {
		return reservation{}, err
	}
	sandbox.TaskID, sandbox.OwnerKeyID, sandbox.SingleRun = task.ID, task.KeyID, o.runID != ""
	if !sandbox.SingleRun {
		sandbox.EnvNames = o.envNames()
	}
	noteOrigin(&sandbox, o)
	if o.GetTaskId() == "" {
		task.Labels = labels // A new task is committed with them, and has no other sandbox.
	} else if len(labels) > 0 {
		if err := s.label(ctx, p.Tenant.Name, p.KeyID, task.ID, "inputs", labels); err != nil {
			return reservation{}, err
		}
	}
	sandbox.CreatedAt = now()
	sandbox.ExpiresAt = sandbox.CreatedAt.Add(o.life)
	if err := s.insertSandbox(ctx, p, o, task, sandbox, files); err != nil {
		return reservation{}, err
	}
	return reservation{sandbox: sandbox, policy: task.Policy, user: o.user, spec: &hostv1.SandboxSpec{
		Id: sandbox.ID, Tenant: sandbox.Tenant, TaskId: task.ID, Shape: plan.Shape, Inputs: unlabelled(files), Dedicated: admit.Dedicated(plan.Trust),
	}}, nil
}

func (s *Service) insertSandbox(ctx context.Context, p *auth.Principal, o order, task db.Task, sandbox db.Sandbox, files []*v1.Input) error {
	announced := [][]byte{sandboxCreated(sandbox, task.Policy, p.KeyID)}
	if o.GetTaskId() == "" && len(task.Labels) > 0 {
		announced = append(announced, taskLabelled(sandbox.Tenant, p.KeyID, task.ID, task.Labels))
	}
	for _, file := range files {
		announced = append(announced, inputGiven(sandbox, file, p.KeyID))
	}
	if o.runID != "" {
		announced = append(announced, runStarted(runIn(sandbox, o.runID, o.command), o.user, sandbox.CallID, p.KeyID))
	}
	// Not ctx: a caller that hangs up must not leave the commit in doubt.
	inserted, err := s.commitSandbox(p, o, db.InsertSandboxParams{
		Tenant: sandbox.Tenant, ID: sandbox.ID, TaskID: sandbox.TaskID, OwnerKeyID: sandbox.OwnerKeyID,
		NewTask: o.GetTaskId() == "", Policy: task.Policy, Labels: task.Labels, CoAskers: task.CoAskers, EnvNames: sandbox.EnvNames,
		HostID: sandbox.HostID, HostAddress: sandbox.HostAddress,
		Trust: sandbox.Trust, Isolation: sandbox.Isolation, Template: sandbox.Template,
		MilliCpus: sandbox.MilliCpus, MemoryMib: sandbox.MemoryMib, DiskMib: sandbox.DiskMib, MaxProcesses: sandbox.MaxProcesses,
		CreatedAt: sandbox.CreatedAt, ExpiresAt: sandbox.ExpiresAt,
		SnapshotID: sandbox.SnapshotID, IdlePauseMs: sandbox.IdlePauseMs,
		CallID: sandbox.CallID, CallApprovalID: sandbox.CallApprovalID, CallPolicy: sandbox.CallPolicy,
		Metadata: sandbox.Metadata, Cwd: sandbox.Cwd, RenewalMs: sandbox.RenewalMs,
		RunID: o.runID, Command: o.command, Tag: o.tag,
		Token: o.claim.Token, Fingerprint: o.claim.Fingerprint, Events: announced,
	})
	if err != nil {
		return err
	}
	if inserted {
		s.events.Nudge()
		return nil
	}
	if _, err := s.taskFor(ctx, p, o); err != nil {
		return err // The task was stopped meanwhile, or reached its budget.
	}
	s.atQuota.Store(sandbox.Tenant, struct{}{})
	return errQuota(sandbox.Tenant, p.Tenant.MaxSandboxes)
}

// unlabelled returns inputs as a host may see them.
func unlabelled(files []*v1.Input) []*v1.Input {
	plain := make([]*v1.Input, len(files))
	for i, file := range files {
		plain[i] = &v1.Input{Name: file.Name, Content: file.Content}
	}
	return plain
}

func (s *Service) checkQuota(ctx context.Context, name string) error {
	tenant, err := s.store.GetTenant(ctx, name)
	if err != nil {
		return err
	}
	if tenant.LiveSandboxes >= tenant.MaxSandboxes {
		return errQuota(name, tenant.MaxSandboxes)
	}
	s.atQuota.Delete(name)
	return nil
}

func errQuota(tenant string, most int32) error {
	return fault.New(connect.CodeResourceExhausted,
		"tenant %s has reached its max_sandboxes of %d; kill a sandbox, wait for one to end, or ask an operator to raise it", tenant, most)
}

// refusal is the error of a start that certainly did not happen.
type refusal struct {
	error
	// curable means that the same request may work if it is placed again.
	curable bool
}

func (r refusal) Unwrap() error { return r.error }

func refusalOf(err error, newSandbox bool) refusal {
	return refusal{hosts.Explain(err), newSandbox && connect.CodeOf(err) == connect.CodeResourceExhausted}
}

// errEarlierRefused is what a repeat gets when the create that it joined was refused.
func errEarlierRefused() error {
	return refusal{fault.New(connect.CodeAborted, "a concurrent request with this %s was refused; try again", idempotency.Header), true}
}

// untilStarted repeats a create for as long as it meets refusals that a repeat may cure.
func untilStarted[T any](create func() (T, error)) (T, error) {
	for attempt := 1; ; attempt++ {
		made, err := create()
		if refused, ok := errors.AsType[refusal](err); !ok || !refused.curable || attempt == maxAttempts {
			return made, err
		}
		time.Sleep(time.Duration(attempt) * newsTime)
	}
}

// wasRefused reports whether waiting for a run failed because it was refused, and its row deleted.
func wasRefused(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused || connect.CodeOf(err) == connect.CodeNotFound
}
