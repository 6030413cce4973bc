package handler

import (
	"context"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/calls"
)

// Calls is glovebox.v1.CallService.
type Calls struct{ Calls *calls.Service }

func (h Calls) GetCaller(ctx context.Context, _ *v1.GetCallerRequest) (*v1.Caller, error) {
	return h.Calls.Caller(auth.From(ctx)), nil
}

func (h Calls) BeginCall(ctx context.Context, req *v1.BeginCallRequest) (*v1.BeginCallResponse, error) {
	return h.Calls.Begin(ctx, auth.From(ctx), req)
}

func (h Calls) KeepCall(ctx context.Context, req *v1.KeepCallRequest) (*v1.KeepCallResponse, error) {
	return &v1.KeepCallResponse{}, h.Calls.Keep(ctx, auth.From(ctx), req.Id)
}

func (h Calls) CheckCallRequest(ctx context.Context, req *v1.CheckCallRequestRequest) (*v1.CheckCallRequestResponse, error) {
	return &v1.CheckCallRequestResponse{}, h.Calls.CheckRequest(ctx, auth.From(ctx), req)
}

func (h Calls) EndCall(ctx context.Context, req *v1.EndCallRequest) (*v1.EndCallResponse, error) {
	return h.Calls.End(ctx, auth.From(ctx), req)
}

func (h Calls) StageCallResult(ctx context.Context, req *v1.StageCallResultRequest) (*v1.Artifact, error) {
	return h.Calls.Stage(ctx, auth.From(ctx), req)
}

func (h Calls) RecordToolChange(ctx context.Context, req *v1.RecordToolChangeRequest) (*v1.RecordToolChangeResponse, error) {
	return &v1.RecordToolChangeResponse{}, h.Calls.RecordChange(ctx, auth.From(ctx), req)
}
