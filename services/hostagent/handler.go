package hostagent

import (
	"context"
	"errors"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/services/hostagent/cordon"
	"github.com/glovebox-dev/glovebox/services/hostagent/sandbox"
	"github.com/glovebox-dev/glovebox/services/hostagent/spool"
)

// handler serves HostService.
type handler struct {
	table  *sandbox.Table
	cordon *cordon.Switch
	spool  *spool.Spool
}

type frames = *connect.ServerStream[hostv1.RunFrame]

func (h handler) StartSandbox(ctx context.Context, request *hostv1.StartSandboxRequest) (*hostv1.Started, error) {
	s, err := h.table.Start(ctx, request.Sandbox, nil)
	if err != nil {
		return nil, err
	}
	return s.Describe(), nil
}

func (h handler) StartRun(ctx context.Context, request *hostv1.StartRunRequest, stream frames) error {
	var s *sandbox.Sandbox
	var err error
	if spec := request.GetSandbox(); spec != nil {
		s, err = h.table.Start(ctx, spec, request.Run)
	} else if s, err = h.table.Find(ctx, request.GetSandboxId(), request.Run.GetId()); connect.CodeOf(err) == connect.CodeNotFound {
		err.(*connect.Error).Meta().Set(rpc.RefusedKey, "1") //nolint:errorlint // Find returns it unwrapped.
	}
	if err != nil {
		return err
	}
	run, err := startRun(ctx, s, request.Run)
	if err != nil {
		return err
	}
	return run.Report(ctx, request.Quiet, stream.Send)
}

func startRun(ctx context.Context, s *sandbox.Sandbox, spec *hostv1.RunSpec) (*sandbox.Run, error) {
	if run, err := s.Run(spec.GetId(), false); err == nil {
		return run, nil
	}
	endCall, err := s.BeginCall(ctx)
	if paused, ok := errors.AsType[*connect.Error](err); ok {
		paused.Meta().Set(rpc.RefusedKey, "1")
	}
	if err != nil {
		return nil, err
	}
	defer endCall()
	s.JoinTrace(ctx)
	return s.StartRun(spec)
}

func announce(ctx context.Context, run *sandbox.Run, stream frames) error {
	if err := run.AwaitStart(ctx); err != nil {
		return err
	}
	return stream.Send(&hostv1.RunFrame{Started: run.Describe()})
}

// find settles, if asked to, that a run which is not there never will be.
func (h handler) find(ctx context.Context, sandboxID, runID string, settle bool) (*sandbox.Run, error) {
	var settled []string
	if settle {
		settled = []string{runID}
	}
	s, err := h.table.Find(ctx, sandboxID, settled...)
	if err != nil {
		return nil, err
	}
	return s.Run(runID, settle)
}

func (h handler) AwaitRun(ctx context.Context, request *hostv1.AwaitRunRequest, stream frames) error {
	run, err := h.find(ctx, request.SandboxId, request.RunId, true)
	if err != nil {
		return err
	}
	return run.Report(ctx, false, stream.Send)
}

func (h handler) AttachRun(ctx context.Context, request *hostv1.AttachRunRequest, stream frames) error {
	run, err := h.find(ctx, request.SandboxId, request.RunId, false)
	if err == nil {
		err = announce(ctx, run, stream)
	}
	if err != nil {
		return err
	}
	return run.Attach(ctx, [2]*uint64{request.StdoutOffset, request.StderrOffset}, stream.Send)
}

func (h handler) ControlRun(ctx context.Context, request *hostv1.ControlRunRequest) (*hostv1.ControlRunResponse, error) {
	run, err := h.find(ctx, request.SandboxId, request.RunId, false)
	if err != nil {
		return nil, err
	}
	offset, err := run.Control(ctx, request)
	return &hostv1.ControlRunResponse{InputOffset: offset}, err
}

func (h handler) ExtendSandbox(ctx context.Context, request *hostv1.ExtendSandboxRequest) (*hostv1.ExtendSandboxResponse, error) {
	s, err := h.table.Find(ctx, request.SandboxId)
	if err != nil {
		return nil, err
	}
	endCall, err := s.BeginCall(ctx)
	if err != nil {
		return nil, err
	}
	defer endCall()
	expires, err := s.Extend(request.Ttl.AsDuration(), request.Exact)
	return &hostv1.ExtendSandboxResponse{ExpiresAt: timestamppb.New(expires)}, err
}

func (h handler) KillSandbox(ctx context.Context, request *hostv1.KillSandboxRequest) (*hostv1.SandboxStatus, error) {
	h.table.Abandon(request.SandboxId)
	s, err := h.table.Find(ctx, request.SandboxId, request.SandboxId)
	if connect.CodeOf(err) == connect.CodeNotFound {
		return &hostv1.SandboxStatus{Id: request.SandboxId, Ending: "lost"}, nil
	} else if err == nil {
		err = s.Kill(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s.Status(), nil
}

func (h handler) Release(ctx context.Context, request *hostv1.ReleaseRequest) (*hostv1.ReleaseResponse, error) {
	if request.Turn != nil && request.RunId == "" {
		return &hostv1.ReleaseResponse{}, h.table.Leave(ctx, request.SandboxId, *request.Turn)
	}
	return &hostv1.ReleaseResponse{}, h.table.Release(ctx, request.SandboxId, request.RunId)
}

func (h handler) RefreshEgress(ctx context.Context, request *egressv1.RefreshRequest) (*egressv1.RefreshResponse, error) {
	return &egressv1.RefreshResponse{}, h.table.Egress.Refresh(ctx, request)
}

func (h handler) ListAttempts(ctx context.Context, request *egressv1.ListAttemptsRequest) (*egressv1.ListAttemptsResponse, error) {
	s, err := h.table.Find(ctx, request.SandboxId)
	if err != nil {
		return nil, err
	}
	attempts, err := s.Attempts(request.Since.AsTime())
	if err != nil {
		return nil, connect.NewError(connect.CodeUnavailable, errors.New("egress is not answering on the sandbox's host"))
	}
	return &egressv1.ListAttemptsResponse{Attempts: attempts}, nil
}

func (h handler) Inventory(context.Context, *hostv1.InventoryRequest) (*hostv1.InventoryResponse, error) {
	return &hostv1.InventoryResponse{Sandboxes: h.table.Inventory(), KeptVolumes: h.table.Shelf.Sandboxes(), Unconfirmed: !h.spool.Empty()}, nil
}

func (h handler) SetCordon(_ context.Context, request *hostv1.SetCordonRequest) (*hostv1.SetCordonResponse, error) {
	return &hostv1.SetCordonResponse{}, h.cordon.Set(request.Cordon)
}
