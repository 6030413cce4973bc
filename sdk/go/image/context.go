package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

// Context packs a folder for a build's COPY and ADD, without what its .dockerignore leaves out. It follows no link.
func Context(folder string) glovebox.Archive {
	return func() (io.ReadCloser, error) {
		root, err := os.OpenRoot(folder)
		if err != nil {
			return nil, err
		}
		ignored, err := readIgnored(root)
		if err != nil {
			return nil, errors.Join(fmt.Errorf(".dockerignore: %w", err), root.Close())
		}
		archive, sink := io.Pipe()
		go func() {
			defer root.Close()
			buffered := bufio.NewWriterSize(sink, 256<<10)
			err := pack(tar.NewWriter(buffered), root, ignored)
			if err == nil {
				err = buffered.Flush()
			}
			_ = sink.CloseWithError(err)
		}()
		return archive, nil
	}
}

func readIgnored(root *os.Root) (*patternmatcher.PatternMatcher, error) {
	text, err := root.ReadFile(".dockerignore")
	if errors.Is(err, fs.ErrNotExist) {
		return patternmatcher.New(nil)
	} else if err != nil {
		return nil, err
	}
	patterns, err := ignorefile.ReadAll(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	// Such a file would match nothing, and so let in the secrets that it lists.
	if bytes.ContainsRune(text, 0) || bytes.ContainsRune(bytes.ReplaceAll(bytes.TrimSpace(text), []byte("\r\n"), nil), '\r') {
		return nil, errors.New("it is in UTF-16, or its lines end with CR alone; save it as UTF-8 with LF or CRLF")
	}
	return patternmatcher.New(patterns)
}

func pack(archive *tar.Writer, root *os.Root, ignored *patternmatcher.PatternMatcher) error {
	err := fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "." {
			return err
		}
		switch skip, badPattern := ignored.MatchesOrParentMatches(name); {
		case badPattern != nil:
			return fmt.Errorf(".dockerignore: %w", badPattern)
		case skip && entry.IsDir() && (err != nil || !ignored.Exclusions()):
			return fs.SkipDir
		case skip, entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
			return nil
		case err != nil:
			return err
		}
		return packEntry(archive, root, name)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func packEntry(archive *tar.Writer, root *os.Root, name string) error {
	info, err := root.Lstat(name)
	if err != nil {
		return err
	}
	header := &tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	if info.Mode().Type() == fs.ModeSymlink {
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = root.Readlink(name); err != nil {
			return err
		}
	}
	if !info.Mode().IsRegular() {
		return archive.WriteHeader(header)
	}
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(archive, file, header.Size); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s changed while it was read", name)
	} else if err != nil {
		return err
	}
	return nil
}
