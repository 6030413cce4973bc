package glovebox

import (
	"context"
	"iter"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// Stat describes a path, without following a final link. Here and in every
// other file call, a relative path starts at /workspace.
func (s *Sandbox) Stat(ctx context.Context, path string) (*FileInfo, error) {
	return repeat(ctx, s.client, s.client.Files.StatFile, &gloveboxv1.StatFileRequest{SandboxId: s.ID, User: s.user, Path: path})
}

// List yields a folder's entries by name.
func (s *Sandbox) List(ctx context.Context, path string) iter.Seq2[*FileInfo, error] {
	return pages(ctx, s.client, s.client.Files.ListFiles, func(token string) *gloveboxv1.ListFilesRequest {
		return &gloveboxv1.ListFilesRequest{SandboxId: s.ID, User: s.user, Path: path, PageToken: token}
	})
}

// MakeFolder makes a folder and its parents.
func (s *Sandbox) MakeFolder(ctx context.Context, path string) (*FileInfo, error) {
	return repeat(ctx, s.client, s.client.Files.MakeFolder, &gloveboxv1.MakeFolderRequest{SandboxId: s.ID, User: s.user, Path: path})
}

// Move renames a file or folder. It is not retried.
func (s *Sandbox) Move(ctx context.Context, path, destination string) (*FileInfo, error) {
	return s.client.Files.MoveFile(ctx, &gloveboxv1.MoveFileRequest{SandboxId: s.ID, User: s.user, Path: path, Destination: destination})
}

// Remove removes a file, a link or an empty folder. It is not retried.
func (s *Sandbox) Remove(ctx context.Context, path string) error { return s.remove(ctx, path, false) }

// RemoveAll removes a path with all it holds. It is not retried.
func (s *Sandbox) RemoveAll(ctx context.Context, path string) error { return s.remove(ctx, path, true) }

func (s *Sandbox) remove(ctx context.Context, path string, recursive bool) error {
	_, err := s.client.Files.RemoveFile(ctx, &gloveboxv1.RemoveFileRequest{SandboxId: s.ID, User: s.user, Path: path, Recursive: recursive})
	return err
}

// WatchOptions widen [Sandbox.Watch].
type WatchOptions struct {
	// Recursive watches the folders below too.
	Recursive bool
}

// Watch yields an event of type `ready`, then the changes in a folder. Changes
// are not stored, so a dropped connection is an error. Unless the caller leaves
// the loop, the last thing yielded is an error.
func (s *Sandbox) Watch(ctx context.Context, path string, options WatchOptions) iter.Seq2[*FileEvent, error] {
	open := func(ctx context.Context, request *gloveboxv1.WatchFilesRequest) (*connect.ServerStreamForClient[FileEvent], error) {
		return opened(s.client.Files.WatchFiles(ctx, request))
	}
	return func(yield func(*FileEvent, error) bool) {
		stream, err := repeat(ctx, s.client, open, &gloveboxv1.WatchFilesRequest{SandboxId: s.ID, User: s.user, Path: path, Recursive: options.Recursive})
		if err != nil {
			yield(nil, err)
			return
		}
		defer stream.Close()
		for yield(stream.Msg(), nil) {
			if !stream.Receive() {
				yield(nil, whyEnded(stream))
				return
			}
		}
	}
}
