package files

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

func readFolder(name string, conn io.Writer) error {
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return Errorf(guestv1.Code_CODE_FAILED_PRECONDITION, "%s is not a folder", name)
	}
	if err := channel.Send(conn, &guestv1.Reply{Files: []*guestv1.FileInfo{describeFully(name, info)}}); err != nil {
		return err
	}
	out := newDownload(conn)
	if err := pack(name, out); err != nil {
		return err
	}
	return out.Flush()
}

// pack writes a folder's files, folders and links as a tar archive.
func pack(folder string, out io.Writer) error {
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(out)
	err = filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == folder {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		header := &tar.Header{Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
		if header.Name, err = filepath.Rel(folder, name); err != nil {
			return err
		}
		switch info.Mode().Type() {
		case 0:
			return packFile(archive, header, name)
		case fs.ModeDir:
			header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
		case fs.ModeSymlink:
			header.Typeflag = tar.TypeSymlink
			if header.Linkname, err = os.Readlink(name); err != nil {
				return err
			}
		default:
			return nil // Sockets and pipes hold no data.
		}
		return archive.WriteHeader(header)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func packFile(archive *tar.Writer, header *tar.Header, name string) error {
	file, info, err := openRegular(name)
	if err != nil {
		return err
	}
	defer file.Close()
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(archive, file, header.Size)
	if errors.Is(err, io.EOF) {
		return Errorf(guestv1.Code_CODE_ABORTED, "%s shrank while it was read", name)
	}
	return err
}

func writeFolder(folder string, content io.Reader) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	archive := tar.NewReader(content)
	var folders []*tar.Header
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if errors.As(err, new(*codedError)) || errors.As(err, new(*fs.PathError)) {
			return err // The source failed, not the format.
		} else if err != nil {
			return Errorf(guestv1.Code_CODE_INVALID_ARGUMENT, "the upload is not a whole tar archive: %v", err)
		}
		if header.Name = path.Clean(header.Name); !filepath.IsLocal(header.Name) {
			return Errorf(guestv1.Code_CODE_INVALID_ARGUMENT, "the archive's entry %q leads outside the folder", header.Name)
		}
		if err := unpack(root, header, archive); err != nil {
			return fmt.Errorf("unpack into %s: %w", folder, blame("write", header.Name, err))
		}
		if header.Typeflag == tar.TypeDir && header.Name != "." {
			folders = append(folders, header)
		}
	}
	// A folder gets its mode last, since it may forbid writing what it holds.
	for _, header := range slices.Backward(folders) {
		if err := errors.Join(root.Chtimes(header.Name, header.ModTime, header.ModTime), root.Chmod(header.Name, fs.FileMode(header.Mode).Perm())); err != nil {
			return err
		}
	}
	_, err = io.Copy(io.Discard, content)
	return err
}

func unpack(root *os.Root, header *tar.Header, content io.Reader) error {
	name := header.Name
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		if err := root.MkdirAll(name, 0o755); err != nil || name == "." {
			return err
		}
		// An earlier copy may have left it read-only.
		return root.Chmod(name, fs.FileMode(header.Mode).Perm()|0o700)
	case tar.TypeReg, tar.TypeGNUSparse:
		if err := replace(root, name, fs.FileMode(header.Mode).Perm(), nil, content); err != nil {
			return err
		}
		return root.Chtimes(name, header.ModTime, header.ModTime)
	case tar.TypeSymlink:
		_ = root.Remove(name)
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		_ = root.Remove(name)
		return root.Link(header.Linkname, name)
	case tar.TypeXGlobalHeader:
		return nil
	default:
		return Errorf(guestv1.Code_CODE_INVALID_ARGUMENT, "%s is a device or a pipe, which cannot be uploaded", name)
	}
}
