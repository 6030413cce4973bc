// Package layer reads and writes the tar archives that templates are made of,
// with whiteouts as in an OCI image. The API checks them, hosts unpack them,
// and a guest makes them, so it makes only system calls that gVisor has too.
package layer

import (
	"archive/tar"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	// WhiteoutPrefix begins the name of an entry that removes its namesake from the lower layers.
	WhiteoutPrefix = ".wh."
	// opaque is the name of an entry that removes all that the lower layers have in its folder.
	opaque = WhiteoutPrefix + WhiteoutPrefix + ".opq"

	maxPathBytes = 3072
	maxNameBytes = 255
	maxDepth     = 128
	// maxAllPathBytes bounds the memory of whoever unpacks an archive, and so remembers its folders.
	maxAllPathBytes = 128 << 20
	// entryBytes is charged for each entry, since even an empty one takes room on a disk.
	entryBytes = 4096
	// firstReservedID is the guest's. It and the ids that a sandbox lacks become nobody.
	firstReservedID, nobody = 65533, 65534
)

// Size is what archives take when they are unpacked.
type Size struct{ Bytes, Entries int64 }

// Add returns the sum.
func (s Size) Add(other Size) Size { return Size{s.Bytes + other.Bytes, s.Entries + other.Entries} }

// Within returns an [*Error] if s is above a limit.
func (s Size) Within(limit Size) error {
	switch {
	case s.Bytes > limit.Bytes:
		return refuse("it unpacks to more than %d MiB, which is the limit", limit.Bytes>>20)
	case s.Entries > limit.Entries:
		return refuse("it has more than %d entries, which is the limit", limit.Entries)
	}
	return nil
}

// Error is a fault of an archive, and not of the machine that reads it.
type Error struct{ Reason string }

func (e *Error) Error() string { return e.Reason }

func refuse(format string, args ...any) error { return &Error{fmt.Sprintf(format, args...)} }

// Reader gives an archive's entries in normal form: folders, files and links
// with clean relative names, and without what could lend privilege.
type Reader struct {
	// Size counts what has been read, the folders that entries imply included.
	Size Size

	archive *tar.Reader
	limit   Size
	seed    maphash.Seed
	// isFolder is by the hash of each name so far.
	isFolder  map[uint64]bool
	pathBytes int
}

// NewReader reads a plain tar archive up to a limit.
func NewReader(archive io.Reader, limit Size) *Reader {
	return &Reader{archive: tar.NewReader(archive), limit: limit, seed: maphash.MakeSeed(), isFolder: map[uint64]bool{}}
}

// Read reads the content of the present entry.
func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.archive.Read(p)
	return n, damaged(err)
}

func damaged(err error) error {
	if errors.Is(err, tar.ErrHeader) || errors.Is(err, tar.ErrFieldTooLong) || errors.Is(err, io.ErrUnexpectedEOF) {
		return refuse("it is not a whole tar archive: %v", err)
	}
	return err
}

// Next returns the next entry, or io.EOF.
func (r *Reader) Next() (*tar.Header, error) {
	for {
		raw, err := r.archive.Next()
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return nil, damaged(err)
		}
		// The bounds keep the sum from overflowing or falling: a folder or a link may claim any size.
		r.Size = r.Size.Add(Size{entryBytes + min(max(raw.Size, 0), r.limit.Bytes), 1})
		entry, err := normal(raw)
		if err == nil && entry != nil {
			err = r.place(entry)
		}
		if err == nil {
			err = r.Size.Within(r.limit)
		}
		if err != nil || entry != nil {
			return entry, err
		}
	}
}

// place refuses an entry below a file or link of the same archive, which no walk of a tree gives.
func (r *Reader) place(entry *tar.Header) error {
	if r.pathBytes += len(entry.Name); r.pathBytes > maxAllPathBytes {
		return refuse("its paths take more than %d MiB in all, which is the limit", maxAllPathBytes>>20)
	}
	for parent := path.Dir(entry.Name); parent != "."; parent = path.Dir(parent) {
		key := maphash.String(r.seed, parent)
		if isFolder, known := r.isFolder[key]; !known {
			r.isFolder[key], r.Size = true, r.Size.Add(Size{entryBytes, 1})
		} else if !isFolder {
			return refuse("entry %.200q could escape the root: it lies below %.200q, which is a link or a file", entry.Name, parent)
		}
	}
	r.isFolder[maphash.String(r.seed, entry.Name)] = entry.Typeflag == tar.TypeDir
	return nil
}

// normal returns nil for an entry that is left out.
func normal(raw *tar.Header) (*tar.Header, error) {
	if raw.Typeflag == tar.TypeXGlobalHeader {
		return nil, nil
	}
	name, err := inRoot(raw.Name)
	if err != nil || name == "." {
		return nil, err
	}
	entry := &tar.Header{
		Typeflag: raw.Typeflag, Name: name, Mode: raw.Mode & 0o1777, Uid: sandboxID(raw.Uid), Gid: sandboxID(raw.Gid),
		ModTime: time.Unix(min(max(raw.ModTime.Unix(), 0), 1<<33-1), 0), Format: tar.FormatPAX,
	}
	if target, ok := strings.CutPrefix(path.Base(name), WhiteoutPrefix); ok {
		if target == "" || target == "." || target == ".." {
			return nil, refuse("whiteout %.200q escapes its folder", raw.Name)
		}
		entry.Typeflag = tar.TypeReg
		return entry, nil
	}
	switch raw.Typeflag {
	case tar.TypeDir:
	case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
		entry.Typeflag, entry.Size = tar.TypeReg, raw.Size
	case tar.TypeLink:
		if entry.Linkname, err = inRoot(raw.Linkname); err != nil {
			return nil, refuse("hard link %.200q: %v", raw.Name, err)
		}
	case tar.TypeSymlink:
		// Its target means something only inside a sandbox, where nothing is above the root.
		if entry.Linkname = raw.Linkname; raw.Linkname == "" || len(raw.Linkname) > maxPathBytes {
			return nil, refuse("link %.200q needs a target of 1 to %d bytes", raw.Name, maxPathBytes)
		}
	default:
		return nil, nil
	}
	return entry, nil
}

// inRoot takes a leading slash to mean the image's root, as some builders write it.
func inRoot(name string) (string, error) {
	parts := strings.Split(name, "/")
	switch {
	case slices.Contains(parts, ".."):
		return "", refuse("entry %.200q escapes the root", name)
	case len(name) > maxPathBytes || len(parts) > maxDepth || slices.ContainsFunc(parts, func(part string) bool { return len(part) > maxNameBytes }):
		return "", refuse("entry %.200q is too long: a path may have %d bytes and %d parts, each of %d bytes", name, maxPathBytes, maxDepth, maxNameBytes)
	}
	return path.Clean("./" + name), nil
}

func sandboxID(id int) int {
	if id < 0 || id >= firstReservedID {
		return nobody
	}
	return id
}

// Rewrite writes an archive in normal form, and returns its size.
func Rewrite(to io.Writer, from io.Reader, limit Size) (Size, error) {
	in, out, buffer := NewReader(from, limit), tar.NewWriter(to), make([]byte, 128<<10)
	for {
		entry, err := in.Next()
		if errors.Is(err, io.EOF) {
			return in.Size, out.Close()
		}
		if err == nil {
			err = out.WriteHeader(entry)
		}
		if err == nil {
			_, err = io.CopyBuffer(out, in, buffer)
		}
		if err != nil {
			return in.Size, err
		}
	}
}
