package hostagent

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"
	"syscall"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/guestconn"
	"github.com/glovebox-dev/glovebox/services/hostagent/sandbox"
)

// fileHandler serves FileService. It only passes paths along: none is ever opened on the host.
type fileHandler struct{ table *sandbox.Table }

// target is what all file requests have.
type target interface {
	GetSandboxId() string
	GetPath() string
	GetUser() string
}

// with completes call for a request and lends out the sandbox's channel.
func (h fileHandler) with(ctx context.Context, t target, call *guestv1.FileCall, use func(*guestconn.Conn) error) error {
	s, err := h.table.Find(ctx, t.GetSandboxId())
	if err != nil {
		return err
	}
	endCall, err := s.BeginCall(ctx)
	if err != nil {
		return err
	}
	defer endCall()
	reads := call.Op == guestv1.FileOp_FILE_OP_READ || call.Op == guestv1.FileOp_FILE_OP_SURVEY
	guest, err := s.Guest(reads)
	if err != nil {
		return err
	}
	call.Path, call.Root = t.GetPath(), t.GetUser() == "root"
	if err = use(guest); !errors.Is(err, guestconn.ErrBroken) {
		return err
	}
	if _, ended := s.Guest(reads); ended != nil {
		return ended
	}
	return connect.NewError(connect.CodeAborted,
		errors.New("the file call was cut off inside the sandbox, which may be out of memory or processes"))
}

func (h fileHandler) each(ctx context.Context, t target, call *guestv1.FileCall, use func(*guestv1.Reply) error) error {
	return h.with(ctx, t, call, func(guest *guestconn.Conn) error { return guest.Each(ctx, &guestv1.Request{File: call}, use) })
}

func (h fileHandler) do(ctx context.Context, t target, call *guestv1.FileCall) (reply *guestv1.Reply, err error) {
	err = h.with(ctx, t, call, func(guest *guestconn.Conn) error {
		reply, err = guest.Do(ctx, &guestv1.Request{File: call})
		return err
	})
	return reply, err
}

func (h fileHandler) download(ctx context.Context, t target, call *guestv1.FileCall, stream *connect.ServerStream[gloveboxv1.FileChunk]) error {
	return h.each(ctx, t, call, func(reply *guestv1.Reply) error {
		if len(reply.Files) > 0 {
			return stream.Send(&gloveboxv1.FileChunk{Info: fileInfo(reply.Files[0])})
		} else if len(reply.Data) > 0 {
			return stream.Send(&gloveboxv1.FileChunk{Data: reply.Data})
		}
		return nil
	})
}

func (h fileHandler) ReadFile(ctx context.Context, r *gloveboxv1.ReadFileRequest, stream *connect.ServerStream[gloveboxv1.FileChunk]) error {
	return h.download(ctx, r, &guestv1.FileCall{Op: guestv1.FileOp_FILE_OP_READ, Offset: r.Offset}, stream)
}

func (h fileHandler) ReadFolder(ctx context.Context, r *gloveboxv1.ReadFolderRequest, stream *connect.ServerStream[gloveboxv1.FileChunk]) error {
	return h.download(ctx, r, &guestv1.FileCall{Op: guestv1.FileOp_FILE_OP_READ_FOLDER}, stream)
}

func (h fileHandler) WriteFile(ctx context.Context, stream *connect.ClientStream[gloveboxv1.WriteFileRequest]) (*gloveboxv1.FileInfo, error) {
	return h.upload(ctx, guestv1.FileOp_FILE_OP_WRITE, &pieces{stream: stream, current: func() piece { return stream.Msg() }})
}

func (h fileHandler) WriteFolder(ctx context.Context, stream *connect.ClientStream[gloveboxv1.WriteFolderRequest]) (*gloveboxv1.FileInfo, error) {
	return h.upload(ctx, guestv1.FileOp_FILE_OP_WRITE_FOLDER, &pieces{stream: stream, current: func() piece { return stream.Msg() }})
}

func (h fileHandler) AddInput(ctx context.Context, stream *connect.ClientStream[gloveboxv1.AddInputRequest]) (*gloveboxv1.FileInfo, error) {
	return h.upload(ctx, guestv1.FileOp_FILE_OP_ADD_INPUT, &pieces{stream: stream, current: func() piece { return stream.Msg() }})
}

func (h fileHandler) upload(ctx context.Context, op guestv1.FileOp, content *pieces) (*gloveboxv1.FileInfo, error) {
	if err := content.next(); err != nil {
		return nil, err
	}
	header := content.current().GetHeader()
	attributes, err := guestAttributes(header.GetAttributes())
	if err != nil {
		return nil, err
	}
	call := &guestv1.FileCall{Op: op, Mode: header.GetMode(), Attributes: attributes}
	var reply *guestv1.Reply
	err = h.with(ctx, header, call, func(guest *guestconn.Conn) (err error) {
		reply, err = guest.Upload(ctx, call, content)
		return err
	})
	return oneFile(reply, err)
}

type piece interface {
	GetHeader() *gloveboxv1.UploadHeader
	GetData() []byte
	GetDone() bool
}

// pieces reads an upload's data. It ends with io.EOF only after `done`.
type pieces struct {
	stream interface {
		Receive() bool
		Err() error
	}
	current func() piece
	data    []byte
}

func (p *pieces) next() error {
	if !p.stream.Receive() {
		return connect.NewError(connect.CodeAborted, errors.New("the upload ended without `done`"))
	}
	p.data = p.current().GetData()
	return nil
}

func (p *pieces) Read(buffer []byte) (int, error) {
	for len(p.data) == 0 {
		if p.current().GetDone() {
			return 0, io.EOF
		}
		if err := p.next(); err != nil {
			return 0, err
		}
	}
	n := copy(buffer, p.data)
	p.data = p.data[n:]
	return n, nil
}

func (h fileHandler) StatFile(ctx context.Context, r *gloveboxv1.StatFileRequest) (*gloveboxv1.FileInfo, error) {
	return oneFile(h.do(ctx, r, &guestv1.FileCall{Op: guestv1.FileOp_FILE_OP_STAT}))
}

func (h fileHandler) MakeFolder(ctx context.Context, r *gloveboxv1.MakeFolderRequest) (*gloveboxv1.FileInfo, error) {
	return oneFile(h.do(ctx, r, &guestv1.FileCall{Op: guestv1.FileOp_FILE_OP_MAKE_FOLDER}))
}

func (h fileHandler) MoveFile(ctx context.Context, r *gloveboxv1.MoveFileRequest) (*gloveboxv1.FileInfo, error) {
	return oneFile(h.do(ctx, r, &guestv1.FileCall{Op: guestv1.FileOp_FILE_OP_MOVE, Destination: r.Destination}))
}

func (h fileHandler) RemoveFile(ctx context.Context, r *gloveboxv1.RemoveFileRequest) (*gloveboxv1.RemoveFileResponse, error) {
	_, err := h.do(ctx, r, &guestv1.FileCall{Op: guestv1.FileOp_FILE_OP_REMOVE, Recursive: r.Recursive})
	return &gloveboxv1.RemoveFileResponse{}, err
}

func (h fileHandler) ListFiles(ctx context.Context, r *gloveboxv1.ListFilesRequest) (*gloveboxv1.ListFilesResponse, error) {
	after, err := base64.RawURLEncoding.DecodeString(r.PageToken)
	if err != nil {
		return nil, connect.NewError(connect.CodeInvalidArgument, errors.New("page_token: it is not one that this call returned"))
	}
	limit := cmp.Or(r.PageSize, 1000)
	reply, err := h.do(ctx, r, &guestv1.FileCall{Op: guestv1.FileOp_FILE_OP_LIST, Limit: limit, After: after})
	if err != nil {
		return nil, err
	}
	page := &gloveboxv1.ListFilesResponse{}
	for _, file := range reply.Files[:min(len(reply.Files), int(limit))] {
		page.Items = append(page.Items, fileInfo(file))
		if reply.More {
			page.NextPageToken = base64.RawURLEncoding.EncodeToString([]byte(path.Base(string(file.Path))))
		}
	}
	return page, nil
}

func (h fileHandler) WatchFiles(ctx context.Context, r *gloveboxv1.WatchFilesRequest, stream *connect.ServerStream[gloveboxv1.FileEvent]) error {
	return h.each(ctx, r, &guestv1.FileCall{Op: guestv1.FileOp_FILE_OP_WATCH, Recursive: r.Recursive}, func(reply *guestv1.Reply) error {
		if reply.Event == nil {
			return nil
		}
		return stream.Send(&gloveboxv1.FileEvent{Type: guestconn.Clip(reply.Event.Type), Path: text(reply.Event.Path)})
	})
}

func oneFile(reply *guestv1.Reply, err error) (*gloveboxv1.FileInfo, error) {
	if err != nil {
		return nil, err
	}
	if len(reply.Files) != 1 {
		return nil, connect.NewError(connect.CodeAborted, guestconn.ErrBroken)
	}
	return fileInfo(reply.Files[0]), nil
}

var fileTypes = map[uint32]string{syscall.S_IFREG: "file", syscall.S_IFDIR: "folder", syscall.S_IFLNK: "link"}

func fileInfo(file *guestv1.FileInfo) *gloveboxv1.FileInfo {
	return &gloveboxv1.FileInfo{
		Name:       path.Base(text(file.Path)),
		Path:       text(file.Path),
		Type:       cmp.Or(fileTypes[file.Mode&syscall.S_IFMT], "other"),
		Size:       file.Size,
		Mode:       file.Mode & 0o777,
		ModifiedAt: timestamppb.New(time.Unix(0, file.ModifiedUnixNano)),
		LinkTarget: text(file.LinkTarget),
		Owner:      accountName(file.Uid),
		Group:      accountName(file.Gid),
		Attributes: publicAttributes(file.Attributes),
	}
}

func accountName(id uint32) string {
	switch id {
	case 0:
		return "root"
	case channel.UserID:
		return "user"
	}
	return strconv.FormatUint(uint64(id), 10)
}

func text(name []byte) string { return strings.ToValidUTF8(string(name), "\uFFFD") }
