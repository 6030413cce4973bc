package snapshots

import (
	"context"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/sealed"
)

const pieceSize = 512 << 10

// Unsent is the error of a restore that certainly started nothing, since its host never got the whole snapshot. It is fit for the caller.
type Unsent struct{ error }

func (u Unsent) Unwrap() error { return u.error }

// Restore has a host start a sandbox from the snapshot that spec names. Any error but [Unsent] is that of the call to the host.
func (s *Service) Restore(ctx context.Context, host *hosts.Client, spec *hostv1.SandboxSpec) (*hostv1.Started, error) {
	ctx, cancel := context.WithTimeout(ctx, TransferTimeout)
	defer cancel()
	content, err := s.open(ctx, spec.Tenant, spec.SnapshotId)
	if err != nil {
		return nil, Unsent{err}
	}
	defer content.Close()
	stream, err := host.RestoreSandbox(ctx)
	if err != nil {
		return nil, Unsent{hosts.Explain(err)}
	}
	buffer, done := make([]byte, pieceSize), false
	for sendErr := stream.Send(&hostv1.RestoreSandboxRequest{Sandbox: spec}); sendErr == nil && !done; {
		var n int
		if n, done, err = content.Fill(buffer); err != nil {
			_, _ = stream.CloseAndReceive() // The host has given up the start by the time it answers.
			return nil, Unsent{err}
		}
		sendErr = stream.Send(&hostv1.RestoreSandboxRequest{Data: buffer[:n], Done: done})
	}
	started, err := stream.CloseAndReceive()
	if err != nil && !done && !connect.IsWireError(err) {
		err = Unsent{hosts.Explain(err)}
	}
	return started, err
}

func (s *Service) open(ctx context.Context, tenant, id string) (*sealed.Opened, error) {
	row, err := s.Find(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	return s.objects.Open(ctx, objectOf(row))
}
