package layer

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"
)

// Packer writes files of a tree as a layer.
type Packer struct {
	root    string
	archive *tar.Writer
	// first holds the first name that was packed of each file which has several.
	first      map[fileID]string
	firstBytes int
	buffer     []byte
}

// fileID has more than the inode's number, which the layers of an overlay may each give out.
type fileID struct {
	device, inode  uint64
	size, modified int64
}

// NewPacker packs from the tree at root.
func NewPacker(to io.Writer, root string) *Packer {
	return &Packer{root: root, archive: tar.NewWriter(to), first: map[fileID]string{}, buffer: make([]byte, 128<<10)}
}

// Add packs one folder, file or link. It leaves out anything else.
func (p *Packer) Add(name string, info fs.FileInfo) (err error) {
	if strings.HasPrefix(path.Base(name), WhiteoutPrefix) {
		return refuse("/%.200s cannot be kept, since a name that begins with %s marks a removal", name, WhiteoutPrefix)
	}
	stat := info.Sys().(*syscall.Stat_t)
	entry := &tar.Header{Name: name, Mode: int64(stat.Mode & 0o1777), Uid: int(stat.Uid), Gid: int(stat.Gid), ModTime: info.ModTime().Truncate(time.Second)}
	id := fileID{uint64(stat.Dev), stat.Ino, info.Size(), info.ModTime().UnixNano()} //nolint:unconvert // The type of Dev varies.
	switch kind := info.Mode().Type(); {
	case kind == fs.ModeDir:
		entry.Typeflag = tar.TypeDir
	case kind == fs.ModeSymlink:
		entry.Typeflag = tar.TypeSymlink
		if entry.Linkname, err = os.Readlink(path.Join(p.root, name)); err != nil {
			return err
		}
	case kind != 0:
		return nil
	case stat.Nlink > 1 && p.first[id] != "":
		entry.Typeflag, entry.Linkname = tar.TypeLink, p.first[id]
	default:
		if stat.Nlink > 1 {
			if p.firstBytes += len(name); p.firstBytes > maxAllPathBytes {
				return refuse("the paths of its hard links take more than %d MiB in all, which is the limit", maxAllPathBytes>>20)
			}
			p.first[id] = name
		}
		entry.Typeflag, entry.Size = tar.TypeReg, info.Size()
		return p.addFile(entry)
	}
	return p.archive.WriteHeader(entry)
}

func (p *Packer) addFile(entry *tar.Header) error {
	file, err := os.Open(path.Join(p.root, entry.Name))
	if err != nil {
		return err
	}
	defer file.Close()
	if err := p.archive.WriteHeader(entry); err != nil {
		return err
	}
	copied, err := io.CopyBuffer(p.archive, io.LimitReader(file, entry.Size), p.buffer)
	if err == nil && copied < entry.Size {
		return errors.New("/" + entry.Name + " shrank while it was read; a step must not leave a process running")
	}
	return err
}

// AddBelow packs all that a folder holds.
func (p *Packer) AddBelow(folder string) error {
	return Walk(p.root, folder, func(name string, info fs.FileInfo) error { return p.Add(name, info) })
}

// Remove packs a whiteout.
func (p *Packer) Remove(name string) error {
	return p.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: path.Join(path.Dir(name), WhiteoutPrefix+path.Base(name))})
}

// Close ends the archive.
func (p *Packer) Close() error { return p.archive.Close() }

// Walk visits all below a folder of the tree at root, in order and each folder
// before its content, and follows no link. visit may return fs.SkipDir for any name.
func Walk(root, folder string, visit func(name string, info fs.FileInfo) error) error {
	entries, err := os.ReadDir(path.Join(root, folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		info, err := os.Lstat(path.Join(root, name))
		if err == nil {
			err = visit(name, info)
		}
		if err == nil && info.IsDir() {
			err = Walk(root, name, visit)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}
