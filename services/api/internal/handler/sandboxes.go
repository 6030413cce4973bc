package handler

import (
	"context"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Sandboxes is glovebox.v1.SandboxService.
type Sandboxes struct{ Compute *compute.Service }

func (h Sandboxes) CreateSandbox(ctx context.Context, req *v1.CreateSandboxRequest) (*v1.Sandbox, error) {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return reply(sandboxMessage)(h.Compute.CreateSandbox(ctx, auth.From(ctx), req, claim))
}

func (h Sandboxes) GetSandbox(ctx context.Context, req *v1.GetSandboxRequest) (*v1.Sandbox, error) {
	return reply(sandboxMessage)(h.Compute.GetSandbox(ctx, auth.From(ctx), req.Id))
}

func (h Sandboxes) ListSandboxes(ctx context.Context, req *v1.ListSandboxesRequest) (*v1.ListSandboxesResponse, error) {
	sandboxes, next, err := h.Compute.ListSandboxes(ctx, auth.From(ctx), req)
	return &v1.ListSandboxesResponse{Items: each(sandboxes, sandboxMessage), NextPageToken: next}, err
}

func (h Sandboxes) ExtendSandbox(ctx context.Context, req *v1.ExtendSandboxRequest) (*v1.Sandbox, error) {
	return reply(sandboxMessage)(h.Compute.ExtendSandbox(ctx, auth.From(ctx), req))
}

func (h Sandboxes) KillSandbox(ctx context.Context, req *v1.KillSandboxRequest) (*v1.Sandbox, error) {
	return reply(sandboxMessage)(h.Compute.KillSandbox(ctx, auth.From(ctx), req.Id))
}

func sandboxMessage(s db.Sandbox) *v1.Sandbox {
	state := "starting"
	if s.EndedAt != nil {
		state = "ended"
	} else if s.Started {
		state = "running"
	}
	return &v1.Sandbox{
		Id: s.ID, State: state, Ending: s.Ending, TaskId: s.TaskID, HostId: s.HostID, Warm: s.Warm,
		Trust: s.Trust, Isolation: s.Isolation, Template: s.Template, TemplateDigest: s.TemplateDigest,
		Cpus: float64(s.MilliCpus) / 1000, MemoryMib: uint32(s.MemoryMib), DiskMib: uint32(s.DiskMib), MaxProcesses: uint32(s.MaxProcesses),
		CreatedAt: timestamp(&s.CreatedAt), ExpiresAt: timestamp(&s.ExpiresAt), EndedAt: timestamp(s.EndedAt),
	}
}
