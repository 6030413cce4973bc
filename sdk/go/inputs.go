package glovebox

import (
	"context"
	"io"
	"iter"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// InputOptions say how an input is treated on its way to a sandbox.
type InputOptions struct {
	// Label, such as `confidential`, stays on the sandbox's task for life. From then on the task reaches only rules that accept it.
	Label string
	// Redact replaces personal data and keys with placeholders. Only text can be redacted.
	Redact bool
}

// AddInput places what r holds, read-only, at /inputs/name.
func (s *Sandbox) AddInput(ctx context.Context, name string, r io.Reader) (*FileInfo, error) {
	return s.AddInputWith(ctx, name, r, InputOptions{})
}

// AddInputWith is [Sandbox.AddInput] for an input that is labelled or redacted.
func (s *Sandbox) AddInputWith(ctx context.Context, name string, r io.Reader, options InputOptions) (*FileInfo, error) {
	header := &gloveboxv1.UploadHeader{SandboxId: s.ID, Path: name}
	return upload(ctx, s.client.Files.AddInput, header, r, func(p piece) *gloveboxv1.AddInputRequest {
		if p.header != nil {
			return &gloveboxv1.AddInputRequest{Header: p.header, Label: options.Label, Redact: options.Redact}
		}
		return &gloveboxv1.AddInputRequest{Data: p.data, Done: p.done}
	})
}

// CreateInput stores a file for [Input].InputId, once, however often the call has to be repeated.
func (c *Client) CreateInput(ctx context.Context, name string, content []byte, options InputOptions) (*gloveboxv1.StoredInput, error) {
	return repeat(forCreate(ctx), c, c.Inputs.CreateInput, &gloveboxv1.CreateInputRequest{
		Name: name, Content: content, Label: options.Label, Redact: options.Redact,
	})
}

// ListInputs yields the stored inputs, newest first.
func (c *Client) ListInputs(ctx context.Context) iter.Seq2[*gloveboxv1.StoredInput, error] {
	return pages(ctx, c, c.Inputs.ListInputs, func(token string) *gloveboxv1.ListInputsRequest {
		return &gloveboxv1.ListInputsRequest{PageToken: token}
	})
}
