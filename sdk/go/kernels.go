package glovebox

import (
	"context"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// KernelOptions describe a kernel to start.
type KernelOptions struct {
	// Language is `python`, the default, or `javascript`.
	Language string
	// Cwd is the folder that it starts in. Default that of a command.
	Cwd string
}

// CreateKernel starts a kernel with a state of its own.
func (s *Sandbox) CreateKernel(ctx context.Context, options KernelOptions) (*Kernel, error) {
	return repeat(forCreate(ctx), s.client, s.client.Interpreter.CreateKernel, &gloveboxv1.CreateKernelRequest{SandboxId: s.ID, Language: options.Language, Cwd: options.Cwd})
}

// ListKernels lists the sandbox's kernels, oldest first. A default one is there from its first use.
func (s *Sandbox) ListKernels(ctx context.Context) ([]*Kernel, error) {
	reply, err := repeat(ctx, s.client, s.client.Interpreter.ListKernels, &gloveboxv1.ListKernelsRequest{SandboxId: s.ID})
	return reply.GetItems(), err
}

// RestartKernel ends a kernel's cells and empties its state. A default kernel's id is its language.
func (s *Sandbox) RestartKernel(ctx context.Context, id string) (*Kernel, error) {
	return repeat(forCreate(ctx), s.client, s.client.Interpreter.RestartKernel, &gloveboxv1.RestartKernelRequest{SandboxId: s.ID, Id: id})
}

// DeleteKernel ends a kernel and its cells.
func (s *Sandbox) DeleteKernel(ctx context.Context, id string) error {
	_, err := repeat(forCreate(ctx), s.client, s.client.Interpreter.DeleteKernel, &gloveboxv1.DeleteKernelRequest{SandboxId: s.ID, Id: id})
	return err
}
