package cells

import (
	"cmp"
	"context"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
)

var languages = []string{cellwire.Python, cellwire.JavaScript}

func checkKernelID(id string) error {
	if !ids.Kernel.Valid(id) && !slices.Contains(languages, id) {
		return fault.NotFound("kernel", id)
	}
	return nil
}

// CreateKernel returns once a new kernel takes cells.
func (s *Service) CreateKernel(ctx context.Context, p *auth.Principal, req *v1.CreateKernelRequest, claim idempotency.Claim) (*v1.Kernel, error) {
	language := cmp.Or(req.Language, cellwire.Python)
	command := call(req.SandboxId, cellwire.Create, ids.Kernel.New(), language)
	command.Cwd = req.Cwd
	run, kernels, err := s.ask(ctx, p, command, claim)
	if err != nil {
		return nil, err
	}
	// A repeat gets the first one's run, and so its id.
	return &v1.Kernel{Id: run.Command[2], Language: language, Cwd: first(kernels).GetCwd()}, nil
}

// ListKernels lists a sandbox's kernels, oldest first.
func (s *Service) ListKernels(ctx context.Context, p *auth.Principal, sandboxID string) ([]*v1.Kernel, error) {
	run, kernels, err := s.ask(ctx, p, call(sandboxID, cellwire.List), idempotency.Claim{})
	if err == nil && run.Withheld {
		return nil, fault.Denied("%s", run.Message)
	}
	return kernels, err
}

// RestartKernel returns once a kernel takes cells again, with an empty state.
func (s *Service) RestartKernel(ctx context.Context, p *auth.Principal, req *v1.RestartKernelRequest, claim idempotency.Claim) (*v1.Kernel, error) {
	if err := checkKernelID(req.Id); err != nil {
		return nil, err
	}
	_, kernels, err := s.ask(ctx, p, call(req.SandboxId, cellwire.Restart, req.Id), claim)
	if err != nil {
		return nil, err
	}
	return &v1.Kernel{Id: req.Id, Language: first(kernels).GetLanguage(), Cwd: first(kernels).GetCwd()}, nil
}

// DeleteKernel ends a kernel. A default one starts again with its next cell.
func (s *Service) DeleteKernel(ctx context.Context, p *auth.Principal, req *v1.DeleteKernelRequest, claim idempotency.Claim) error {
	if err := checkKernelID(req.Id); err != nil {
		return err
	}
	_, _, err := s.ask(ctx, p, call(req.SandboxId, cellwire.Delete, req.Id), claim)
	return err
}

// ask makes a call about kernels, and returns those in its answer.
func (s *Service) ask(ctx context.Context, p *auth.Principal, command *v1.CreateRunRequest, claim idempotency.Claim) (compute.Run, []*v1.Kernel, error) {
	run, err := s.Compute.CreateRun(ctx, p, command, claim)
	if err != nil {
		return run, nil, err
	}
	end := readEnd(run, kept(run, 1).Data)
	if err := refusal(run, end); err != nil {
		return run, nil, err
	} else if run.ExitCode != cellwire.ExitOK {
		return run, nil, fault.Precondition("%s", join("the call did not finish", end.Message, run.Message))
	}
	var kernels []*v1.Kernel
	for _, each := range end.Kernels {
		if checkKernelID(each.ID) == nil && slices.Contains(languages, each.Language) {
			kernels = append(kernels, &v1.Kernel{Id: each.ID, Language: each.Language, Cwd: each.Cwd})
		}
	}
	return run, kernels, nil
}

func first(kernels []*v1.Kernel) *v1.Kernel {
	if len(kernels) == 0 {
		return nil
	}
	return kernels[0]
}
