package hostagent

import (
	"context"
	"errors"
	"io"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
)

func (h handler) PauseSandbox(ctx context.Context, request *hostv1.PauseSandboxRequest) (*hostv1.PauseSandboxResponse, error) {
	s, err := h.table.Find(ctx, request.SandboxId)
	if err != nil {
		return nil, err
	}
	frozen, err := s.Pause(request)
	return &hostv1.PauseSandboxResponse{Frozen: frozen}, err
}

func (h handler) ResumeSandbox(ctx context.Context, request *hostv1.ResumeSandboxRequest) (*hostv1.Started, error) {
	s, err := h.table.Resume(ctx, request.SandboxId, request.Turn)
	if err != nil {
		return nil, err
	}
	return s.Describe(), nil
}

func (h handler) SaveSandbox(ctx context.Context, request *hostv1.SaveSandboxRequest, stream *connect.ServerStream[hostv1.SnapshotPiece]) error {
	s, err := h.table.Find(ctx, request.SandboxId)
	if err != nil {
		return err
	}
	return s.Save(ctx, request.Turn, stream.Send)
}

func (h handler) RestoreSandbox(ctx context.Context, stream *connect.ClientStream[hostv1.RestoreSandboxRequest]) (*hostv1.Started, error) {
	if !stream.Receive() || stream.Msg().GetSandbox().GetShape() == nil {
		return nil, connect.NewError(connect.CodeInvalidArgument, errors.New("the first message must describe the sandbox"))
	}
	s, err := h.table.Restore(ctx, stream.Msg().Sandbox, &snapshotReader{stream: stream})
	if err != nil {
		return nil, err
	}
	return s.Describe(), nil
}

// snapshotReader ends with io.EOF only after `done`.
type snapshotReader struct {
	stream *connect.ClientStream[hostv1.RestoreSandboxRequest]
	data   []byte
}

func (r *snapshotReader) Read(buffer []byte) (int, error) {
	for len(r.data) == 0 {
		if r.stream.Msg().GetDone() {
			return 0, io.EOF
		} else if !r.stream.Receive() {
			return 0, io.ErrUnexpectedEOF
		}
		r.data = r.stream.Msg().Data
	}
	n := copy(buffer, r.data)
	r.data = r.data[n:]
	return n, nil
}
