package archive

import (
	"archive/tar"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// entryCost is what an entry counts toward the limit besides its content, so that empty ones are not free.
	entryCost = 512
	// maxName is Linux's PATH_MAX: no honest sandbox sends a longer name.
	maxName = 4096
	// maxPadding is how much may follow the end mark.
	maxPadding = 1 << 20
)

// refusal is why one entry is skipped, as opposed to an error that ends the copy.
type refusal string

func (r refusal) Error() string { return string(r) }

// Unpack unpacks an untrusted archive into root, and returns what it left out.
//
// Nothing is written through a link, old or new: each entry's parents are real
// folders, and each file is renamed into place. Root enforces the boundary a
// second time. Modes lose their special bits and the umask, and the owner keeps
// full rights to folders. If maxBytes is above zero, it bounds the content.
func Unpack(root *os.Root, source io.Reader, maxBytes int64) ([]Skipped, error) {
	u := unpacker{
		root:    root,
		folders: map[string]bool{".": true},
		files:   map[string]bool{},
		buffer:  make([]byte, 256<<10),
	}
	err := u.unpack(source, maxBytes)
	err = errors.Join(err, u.recheckLinks())
	return u.skipped, err
}

type unpacker struct {
	root *os.Root
	// folders are known to be real folders. None is ever replaced.
	folders map[string]bool
	// files and links are those that this archive made.
	files   map[string]bool
	links   []string
	skipped []Skipped
	buffer  []byte
}

func (u *unpacker) unpack(source io.Reader, maxBytes int64) error {
	archive := tar.NewReader(unending{source})
	for left := maxBytes; ; {
		header, err := archive.Next()
		if err == io.EOF { //nolint:errorlint // Only the bare EOF is the end mark.
			// The source's verdict on the whole comes after its last byte.
			_, err = io.Copy(io.Discard, io.LimitReader(source, maxPadding))
			return err
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		if len(header.Name) > maxName {
			return fmt.Errorf("the archive holds a name of %d bytes", len(header.Name))
		}
		if maxBytes > 0 {
			if header.Size > left-entryCost {
				return tooLarge(maxBytes)
			}
			left -= max(header.Size, 0) + entryCost
		}
		var reason refusal
		if err := u.place(header, archive); errors.As(err, &reason) {
			u.skipped = append(u.skipped, Skipped{header.Name, string(reason)})
		} else if err != nil {
			return err
		}
	}
}

// localName cleans a name, and reports whether it stays inside the root without using `..`.
func localName(name string) (string, bool) {
	return path.Clean(name), filepath.IsLocal(name) && !slices.Contains(strings.Split(name, "/"), "..")
}

func (u *unpacker) place(header *tar.Header, content io.Reader) error {
	name, local := localName(header.Name)
	if !local {
		return refusal("its name leads outside the folder")
	}
	mode := fs.FileMode(header.Mode).Perm()
	switch header.Typeflag {
	case tar.TypeDir:
		return u.makeFolder(name, mode|0o700)
	case tar.TypeReg, tar.TypeGNUSparse:
		return u.placeFile(name, func(temporary string) error {
			if err := u.writeFile(temporary, mode, content); err != nil {
				return err
			}
			return u.root.Chtimes(temporary, header.ModTime, header.ModTime)
		})
	case tar.TypeLink:
		return u.placeHardLink(name, header.Linkname)
	case tar.TypeSymlink:
		return u.placeLink(name, header.Linkname)
	}
	return refusal(reasonSpecial)
}

func (u *unpacker) makeFolder(name string, mode fs.FileMode) error {
	if u.folders[name] {
		return nil
	}
	if err := u.makeFolder(path.Dir(name), 0o777); err != nil {
		return err
	}
	switch info, err := u.root.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist):
		if err := u.root.Mkdir(name, mode); err != nil {
			return err
		}
	case err != nil:
		return err
	case info.Mode().Type() == fs.ModeSymlink:
		return refusal("it would be written through a link")
	case !info.IsDir():
		return fmt.Errorf("cannot replace the file %s with a folder", name)
	}
	u.folders[name] = true
	return nil
}

// replace has create make an entry beside name, then renames it into place.
func (u *unpacker) replace(name string, create func(temporary string) error) error {
	if err := u.makeFolder(path.Dir(name), 0o777); err != nil {
		return err
	}
	if info, err := u.root.Lstat(name); err == nil && info.IsDir() {
		return fmt.Errorf("cannot replace the folder %s with a file", name)
	}
	temporary := path.Join(path.Dir(name), ".glovebox-"+rand.Text())
	// A rename between two names of one file succeeds and leaves both.
	defer func() { _ = u.root.Remove(temporary) }()
	if err := create(temporary); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return u.root.Rename(temporary, name)
}

func (u *unpacker) placeFile(name string, create func(temporary string) error) error {
	if err := u.replace(name, create); err != nil {
		return err
	}
	u.files[name] = true
	return nil
}

func (u *unpacker) writeFile(name string, mode fs.FileMode, content io.Reader) error {
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, u.buffer)
	return errors.Join(err, file.Close())
}
