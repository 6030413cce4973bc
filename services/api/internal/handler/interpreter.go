package handler

import (
	"context"

	"connectrpc.com/connect"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/cells"
)

// Interpreter is glovebox.v1.InterpreterService.
type Interpreter struct{ Cells *cells.Service }

func (h Interpreter) RunCell(ctx context.Context, req *v1.RunCellRequest) (*v1.Cell, error) {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return reply(cellMessage)(h.Cells.Run(ctx, auth.From(ctx), req, claim))
}

func (h Interpreter) StreamCell(ctx context.Context, req *v1.StreamCellRequest, stream *connect.ServerStream[v1.CellEvent]) error {
	claim, err := claimOf(ctx, req.Cell)
	if err != nil {
		return err
	}
	return h.Cells.Stream(ctx, auth.From(ctx), req.Cell, claim, cellSink{stream})
}

func (h Interpreter) AttachCell(ctx context.Context, req *v1.AttachCellRequest, stream *connect.ServerStream[v1.CellEvent]) error {
	return h.Cells.Attach(ctx, auth.From(ctx), req, cellSink{stream})
}

func (h Interpreter) InterruptCell(ctx context.Context, req *v1.InterruptCellRequest) (*v1.InterruptCellResponse, error) {
	return &v1.InterruptCellResponse{}, h.Cells.Interrupt(ctx, auth.From(ctx), req.Id)
}

func (h Interpreter) CreateKernel(ctx context.Context, req *v1.CreateKernelRequest) (*v1.Kernel, error) {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return h.Cells.CreateKernel(ctx, auth.From(ctx), req, claim)
}

func (h Interpreter) ListKernels(ctx context.Context, req *v1.ListKernelsRequest) (*v1.ListKernelsResponse, error) {
	kernels, err := h.Cells.ListKernels(ctx, auth.From(ctx), req.SandboxId)
	return &v1.ListKernelsResponse{Items: kernels}, err
}

func (h Interpreter) RestartKernel(ctx context.Context, req *v1.RestartKernelRequest) (*v1.Kernel, error) {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return h.Cells.RestartKernel(ctx, auth.From(ctx), req, claim)
}

func (h Interpreter) DeleteKernel(ctx context.Context, req *v1.DeleteKernelRequest) (*v1.DeleteKernelResponse, error) {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return nil, err
	}
	return &v1.DeleteKernelResponse{}, h.Cells.DeleteKernel(ctx, auth.From(ctx), req, claim)
}

type cellSink struct {
	stream *connect.ServerStream[v1.CellEvent]
}

func (s cellSink) Started(cell cells.Cell, offset uint64) error {
	return s.stream.Send(&v1.CellEvent{Event: &v1.CellEvent_Started{Started: cellMessage(cell)}, Offset: offset})
}

func (s cellSink) Event(event *v1.CellEvent) error { return s.stream.Send(event) }

func (s cellSink) Finished(cell cells.Cell, offset uint64) error {
	return s.stream.Send(&v1.CellEvent{Event: &v1.CellEvent_Finished{Finished: cellMessage(cell)}, Offset: offset})
}

func cellMessage(cell cells.Cell) *v1.Cell {
	cell.Denials = denials(cell.Run.Run)
	return cell.Cell
}
