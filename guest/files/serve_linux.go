// Package files carries out one file call, in a process that is confined like a command.
package files

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
)

// Serve reads one call from conn and answers it.
func Serve(conn io.ReadWriter) error {
	var call guestv1.FileCall
	if err := channel.ReceiveFromHost(conn, &call); err != nil {
		return err
	}
	call.Path, call.Destination = absolute(call.Path), absolute(call.Destination)
	last, err := perform(&call, conn)
	if errors.Is(err, syscall.ENOSPC) && strings.HasPrefix(path.Clean(call.Path), rootfs.Volumes+"/") {
		err = Errorf(guestv1.Code_CODE_RESOURCE_EXHAUSTED, "%v; the volume is full: remove files from it, or use a larger one", err)
	}
	return finish(conn, last, err)
}

func finish(conn io.Writer, last *guestv1.Reply, err error) error {
	if err != nil {
		return channel.Send(conn, &guestv1.Reply{Error: Describe(err)})
	}
	last.Done = true
	return channel.Send(conn, last)
}

// absolute leaves ".." for the kernel to resolve, since what it means depends on links.
func absolute(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return "/workspace/" + name
}

// perform returns the call's last reply.
func perform(call *guestv1.FileCall, conn io.ReadWriter) (*guestv1.Reply, error) {
	var err error
	switch call.Op {
	case guestv1.FileOp_FILE_OP_READ:
		return &guestv1.Reply{}, readFile(call, conn)
	case guestv1.FileOp_FILE_OP_READ_FOLDER:
		return &guestv1.Reply{}, readFolder(call.Path, conn)
	case guestv1.FileOp_FILE_OP_WATCH:
		return &guestv1.Reply{}, watch(call, conn)
	case guestv1.FileOp_FILE_OP_REMOVE:
		return &guestv1.Reply{}, remove(call)
	case guestv1.FileOp_FILE_OP_LIST:
		return list(call)
	case guestv1.FileOp_FILE_OP_SURVEY:
		return surveyFolder(call, conn)
	case guestv1.FileOp_FILE_OP_WRITE:
		err = writeFile(call, &upload{conn: conn})
	case guestv1.FileOp_FILE_OP_WRITE_FOLDER:
		err = writeFolder(call.Path, &upload{conn: conn})
	case guestv1.FileOp_FILE_OP_MAKE_FOLDER:
		err = os.MkdirAll(call.Path, 0o755)
	case guestv1.FileOp_FILE_OP_MOVE:
		err = move(call.Path, call.Destination)
		call.Path = call.Destination
	case guestv1.FileOp_FILE_OP_STAT:
	default:
		err = Errorf(guestv1.Code_CODE_INVALID_ARGUMENT, "this guest does not know the file call")
	}
	if err != nil {
		return nil, err
	}
	return stat(call.Path)
}

func stat(name string) (*guestv1.Reply, error) {
	info, err := os.Lstat(name)
	if err != nil {
		return nil, err
	}
	return &guestv1.Reply{Files: []*guestv1.FileInfo{describeFully(name, info)}}, nil
}

func describe(name string, info fs.FileInfo) *guestv1.FileInfo {
	status := info.Sys().(*syscall.Stat_t)
	described := &guestv1.FileInfo{
		Path:             []byte(path.Clean(name)),
		Mode:             status.Mode,
		Uid:              status.Uid,
		Gid:              status.Gid,
		Size:             uint64(info.Size()),
		ModifiedUnixNano: info.ModTime().UnixNano(),
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, _ := os.Readlink(name)
		described.LinkTarget = []byte(target)
	}
	return described
}

// describeFully adds the attributes.
func describeFully(name string, info fs.FileInfo) *guestv1.FileInfo {
	described := describe(name, info)
	if info.Mode().IsRegular() || info.IsDir() {
		described.Attributes = readAttributes(name)
	}
	return described
}

func list(call *guestv1.FileCall) (*guestv1.Reply, error) {
	folder, err := os.OpenFile(call.Path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	// Only the page's names are held, however large the folder.
	var names []string
	for err == nil {
		var batch []string
		batch, err = folder.Readdirnames(4096)
		names = append(names, slices.DeleteFunc(batch, func(name string) bool { return name <= string(call.After) })...)
		slices.Sort(names)
		names = names[:min(len(names), int(call.Limit)+1)]
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	// A page may come out short, since entries vanish meanwhile, and still not be the last.
	reply, size := &guestv1.Reply{More: len(names) > int(call.Limit)}, 0
	for _, name := range names {
		if len(reply.Files) == int(call.Limit) || size > channel.MaxReply/2 {
			reply.More = true
			break
		}
		name = call.Path + "/" + name
		info, err := os.Lstat(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		described := describeFully(name, info)
		reply.Files, size = append(reply.Files, described), size+described.SizeVT()
	}
	if reply.More && len(reply.Files) == 0 && call.Limit > 0 {
		// An empty page has no name to go on from.
		call.After = []byte(names[len(names)-1])
		return list(call)
	}
	return reply, nil
}

// ownName drops final slashes, which would follow a link. Like rm and mv, it refuses `/`, `.` and `..`.
func ownName(name string) (string, error) {
	trimmed := strings.TrimRight(name, "/")
	if _, base := path.Split(trimmed); base == "" || base == "." || base == ".." {
		return "", Errorf(guestv1.Code_CODE_INVALID_ARGUMENT, "%s cannot be moved or removed; give a path that ends in a name", name)
	}
	return trimmed, nil
}

func remove(call *guestv1.FileCall) error {
	name, err := ownName(call.Path)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(name); err != nil {
		return err
	}
	if call.Recursive {
		return os.RemoveAll(name)
	}
	return os.Remove(name)
}

// upload reads the chunks that follow a call. It ends with io.EOF only after `done`.
type upload struct {
	conn  io.Reader
	chunk guestv1.Chunk
}

func (u *upload) Read(p []byte) (int, error) {
	for len(u.chunk.Data) == 0 {
		if u.chunk.Done {
			return 0, io.EOF
		}
		if channel.ReceiveFromHost(u.conn, &u.chunk) != nil {
			return 0, Errorf(guestv1.Code_CODE_ABORTED, "the upload broke off")
		}
	}
	n := copy(p, u.chunk.Data)
	u.chunk.Data = u.chunk.Data[n:]
	return n, nil
}

// download sends what is written to it as replies.
type download struct{ conn io.Writer }

func newDownload(conn io.Writer) *bufio.Writer {
	return bufio.NewWriterSize(download{conn}, channel.ChunkSize)
}

func (d download) Write(p []byte) (int, error) {
	for piece := range slices.Chunk(p, channel.ChunkSize) {
		if err := channel.Send(d.conn, &guestv1.Reply{Data: piece}); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
