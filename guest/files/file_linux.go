package files

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

// openRegular refuses pipes and devices, which could block or never end.
func openRegular(name string) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil {
		err = mustBeRegular(name, info)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func mustBeRegular(name string, info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return Errorf(guestv1.Code_CODE_FAILED_PRECONDITION, "%s is a folder", name)
	case !info.Mode().IsRegular():
		return Errorf(guestv1.Code_CODE_FAILED_PRECONDITION, "%s is not a regular file", name)
	}
	return nil
}

func readFile(call *guestv1.FileCall, conn io.Writer) error {
	file, info, err := openRegular(call.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(int64(call.Offset), io.SeekStart); err != nil {
		return err
	}
	if err := channel.Send(conn, &guestv1.Reply{Files: []*guestv1.FileInfo{describeFully(call.Path, info)}}); err != nil {
		return err
	}
	return CopyChunks(download{conn}, file)
}

// CopyChunks hides ReadFrom and WriteTo, which would fall back to a small buffer.
func CopyChunks(to io.Writer, from io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, channel.ChunkSize))
	return err
}

func writeFile(call *guestv1.FileCall, content io.Reader) error {
	name, info, err := followLinks(call.Path)
	mode := fs.FileMode(0o644)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return blame("write", call.Path, err)
	} else if err == nil {
		if err := mustBeRegular(call.Path, info); err != nil {
			return err
		}
		// Replacing a file would get round its own permissions, so try them first.
		probe, err := os.OpenFile(name, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		_ = probe.Close()
		mode = info.Mode().Perm()
	}
	if call.Mode != 0 {
		mode = fs.FileMode(call.Mode).Perm()
	}
	folder, base := path.Split(name)
	if base == "" || base == "." || base == ".." {
		return Errorf(guestv1.Code_CODE_INVALID_ARGUMENT, "%s names a folder, not a file", call.Path)
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return blame("write", call.Path, replace(root, base, mode, call.Attributes, content))
}

// followLinks finds where a shell's redirection would write, even if nothing is there yet.
func followLinks(name string) (string, fs.FileInfo, error) {
	const maxLinks = 40 // as in the kernel
	for range maxLinks {
		info, err := os.Lstat(name)
		if err != nil || info.Mode().Type() != fs.ModeSymlink {
			return name, info, err
		}
		target, err := os.Readlink(name)
		if err != nil {
			return name, nil, err
		}
		if !path.IsAbs(target) {
			folder, _ := path.Split(name)
			target = folder + target
		}
		name = target
	}
	return name, nil, syscall.ELOOP
}

// temporaryName is a hidden name beside name.
func temporaryName(name string) string {
	folder, _ := path.Split(name)
	return folder + ".glovebox-" + strconv.FormatUint(rand.Uint64(), 36)
}

// replace puts a whole file in place, or leaves things as they were.
func replace(root *os.Root, name string, mode fs.FileMode, attributes []*guestv1.Attribute, content io.Reader) error {
	temporary := temporaryName(name)
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = writeAttributes(file, attributes); err == nil {
		err = CopyChunks(file, content)
	}
	if err == nil {
		err = file.Chmod(mode)
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		_ = root.Remove(temporary)
	}
	return err
}

// blame restates a system error with the name that the caller knows.
func blame(op, name string, err error) error {
	var errno syscall.Errno
	if errors.As(err, &errno) {
		return &fs.PathError{Op: op, Path: name, Err: errno}
	}
	return err
}

// AddInput stores an upload in the inputs folder, where no command can write, and answers the call.
func AddInput(inputs *os.Root, call *guestv1.FileCall, conn io.ReadWriter) error {
	name := path.Clean(call.Path)
	if !filepath.IsLocal(name) || name == "." {
		return Errorf(guestv1.Code_CODE_INVALID_ARGUMENT, "an input's name must be a relative path below /inputs, not %q", call.Path)
	}
	err := inputs.MkdirAll(path.Dir(name), 0o755)
	if err == nil {
		err = replace(inputs, name, 0o444|fs.FileMode(call.Mode)&0o111, nil, &upload{conn: conn})
	}
	if err != nil {
		return blame("write", "/inputs/"+name, err)
	}
	info, err := inputs.Lstat(name)
	if err != nil {
		return err
	}
	return finish(conn, &guestv1.Reply{Files: []*guestv1.FileInfo{describe("/inputs/"+name, info)}}, nil)
}
