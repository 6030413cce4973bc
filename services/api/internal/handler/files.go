package handler

import (
	"cmp"
	"context"
	"strconv"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
)

// Files is glovebox.v1.FileService. It passes each call to the sandbox's host,
// one message at a time, so the slower side sets the pace, and each answer through the task's screen.
type Files struct{ Compute *compute.Service }

type fileHost = gloveboxv1connect.FileServiceClient

// details say in the audit log what a call did.
type details = map[string]string

type inSandbox interface {
	GetSandboxId() string
	GetUser() string
}

// userOf names the user whose rights a call has.
func userOf(req inSandbox) string { return cmp.Or(req.GetUser(), "user") }

func (h Files) StatFile(ctx context.Context, req *v1.StatFileRequest) (*v1.FileInfo, error) {
	return inspect(ctx, h, fileHost.StatFile, req)
}

func (h Files) ListFiles(ctx context.Context, req *v1.ListFilesRequest) (*v1.ListFilesResponse, error) {
	return inspect(ctx, h, fileHost.ListFiles, req)
}

func (h Files) MakeFolder(ctx context.Context, req *v1.MakeFolderRequest) (*v1.FileInfo, error) {
	return change(ctx, h, fileHost.MakeFolder, req, req.Path, details{"op": "mkdir", "path": req.Path})
}

func (h Files) MoveFile(ctx context.Context, req *v1.MoveFileRequest) (*v1.FileInfo, error) {
	return change(ctx, h, fileHost.MoveFile, req, req.Destination, details{"op": "move", "path": req.Path, "destination": req.Destination})
}

func (h Files) RemoveFile(ctx context.Context, req *v1.RemoveFileRequest) (*v1.RemoveFileResponse, error) {
	files, err := h.Compute.FilesToChange(ctx, auth.From(ctx), req.SandboxId)
	if err != nil {
		return nil, err
	}
	_, err = files.Host.RemoveFile(ctx, req)
	unrecorded := h.Compute.Changing(files, details{"op": "remove", "path": req.Path, "user": userOf(req)}).End(err)
	return &v1.RemoveFileResponse{}, cmp.Or(unrecorded, files.Explain(ctx, err))
}

func (h Files) ReadFile(ctx context.Context, req *v1.ReadFileRequest, stream *connect.ServerStream[v1.FileChunk]) error {
	return download(ctx, h, (*compute.Files).ReadFile, req, fileRead(req), stream.Send)
}

func (h Files) ReadFolder(ctx context.Context, req *v1.ReadFolderRequest, stream *connect.ServerStream[v1.FileChunk]) error {
	return download(ctx, h, (*compute.Files).ReadFolder, req, details{"kind": "folder", "path": req.Path}, stream.Send)
}

func (h Files) WatchFiles(ctx context.Context, req *v1.WatchFilesRequest, stream *connect.ServerStream[v1.FileEvent]) error {
	files, err := h.open(ctx, req)
	if err != nil {
		return err
	}
	return compute.Relay(ctx, files, func(ctx context.Context) (*connect.ServerStreamForClient[v1.FileEvent], error) {
		return files.Host.WatchFiles(ctx, req)
	}, stream.Send)
}

func (h Files) WriteFile(ctx context.Context, stream *connect.ClientStream[v1.WriteFileRequest]) (*v1.FileInfo, error) {
	return upload(ctx, h, fileHost.WriteFile, details{"kind": "file"}, receiver(stream))
}

func (h Files) WriteFolder(ctx context.Context, stream *connect.ClientStream[v1.WriteFolderRequest]) (*v1.FileInfo, error) {
	return upload(ctx, h, fileHost.WriteFolder, details{"kind": "folder"}, receiver(stream))
}

func (h Files) open(ctx context.Context, req inSandbox) (*compute.Files, error) {
	return h.Compute.Files(ctx, auth.From(ctx), req.GetSandboxId())
}

// inspect forwards a call that only reads.
func inspect[Req inSandbox, Res any](ctx context.Context, h Files, call func(fileHost, context.Context, Req) (*Res, error), req Req) (*Res, error) {
	files, err := h.open(ctx, req)
	if err != nil {
		return nil, err
	}
	res, hostErr := call(files.Host, ctx, req)
	if err := files.Pass(ctx); err != nil {
		return nil, err
	}
	return res, hosts.Explain(hostErr)
}

// change forwards a call that changes path.
func change[Req inSandbox](ctx context.Context, h Files, call func(fileHost, context.Context, Req) (*v1.FileInfo, error), req Req, path string, logged details) (*v1.FileInfo, error) {
	files, err := h.Compute.FilesToChange(ctx, auth.From(ctx), req.GetSandboxId())
	if err != nil {
		return nil, err
	}
	logged["user"] = userOf(req)
	info, err := call(files.Host, ctx, req)
	if err := h.Compute.Changing(files, logged).End(err); err != nil {
		return nil, err
	}
	return files.Changed(ctx, path, info, err)
}

func fileRead(req *v1.ReadFileRequest) details {
	logged := details{"kind": "file", "path": req.Path}
	if req.Offset > 0 {
		logged["offset"] = strconv.FormatUint(req.Offset, 10)
	}
	return logged
}

// download sends what read gives, and logs it.
func download[Req inSandbox](ctx context.Context, h Files,
	read func(*compute.Files, context.Context, Req, func(*v1.FileChunk) error) error, req Req, logged details, send func(*v1.FileChunk) error,
) error {
	files, err := h.open(ctx, req)
	if err != nil {
		return err
	}
	logged["user"] = userOf(req)
	return h.Compute.Download(files, logged, func(send func(*v1.FileChunk) error) error { return read(files, ctx, req, send) }, send)
}

// piece is a message of an upload.
type piece[Message any] interface {
	*Message
	GetHeader() *v1.UploadHeader
	GetData() []byte
	GetDone() bool
}

// receiver returns a function that gives an upload's next piece. A stream that has none is an error.
func receiver[Message any](stream *connect.ClientStream[Message]) func() (*Message, error) {
	return func() (*Message, error) {
		if stream.Receive() {
			return stream.Msg(), nil
		}
		if err := stream.Err(); err != nil {
			return nil, err
		}
		return nil, fault.Invalid("done", "the upload ended without it, so it was abandoned")
	}
}

func errNoHeader() error { return fault.Invalid("header", "the first message of an upload needs one") }

// upload passes pieces to the host up to the one with `done`, and logs them. After any error
// it cuts the host's stream, which makes the host discard what it got.
func upload[Message any, Piece piece[Message]](ctx context.Context, h Files,
	open func(fileHost, context.Context) (*connect.ClientStreamForClientSimple[Message, v1.FileInfo], error),
	logged details, receive func() (*Message, error),
) (*v1.FileInfo, error) {
	next, err := receive()
	if err != nil {
		return nil, err
	}
	header := Piece(next).GetHeader()
	if header == nil {
		return nil, errNoHeader()
	}
	if len(header.Attributes) > 0 && logged["kind"] != "file" {
		return nil, fault.Invalid("header.attributes", "only WriteFile takes them")
	}
	files, err := h.Compute.FilesToChange(ctx, auth.From(ctx), header.SandboxId)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := open(files.Host, ctx)
	if err != nil {
		return nil, files.Explain(ctx, err)
	}
	logged["path"] = header.Path
	if logged["kind"] != "input" { // Glovebox writes those itself.
		logged["user"] = userOf(header)
	}
	act := h.Compute.Writing(files, logged)
	send := func(next *Message) error {
		act.Pass(Piece(next).GetData())
		return stream.Send(next)
	}
	// When Send fails the host has answered early, and CloseAndReceive says with what.
	for send(next) == nil && !Piece(next).GetDone() {
		if next, err = receive(); err == nil && Piece(next).GetHeader() != nil {
			err = fault.Invalid("header", "only the first message of an upload has one")
		}
		if err != nil {
			cancel()
			_, _ = stream.CloseAndReceive()
			return nil, cmp.Or(act.End(err), err)
		}
	}
	info, err := stream.CloseAndReceive()
	if err := act.End(err); err != nil {
		return nil, err
	}
	return files.Changed(ctx, header.Path, info, err)
}
