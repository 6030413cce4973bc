// Package archive turns a local folder into a tar archive, and an untrusted tar archive into a local folder.
package archive

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
)

// Skipped is an entry that a copy left out.
type Skipped struct {
	// Path is the entry's name in the archive. It may hold any bytes.
	Path   string
	Reason string
}

const reasonSpecial = "it is not a file, a folder or a link"

// Pack writes root's contents to w. The archive gets its end mark only if all was read.
func Pack(w io.Writer, root *os.Root) ([]Skipped, error) {
	buffered := bufio.NewWriterSize(w, 256<<10)
	p := packer{root: root, archive: tar.NewWriter(buffered)}
	if err := p.addContents("."); err != nil {
		return nil, fmt.Errorf("read %s: %w", root.Name(), err)
	}
	return p.skipped, errors.Join(p.archive.Close(), buffered.Flush())
}

type packer struct {
	root    *os.Root
	archive *tar.Writer
	skipped []Skipped
}

// addContents does without fs.WalkDir, which refuses names that are not UTF-8.
func (p *packer) addContents(folder string) error {
	file, err := p.root.Open(folder)
	if err != nil {
		return err
	}
	names, err := file.Readdirnames(0)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		if err := p.add(path.Join(folder, name)); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) add(name string) error {
	info, err := p.root.Lstat(name)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch info.Mode().Type() {
	case 0:
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		return p.addFile(header)
	case fs.ModeDir:
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
		if err := p.archive.WriteHeader(header); err != nil {
			return err
		}
		return p.addContents(name)
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = p.root.Readlink(name); err != nil {
			return err
		}
		return p.archive.WriteHeader(header)
	}
	p.skipped = append(p.skipped, Skipped{name, reasonSpecial})
	return nil
}

func (p *packer) addFile(header *tar.Header) error {
	file, err := p.root.Open(header.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := p.archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(p.archive, file, header.Size)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was read", header.Name)
	}
	return err
}
