package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// move renames. The scratch folders are separate mounts, so between them it
// copies to a temporary name and renames that, which keeps a rename's meaning.
func move(from, to string) error {
	err := os.Rename(from, to)
	if !errors.Is(err, syscall.EXDEV) {
		return err
	}
	if from, err = ownName(from); err != nil {
		return err
	}
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	parent, _ := path.Split(from)
	if err := unix.Access(parent, unix.W_OK); err != nil {
		return blame("move", from, err)
	}
	temporary := temporaryName(strings.TrimRight(to, "/"))
	if err = duplicate(from, temporary, info); err == nil {
		err = os.Rename(temporary, to)
	}
	if err != nil {
		_ = os.RemoveAll(temporary)
		return blame("move "+from+" to", to, err)
	}
	return os.RemoveAll(from)
}

// duplicate copies to a name that is free, with the mode and the time.
func duplicate(from, to string, info fs.FileInfo) error {
	copyContent := copyFile
	switch info.Mode().Type() {
	case fs.ModeSymlink:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	case fs.ModeDir:
		copyContent = copyFolder
	}
	if err := copyContent(from, to); err != nil {
		return err
	}
	return errors.Join(os.Chmod(to, info.Mode().Perm()), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

func copyFile(from, to string) error {
	source, _, err := openRegular(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_ = writeAttributes(target, readAttributes(from)) // Like mv, it goes on where they cannot be kept.
	return errors.Join(CopyChunks(target, source), target.Close())
}

func copyFolder(from, to string) error {
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	packed, packer := io.Pipe()
	defer packed.Close()
	go func() { _ = packer.CloseWithError(pack(from, packer)) }()
	return writeFolder(to, packed)
}
