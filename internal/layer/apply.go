package layer

import (
	"archive/tar"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// Tree is a folder to unpack into. Links in it resolve as if it were the root,
// so nothing else may change it meanwhile. No file is ever written in place, so
// its files may be hard links to those of another tree.
type Tree struct {
	Root string
	// Merge copies files in, as `cp` would: whiteouts are plain files, and a folder that exists, even as a link, stays as it is.
	Merge bool
	// Adjust, if set, may change each entry.
	Adjust func(*tar.Header)
	// Stop, if set, is asked before each entry, and its error ends the work. A chain of links makes even a small archive slow.
	Stop func() error
}

type unpacker struct {
	Tree
	// written holds the path of all that this layer has made or entered, which its own whiteouts spare.
	written pathSet
	// made counts the entries, and the folders that were made for them.
	made    int64
	folders []*tar.Header
	// lastFolder is the name of the last entry's folder, and lastPath where that is.
	lastFolder, lastPath string
	buffer               []byte
}

// pathSet holds hashes, since a link makes a long path of a short name.
type pathSet map[uint64]bool

var pathSeed = maphash.MakeSeed()

func (s pathSet) add(name string)      { s[maphash.String(pathSeed, name)] = true }
func (s pathSet) has(name string) bool { return s[maphash.String(pathSeed, name)] }

// Apply unpacks a layer. Owners are kept if the caller is root.
func (t Tree) Apply(from *Reader) error {
	u := unpacker{Tree: t, written: pathSet{}, buffer: make([]byte, 128<<10)}
	for {
		entry, err := from.Next()
		if errors.Is(err, io.EOF) {
			return u.finishFolders()
		} else if err != nil {
			return err
		}
		if err := t.stopped(); err != nil {
			return err
		}
		if t.Adjust != nil {
			t.Adjust(entry)
		}
		if err := u.unpack(entry, from); err != nil {
			return blame(entry, err)
		}
		// The reader has counted the folders that names imply, but not those that a link's target does.
		if u.made++; u.made > from.Size.Entries+maxDepth {
			return refuse("entry %.200q cannot be unpacked: too many entries lie below links to folders that do not exist", entry.Name)
		}
	}
}

func (t Tree) stopped() error {
	if t.Stop == nil {
		return nil
	}
	return t.Stop()
}

// blame tells the errors that an archive causes from those of the disk.
func blame(entry *tar.Header, err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.ENOENT, syscall.ENOTDIR, syscall.ELOOP, syscall.EEXIST, syscall.EPERM, syscall.EMLINK, syscall.ENAMETOOLONG:
		return refuse("entry %.200q cannot be unpacked: %v", entry.Name, errno)
	}
	return err
}

// Locate returns where a name of the tree is, without following its last part.
func (t Tree) Locate(name string) (string, error) {
	folder, err := securejoin.SecureJoin(t.Root, path.Dir(name))
	return path.Join(folder, path.Base(name)), err
}

// MakeFolder follows links, makes what is missing, and returns where the folder is.
func (t Tree) MakeFolder(name string) (string, error) {
	return t.makeFolder(name, new(int64))
}

func (t Tree) makeFolder(name string, made *int64) (string, error) {
	folder, err := securejoin.SecureJoin(t.Root, name)
	if err != nil {
		return "", err
	}
	return folder, makeFolders(folder, made)
}

// makeFolders is os.MkdirAll, whatever the umask. It counts what it makes.
func makeFolders(folder string, made *int64) error {
	if info, err := os.Lstat(folder); err == nil && info.IsDir() {
		return nil
	}
	if err := makeFolders(path.Dir(folder), made); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	*made++
	return os.Chmod(folder, 0o755)
}

func (u *unpacker) enter(folder string) (err error) {
	if folder == u.lastFolder {
		return nil
	}
	if u.lastPath, err = u.makeFolder(folder, &u.made); err != nil {
		return err
	}
	u.lastFolder = folder
	for above := u.lastPath; len(above) > len(u.Root) && !u.written.has(above); above = path.Dir(above) {
		u.written.add(above)
	}
	return nil
}

func (u *unpacker) unpack(entry *tar.Header, content io.Reader) error {
	if err := u.enter(path.Dir(entry.Name)); err != nil {
		return err
	}
	base := path.Base(entry.Name)
	if hidden, ok := strings.CutPrefix(base, WhiteoutPrefix); ok && !u.Merge {
		if base == opaque {
			return u.hideBelow(u.lastPath)
		}
		return u.hide(path.Join(u.lastPath, hidden))
	}
	target := path.Join(u.lastPath, base)
	u.written.add(target)
	if entry.Typeflag == tar.TypeDir {
		return u.folder(entry, target)
	}
	if err := os.RemoveAll(target); err != nil {
		return err
	}
	switch entry.Typeflag {
	case tar.TypeLink:
		source, err := u.Locate(entry.Linkname)
		if err != nil {
			return err
		}
		return os.Link(source, target)
	case tar.TypeSymlink:
		if err := os.Symlink(entry.Linkname, target); err != nil {
			return err
		}
		return own(target, entry)
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	// The wrapper hides File.ReadFrom, which would allocate a buffer for each file.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, u.buffer)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return describe(target, entry)
}

func (u *unpacker) folder(entry *tar.Header, target string) error {
	stat := os.Lstat
	if u.Merge {
		stat = os.Stat
	}
	if info, err := stat(target); err != nil || !info.IsDir() {
		if err := errors.Join(os.RemoveAll(target), os.Mkdir(target, 0o700)); err != nil {
			return err
		}
	} else if u.Merge {
		return nil
	}
	u.folders = append(u.folders, entry)
	return nil
}

// finishFolders comes last, since a folder's mode may forbid filling it. It finds each anew, as a later entry may have replaced it.
func (u *unpacker) finishFolders() error {
	finished := pathSet{}
	for _, entry := range slices.Backward(u.folders) {
		if err := u.stopped(); err != nil {
			return err
		}
		target, err := u.Locate(entry.Name)
		if err != nil || finished.has(target) {
			continue
		}
		finished.add(target)
		if info, err := os.Lstat(target); err == nil && info.IsDir() {
			if err := describe(target, entry); err != nil {
				return blame(entry, err)
			}
		}
	}
	return nil
}

// hide removes what the lower layers have at target.
func (u *unpacker) hide(target string) error {
	if !u.written.has(target) {
		return os.RemoveAll(target)
	}
	if info, err := os.Lstat(target); err != nil || !info.IsDir() {
		return nil
	}
	return u.hideBelow(target)
}

func (u *unpacker) hideBelow(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if err := u.hide(path.Join(folder, entry.Name())); err != nil {
			return err
		}
	}
	return err
}

func own(target string, entry *tar.Header) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Lchown(target, entry.Uid, entry.Gid)
}

// describe is for a target that is not a link.
func describe(target string, entry *tar.Header) error {
	return errors.Join(own(target, entry), os.Chmod(target, entry.FileInfo().Mode()&(fs.ModePerm|fs.ModeSticky)), os.Chtimes(target, entry.ModTime, entry.ModTime))
}
