package handler

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
	"github.com/glovebox-dev/glovebox/services/api/internal/volumes"
)

// Sandboxes is glovebox.v1.SandboxService.
type Sandboxes struct{ Compute *compute.Service }

func (h Sandboxes) CreateSandbox(ctx context.Context, req *v1.CreateSandboxRequest) (*v1.Sandbox, error) {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return orWaiting(waitingSandbox)(reply(sandboxMessage)(h.Compute.CreateSandbox(ctx, auth.From(ctx), req, claim)))
}

func (h Sandboxes) GetSandbox(ctx context.Context, req *v1.GetSandboxRequest) (*v1.Sandbox, error) {
	p := auth.From(ctx)
	sandbox, err := h.Compute.GetSandbox(ctx, p, req.Id)
	e, err := executionBehind(ctx, h.Compute, ids.Sandbox, req.Id, err)
	if e != nil {
		if e, err = h.Compute.AwaitExecution(ctx, p, e, req.Wait.AsDuration()); err != nil || !e.Started() {
			return reply(waitingSandbox)(e, err)
		}
		sandbox, err = h.Compute.GetSandbox(ctx, p, req.Id)
	}
	if err == nil && req.Wait != nil {
		sandbox, err = h.Compute.AwaitStart(ctx, p, sandbox, req.Wait.AsDuration())
	}
	return reply(sandboxMessage)(sandbox, err)
}

func (h Sandboxes) ListSandboxes(ctx context.Context, req *v1.ListSandboxesRequest) (*v1.ListSandboxesResponse, error) {
	sandboxes, next, err := h.Compute.ListSandboxes(ctx, auth.From(ctx), req)
	return &v1.ListSandboxesResponse{Items: each(sandboxes, sandboxMessage), NextPageToken: next}, err
}

func (h Sandboxes) ExtendSandbox(ctx context.Context, req *v1.ExtendSandboxRequest) (*v1.Sandbox, error) {
	return reply(sandboxMessage)(h.Compute.ExtendSandbox(ctx, auth.From(ctx), req))
}

func (h Sandboxes) KillSandbox(ctx context.Context, req *v1.KillSandboxRequest) (*v1.Sandbox, error) {
	p := auth.From(ctx)
	sandbox, err := h.Compute.KillSandbox(ctx, p, req.Id)
	e, err := executionBehind(ctx, h.Compute, ids.Sandbox, req.Id, err)
	if e != nil {
		if e, err = h.Compute.Withdraw(ctx, p, e); err != nil || !e.Started() {
			return reply(waitingSandbox)(e, err)
		}
		sandbox, err = h.Compute.KillSandbox(ctx, p, req.Id)
	}
	if err != nil {
		return nil, err
	}
	killed := sandboxMessage(sandbox)
	killed.Message = h.Compute.Volumes.Unsaved(ctx, sandbox)
	return killed, nil
}

func sandboxMessage(s db.Sandbox) *v1.Sandbox {
	state := "starting"
	if s.EndedAt != nil {
		state = "ended"
	} else if s.Started {
		state = cmp.Or(s.Phase, "running")
	}
	var idlePause *durationpb.Duration
	if s.IdlePauseMs > 0 {
		idlePause = durationpb.New(time.Duration(s.IdlePauseMs) * time.Millisecond)
	}
	return &v1.Sandbox{
		Id: s.ID, State: state, Ending: s.Ending, TaskId: s.TaskID, HostId: s.HostID, Warm: s.Warm, Emulated: s.Emulated,
		Trust: s.Trust, Isolation: s.Isolation, Template: s.Template, TemplateDigest: s.TemplateDigest,
		Cpus: float64(s.MilliCpus) / 1000, MemoryMib: uint32(s.MemoryMib), DiskMib: uint32(s.DiskMib), MaxProcesses: uint32(s.MaxProcesses),
		CreatedAt: timestamp(&s.CreatedAt), ExpiresAt: timestamp(cmp.Or(s.PausedUntil, &s.ExpiresAt)), EndedAt: timestamp(s.EndedAt),
		SnapshotId: s.SnapshotID, IdlePause: idlePause, PausedAt: timestamp(s.PausedAt), Idle: s.Idle, CallId: s.CallID,
		Metadata: admit.MetadataOf(s.Metadata), Cwd: s.Cwd, OnExpiry: compute.OnExpiry(s.RenewalMs > 0), Volumes: volumes.MountsOf(s).Shown(),
	}
}
