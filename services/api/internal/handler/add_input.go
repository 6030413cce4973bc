package handler

import (
	"context"
	"io"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/inputs"
)

func (h Files) AddInput(ctx context.Context, stream *connect.ClientStream[v1.AddInputRequest]) (*v1.FileInfo, error) {
	p, receive := auth.From(ctx), receiver(stream)
	first, err := receive()
	if err != nil {
		return nil, err
	}
	header := first.Header
	if header == nil {
		return nil, errNoHeader()
	}
	if err := admit.InputName("header.path", header.Path); err != nil {
		return nil, err
	}
	var body io.Reader = &inputBody{receive: receive, data: first.Data, done: first.Done}
	if first.Redact {
		if body, err = inputs.Redacting(p, header.Path, body); err != nil {
			return nil, err
		}
	}
	if first.Label != "" {
		if err := h.Compute.LabelSandbox(ctx, p, header.SandboxId, first.Label); err != nil {
			return nil, err
		}
	}
	var buffer []byte
	return upload(ctx, h, fileHost.AddInput, details{"kind": "input", "label": first.Label}, func() (*v1.AddInputRequest, error) {
		if buffer == nil {
			buffer = make([]byte, uploadPieceBytes)
			return &v1.AddInputRequest{Header: header}, nil
		}
		n, err := body.Read(buffer)
		if err != nil && err != io.EOF {
			return nil, err
		}
		return &v1.AddInputRequest{Data: buffer[:n], Done: err == io.EOF}, nil
	})
}

// inputBody reads the data of an input's messages. It ends with io.EOF only after the one with `done`.
type inputBody struct {
	receive func() (*v1.AddInputRequest, error)
	data    []byte
	done    bool
}

func (b *inputBody) Read(into []byte) (int, error) {
	for len(b.data) == 0 {
		if b.done {
			return 0, io.EOF
		}
		next, err := b.receive()
		if err != nil {
			return 0, err
		}
		if next.Header != nil || next.Label != "" || next.Redact {
			return 0, fault.Invalid("header", "only the first message of an upload has one, or `label` or `redact`")
		}
		b.data, b.done = next.Data, next.Done
	}
	n := copy(into, b.data)
	b.data = b.data[n:]
	return n, nil
}
