package glovebox

import (
	"context"
	"fmt"
	"io"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type chunkStream = connect.ServerStreamForClient[gloveboxv1.FileChunk]

// File reads a download. It returns io.EOF only after the last byte.
type File struct {
	// Info describes what is read. The sandbox chose it, so use none of it as a local path.
	Info *FileInfo

	stream  *chunkStream
	pending []byte
	offset  uint64
	err     error
	// resume returns a stream that goes on at offset, or the error to end with.
	resume func(cause error) (*chunkStream, error)
}

// Open opens a regular file for reading. After a dropped connection the read
// goes on where it stopped, or fails if the file has changed.
func (s *Sandbox) Open(ctx context.Context, path string) (*File, error) {
	open := func(ctx context.Context, offset uint64) (*chunkStream, error) {
		return opened(s.client.Files.ReadFile(ctx, &gloveboxv1.ReadFileRequest{SandboxId: s.ID, User: s.user, Path: path, Offset: offset}))
	}
	stream, err := repeat(ctx, s.client, open, 0)
	if err != nil {
		return nil, err
	}
	f := newFile(stream)
	pace, stalledAt := backoff{client: s.client}, uint64(0)
	f.resume = func(cause error) (*chunkStream, error) {
		if f.offset > stalledAt {
			pace.reset()
			stalledAt = f.offset
		}
		if err := pace.wait(ctx, cause); err != nil {
			return nil, err
		}
		stream, err := repeatWith(ctx, pace, open, f.offset)
		if err != nil {
			return nil, err
		}
		if !proto.Equal(stream.Msg().GetInfo(), f.Info) {
			_ = stream.Close()
			return nil, connect.NewError(connect.CodeAborted, fmt.Errorf("%s changed while the connection was down; read it again", path))
		}
		return stream, nil
	}
	return f, nil
}

// OpenFolder opens a folder's contents as a tar archive. Sandboxed code
// controls every byte of it; [Sandbox.DownloadFolder] unpacks it safely.
func (s *Sandbox) OpenFolder(ctx context.Context, path string) (*File, error) {
	stream, err := repeat(ctx, s.client, func(ctx context.Context, request *gloveboxv1.ReadFolderRequest) (*chunkStream, error) {
		return opened(s.client.Files.ReadFolder(ctx, request))
	}, &gloveboxv1.ReadFolderRequest{SandboxId: s.ID, User: s.user, Path: path})
	if err != nil {
		return nil, err
	}
	f := newFile(stream)
	f.resume = func(cause error) (*chunkStream, error) { return nil, asBroken(cause) }
	return f, nil
}

// ReadFile copies a regular file to w.
func (s *Sandbox) ReadFile(ctx context.Context, path string, w io.Writer) (*FileInfo, error) {
	f, err := s.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if _, err := io.Copy(w, f); err != nil {
		return nil, err
	}
	return f.Info, nil
}

func newFile(stream *chunkStream) *File {
	return &File{Info: stream.Msg().GetInfo(), stream: stream, pending: stream.Msg().GetData()}
}

func (f *File) Read(p []byte) (int, error) {
	for len(f.pending) == 0 {
		if f.err != nil {
			return 0, f.err
		}
		f.err = f.receive()
	}
	n := copy(p, f.pending)
	f.pending = f.pending[n:]
	f.offset += uint64(n)
	return n, nil
}

func (f *File) receive() error {
	if !f.stream.Receive() {
		cause := f.stream.Err()
		if cause == nil {
			return io.EOF
		}
		_ = f.stream.Close()
		next, err := f.resume(cause)
		if err != nil {
			return err
		}
		f.stream = next
	}
	f.pending = f.stream.Msg().GetData()
	return nil
}

// Close ends the download.
func (f *File) Close() error { return f.stream.Close() }
