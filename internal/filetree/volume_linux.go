package filetree

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	// maxScanned bounds the holes that are read through, where a kernel cannot say where they are.
	maxScanned = 16 << 30
	pageSize   = 4096
)

type volumeTally struct {
	// changing is set if the tree may change meanwhile.
	changing     bool
	bytes, holes int64
}

func (v *volumeTally) count(size int64) {
	if v != nil {
		v.bytes += min(size, math.MaxInt64-v.bytes)
	}
}

// PackVolume is [Pack] for a tree that any kernel must be able to unpack. It returns the size of its files.
// With changing, the stream is well-formed whatever happens to the tree meanwhile, which takes memory for each folder's names.
func PackVolume(ctx context.Context, w io.Writer, folder *os.File, owners Owners, changing bool) (used int64, err error) {
	tally := &volumeTally{changing: changing}
	err = pack(ctx, w, folder, owners, tally, nil)
	return tally.bytes, err
}

// UnpackVolume is [Unpack] for what [PackVolume] wrote. It reads r to its end, and takes an empty one for an empty tree.
func UnpackVolume(r io.Reader, folder *os.File, owners Owners) error {
	buffered := bufio.NewReaderSize(r, chunkSize)
	if _, err := buffered.Peek(1); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	if err := unpack(buffered, folder, owners, true); err != nil {
		return err
	}
	if _, err := buffered.Peek(1); err == nil {
		return ErrMalformed
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// belongsInVolume leaves out whiteouts, and the empty files that were made only to put a denial's cover on.
func belongsInVolume(e *entry, stat *unix.Stat_t) bool {
	placeholder := stat.Mode == unix.S_IFREG && stat.Size == 0 && e.UID <= 0
	return !placeholder && stat.Mode&unix.S_IFMT != unix.S_IFCHR
}

// names returns the next of a folder's names, and io.EOF with or after the last. A folder that changes may list a name twice.
func (p *packer) names(folder *os.File) ([]string, error) {
	if p.volume == nil || !p.volume.changing {
		return folder.Readdirnames(256)
	}
	names, err := folder.Readdirnames(-1)
	slices.Sort(names)
	return slices.Compact(names), cmp.Or(unlessGone(err), io.EOF)
}

// scan is [packer.data] for a kernel that cannot seek to a hole, as gVisor. It leaves out each page of zeros, so that no file grows.
func (p *packer) scan(ctx context.Context, fd int, size int64) error {
	for offset := int64(0); offset < size && ctx.Err() == nil; {
		n, err := unix.Pread(fd, p.buffer[:min(chunkSize, size-offset)], offset)
		if err != nil || n == 0 {
			return err
		}
		start := 0
		for at := 0; at < n && err == nil; at += pageSize {
			if end := min(at+pageSize, n); bytes.Equal(p.buffer[at:end], zeros[:end-at]) {
				err, start = p.piece(offset+int64(start), p.buffer[start:at]), end
				p.volume.holes += pageSize
			}
		}
		if err = errors.Join(err, p.piece(offset+int64(start), p.buffer[start:n])); err != nil {
			return err
		} else if p.volume.holes > maxScanned {
			return ErrTooSparse
		}
		offset += int64(n)
	}
	return ctx.Err()
}
