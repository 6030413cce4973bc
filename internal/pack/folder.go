package pack

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/glovebox-dev/glovebox/internal/document"
)

// The limits of one pack, with its family's files.
const (
	MaxFiles     = 128
	MaxBytes     = 4 << 20
	maxPathBytes = 255
	// maxFolders bounds the reading of a tree that has few files.
	maxFolders = 1024
)

// ReadFolder reads the pack in dir. If the folder above has a [FamilyFile], the files beside that are read too.
// Hidden files and __pycache__ are left out, and a link is an error.
func ReadFolder(fsys fs.FS, dir string) (Files, error) {
	if _, err := fs.Lstat(fsys, path.Join(dir, ManifestFile)); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s; `glovebox pack new` makes one", dir, ManifestFile)
	}
	f := folder{fsys: fsys, files: Files{}}
	if err := f.read(dir, "", true); err != nil {
		return nil, err
	}
	if _, err := fs.Lstat(fsys, path.Join(path.Dir(dir), FamilyFile)); err == nil && dir != "." {
		if err := f.read(path.Dir(dir), "", false); err != nil {
			return nil, err
		}
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := f.files.check(); err != nil {
		return nil, err
	}
	return f.files, nil
}

type folder struct {
	fsys           fs.FS
	files          Files
	bytes, folders int
}

func isLeftOut(name string) bool { return strings.HasPrefix(name, ".") || name == "__pycache__" }

func (f *folder) read(dir, below string, deep bool) error {
	if f.folders++; f.folders > maxFolders {
		return fmt.Errorf("the pack has more than %d folders, which is the limit", maxFolders)
	}
	entries, err := fs.ReadDir(f.fsys, dir)
	for _, entry := range entries {
		if err != nil {
			break
		}
		from, name := path.Join(dir, entry.Name()), path.Join(below, entry.Name())
		_, taken := f.files[name]
		switch {
		case isLeftOut(entry.Name()), entry.IsDir() && !deep:
		case entry.IsDir():
			err = f.read(from, name, true)
		case !entry.Type().IsRegular():
			err = fmt.Errorf("%q is a link or a special file; a pack has only plain files, so put a copy there", from)
		case taken:
			err = fmt.Errorf("%q is a file of both the pack and its family; rename one", name)
		default:
			err = f.readFile(from, name)
		}
	}
	return err
}

func (f *folder) readFile(from, name string) error {
	file, err := f.fsys.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	if f.files[name], err = io.ReadAll(io.LimitReader(file, int64(MaxBytes-f.bytes+1))); err != nil {
		return err
	}
	f.bytes += len(f.files[name])
	return withinLimits(len(f.files), f.bytes, name)
}

func withinLimits(files, bytes int, last string) error {
	switch {
	case files > MaxFiles:
		return fmt.Errorf("the pack has more than %d files, which is the limit; put libraries into a template", MaxFiles)
	case bytes > MaxBytes:
		return fmt.Errorf("with %s the pack is larger than the limit of %d MiB; put large files into a template", document.Quote(last), MaxBytes>>20)
	}
	return nil
}

// Paths returns the files' paths in order.
func (f Files) Paths() []string { return slices.Sorted(maps.Keys(f)) }

// check holds files from anywhere to what [ReadFolder] could have read.
func (f Files) check() error {
	size := 0
	for _, name := range f.Paths() {
		size += len(f[name])
		if err := withinLimits(len(f), size, name); err != nil {
			return err
		}
		switch {
		case !fs.ValidPath(name) || name == "." || strings.Contains(name, `\`):
			return fmt.Errorf("%s is not a path inside the pack, such as lib/main.py", document.Quote(name))
		case len(name) > maxPathBytes:
			return fmt.Errorf("the path %s is longer than the limit of %d bytes", document.Quote(name), maxPathBytes)
		case !utf8.ValidString(name) || strings.ContainsFunc(name, func(c rune) bool { return !unicode.IsPrint(c) }):
			return fmt.Errorf("the path %s has a character that cannot be seen; rename the file", document.Quote(name))
		case slices.ContainsFunc(strings.Split(name, "/"), isLeftOut):
			return fmt.Errorf("%s is hidden or in __pycache__, and cannot be a pack's file", document.Quote(name))
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, isFile := f[dir]; isFile {
				return fmt.Errorf("%s is both a file and a folder", document.Quote(dir))
			}
		}
	}
	return nil
}

// digest covers each path and each byte, and nothing else.
func (f Files) digest() string {
	hash := sha256.New()
	for _, name := range f.Paths() {
		fmt.Fprintf(hash, "%x  %s\n", sha256.Sum256(f[name]), name)
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}
