package handler

import (
	"context"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/inputs"
)

// Inputs is glovebox.v1.InputService.
type Inputs struct{ Inputs *inputs.Service }

func (h Inputs) CreateInput(ctx context.Context, req *v1.CreateInputRequest) (*v1.StoredInput, error) {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return reply(inputMessage)(h.Inputs.Create(ctx, auth.From(ctx), req, claim))
}

func (h Inputs) ListInputs(ctx context.Context, req *v1.ListInputsRequest) (*v1.ListInputsResponse, error) {
	stored, next, err := h.Inputs.List(ctx, auth.From(ctx), req)
	return &v1.ListInputsResponse{Items: each(stored, inputMessage), NextPageToken: next}, err
}

func (h Inputs) DeleteInput(ctx context.Context, req *v1.DeleteInputRequest) (*v1.DeleteInputResponse, error) {
	return &v1.DeleteInputResponse{}, h.Inputs.Delete(ctx, auth.From(ctx), req.Id)
}

func inputMessage(input inputs.Stored) *v1.StoredInput {
	return &v1.StoredInput{
		Id: input.ID, Name: input.Name, Label: input.Label, Redacted: input.Redacted,
		Size: uint32(input.Size), CreatedAt: timestamp(&input.CreatedAt),
	}
}
