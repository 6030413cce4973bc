package compute

import (
	"context"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Files is one call's way to a live sandbox's files. All that Host answers must pass the screen.
type Files struct {
	*Screen
	Host gloveboxv1connect.FileServiceClient

	sandbox   db.Sandbox
	artifacts *artifacts.Service
}

// Files returns the files of a live sandbox that the caller may act on.
func (s *Service) Files(ctx context.Context, p *auth.Principal, sandboxID string) (*Files, error) {
	row, err := s.standing(ctx, p, sandboxID)
	if err != nil {
		return nil, err
	}
	screen := s.screen(p, row.Sandbox.Tenant, row.Sandbox.TaskID)
	screen.see(row.Labels)
	return &Files{Screen: screen, Host: s.hostOf(row.Sandbox).Files, sandbox: row.Sandbox, artifacts: s.artifacts}, nil
}

// Changed screens the host's answer to a call that changed path. Behind a closed
// screen the change stands, and the reply holds only the path that the caller gave.
func (f *Files) Changed(ctx context.Context, path string, info *v1.FileInfo, hostErr error) (*v1.FileInfo, error) {
	if hostErr != nil {
		return nil, f.Explain(ctx, hostErr)
	}
	if err := f.Look(ctx); err != nil {
		return nil, err
	}
	if f.Closed() {
		return &v1.FileInfo{Path: path}, nil
	}
	return info, nil
}

// Opener opens a stream of the host's.
type Opener[Message any] func(context.Context) (*connect.ServerStreamForClient[Message], error)

// Relay sends on a stream's messages until it ends or the screen closes.
func Relay[Message any](ctx context.Context, f *Files, open Opener[Message], send func(*Message) error) error {
	if f.Closed() {
		return f.Pass(ctx)
	}
	streaming, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := open(streaming)
	if err != nil {
		return f.Explain(ctx, err)
	}
	defer stream.Close()
	defer cancel() // Close would wait for the rest of the stream.
	for stream.Receive() {
		if err := f.Pass(ctx); err != nil {
			return err
		}
		if err := send(stream.Msg()); err != nil {
			return err
		}
	}
	return f.Explain(ctx, stream.Err())
}

// ReadFile sends a file or, once the screen closes, stages all of it.
func (f *Files) ReadFile(ctx context.Context, req *v1.ReadFileRequest, send func(*v1.FileChunk) error) error {
	from := func(offset uint64) Opener[v1.FileChunk] {
		return func(ctx context.Context) (*connect.ServerStreamForClient[v1.FileChunk], error) {
			return f.Host.ReadFile(ctx, &v1.ReadFileRequest{SandboxId: req.SandboxId, Path: req.Path, User: req.User, Offset: offset})
		}
	}
	if err := Relay(ctx, f, from(req.Offset), send); !f.Closed() {
		return err
	}
	return f.stage(ctx, artifacts.SourceFile, req.Path, from(0))
}

// ReadFolder is [Files.ReadFile] for a folder's archive.
func (f *Files) ReadFolder(ctx context.Context, req *v1.ReadFolderRequest, send func(*v1.FileChunk) error) error {
	open := func(ctx context.Context) (*connect.ServerStreamForClient[v1.FileChunk], error) {
		return f.Host.ReadFolder(ctx, req)
	}
	if err := Relay(ctx, f, open, send); !f.Closed() {
		return err
	}
	return f.stage(ctx, artifacts.SourceFolder, req.Path, open)
}

// stage makes an artifact of a download, and returns the refusal that names it.
func (f *Files) stage(ctx context.Context, source, path string, open Opener[v1.FileChunk]) error {
	streaming, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := open(streaming)
	if err != nil {
		return f.Explain(ctx, err)
	}
	defer stream.Close()
	defer cancel() // Close would wait for the rest of the stream.
	artifact, err := f.artifacts.Stage(ctx, artifacts.Origin{
		Tenant: f.sandbox.Tenant, TaskID: f.sandbox.TaskID, OwnerKeyID: f.sandbox.OwnerKeyID, SandboxID: f.sandbox.ID, Source: source, Path: path,
	}, artifacts.ReadChunks(stream))
	if hostErr := stream.Err(); hostErr != nil {
		return f.Explain(ctx, hostErr)
	} else if err != nil {
		return err
	}
	return fault.Denied("%s; %s", f.reason(), stagedAs("the "+source, artifact))
}
