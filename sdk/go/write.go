package glovebox

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// chunkSize is the most that one message of an upload or of standard input holds.
const chunkSize = 256 << 10

// WriteFile replaces a file with what r holds, making its parents. If r fails
// or the connection drops, the file stays as it was. A zero mode keeps the
// file's permission bits, or gives a new one 0644.
func (s *Sandbox) WriteFile(ctx context.Context, path string, r io.Reader, mode fs.FileMode) (*FileInfo, error) {
	return s.WriteFileWith(ctx, path, r, WriteOptions{Mode: mode})
}

// WriteOptions describe the file that [Sandbox.WriteFileWith] makes.
type WriteOptions struct {
	// Mode is as in [Sandbox.WriteFile].
	Mode fs.FileMode
	// Attributes become the file's extended attributes in the `user.` namespace. Those it had are dropped.
	Attributes map[string]string
}

// WriteFileWith is [Sandbox.WriteFile] with more to say about the file.
func (s *Sandbox) WriteFileWith(ctx context.Context, path string, r io.Reader, options WriteOptions) (*FileInfo, error) {
	header := &gloveboxv1.UploadHeader{SandboxId: s.ID, User: s.user, Path: path, Mode: uint32(options.Mode.Perm()), Attributes: options.Attributes}
	return upload(ctx, s.client.Files.WriteFile, header, r, func(p piece) *gloveboxv1.WriteFileRequest {
		return &gloveboxv1.WriteFileRequest{Header: p.header, Data: p.data, Done: p.done}
	})
}

// WriteFolder unpacks a tar archive into a folder.
func (s *Sandbox) WriteFolder(ctx context.Context, path string, archive io.Reader) (*FileInfo, error) {
	header := &gloveboxv1.UploadHeader{SandboxId: s.ID, User: s.user, Path: path}
	return upload(ctx, s.client.Files.WriteFolder, header, archive, func(p piece) *gloveboxv1.WriteFolderRequest {
		return &gloveboxv1.WriteFolderRequest{Header: p.header, Data: p.data, Done: p.done}
	})
}

// piece is what the kinds of upload message have in common.
type piece struct {
	header *gloveboxv1.UploadHeader
	data   []byte
	done   bool
}

// upload sends `done` only once source has reported its end.
func upload[Message, Reply any](
	ctx context.Context, open func(context.Context) (*connect.ClientStreamForClientSimple[Message, Reply], error),
	header *gloveboxv1.UploadHeader, source io.Reader, wrap func(piece) *Message,
) (*Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := open(ctx)
	if err != nil {
		return nil, err
	}
	buffer := make([]byte, chunkSize)
	sendErr := stream.Send(wrap(piece{header: header}))
	for done := false; sendErr == nil && !done; {
		n, err := source.Read(buffer)
		if done = err == io.EOF; err != nil && !done { // A wrapped EOF is a failure, as in io.Copy.
			cancel()
			_, _ = stream.CloseAndReceive()
			return nil, err
		}
		sendErr = stream.Send(wrap(piece{data: buffer[:n], done: done}))
	}
	info, err := stream.CloseAndReceive()
	if sendErr != nil && !errors.Is(sendErr, io.EOF) {
		return nil, sendErr
	}
	// A send that met EOF means that the API has answered already.
	return info, err
}
