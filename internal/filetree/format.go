// Package filetree turns a folder into a stream and back, whoever chose its content.
//
// Each step is relative to an open folder and follows no link, so neither a tree
// nor a stream can lead outside. Holes stay holes, and hard links stay links.
//
// A stream is a row of entries, each a 4-byte big-endian length and that much JSON.
// A folder's entries follow it, up to an `end`, and a file's `data` entries
// follow it, each with its bytes. The top folder has only the `end`.
// Snapshots and volumes are stored in this form, so a change needs a new format for both.
package filetree

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

const (
	// MaxDepth bounds the nesting of folders, since each level holds a descriptor. No path can name a deeper one.
	MaxDepth = 2048
	// maxEntry leaves room for a file's extended attributes.
	maxEntry  = 1 << 20
	chunkSize = 64 << 10
)

var (
	// ErrTooDeep means that a tree passes [MaxDepth].
	ErrTooDeep = fmt.Errorf("folders are nested more than %d deep", MaxDepth)
	// ErrTooLarge means that a stream would be far larger than the file system that it is of.
	ErrTooLarge = errors.New("files would take over three times the size of their file system, as very many hard links can")
	// ErrTooSparse means that a kernel cannot say where a tree's holes are, and there are too many to read through.
	ErrTooSparse = errors.New("sparse files have more than 16 GiB of holes, which this isolation cannot skip")
	// Limits are those three. They name nothing of the tree.
	Limits = []error{ErrTooDeep, ErrTooLarge, ErrTooSparse}
	// ErrMalformed means that [Pack] did not write a stream, or not all of it is there.
	ErrMalformed = errors.New("the stream is malformed or cut short")
)

// The kinds of entry.
const (
	kindFolder   = "folder"
	kindEnd      = "end"
	kindFile     = "file"
	kindData     = "data"
	kindHardLink = "hardlink"
	kindLink     = "link"
	// kindWhiteout is how an overlay's upper layer notes a deletion.
	kindWhiteout = "whiteout"
)

type entry struct {
	Kind string `json:"kind"`
	Name []byte `json:"name,omitempty"`
	Mode uint32 `json:"mode,omitempty"`
	// UID and GID count from the start of [Owners], and are -1 for an id outside it.
	UID     int    `json:"uid,omitempty"`
	GID     int    `json:"gid,omitempty"`
	Seconds int64  `json:"seconds,omitempty"`
	Nanos   int64  `json:"nanos,omitempty"`
	Size    int64  `json:"size,omitempty"`
	Offset  int64  `json:"offset,omitempty"`
	Target  []byte `json:"target,omitempty"`
	// Shared numbers, from 1, the files that have several names.
	Shared     int         `json:"shared,omitempty"`
	Attributes []attribute `json:"attributes,omitempty"`
}

type attribute struct {
	Name  []byte `json:"name"`
	Value []byte `json:"value"`
}

// Owners is the range of ids that a sandbox's files have. With the zero value,
// a tree is only folders and regular files, which are private to whoever unpacks them.
type Owners struct{ First, Count int }

func (o Owners) inside(id uint32) int {
	if offset := int(id) - o.First; offset >= 0 && offset < o.Count {
		return offset
	}
	return -1
}

func (o Owners) outside(offset int) int {
	if offset < 0 || offset >= o.Count {
		return -1
	}
	return o.First + offset
}

func (e *entry) write(w io.Writer) error {
	encoded, err := json.Marshal(e)
	if err != nil {
		return err
	}
	if len(encoded) > maxEntry {
		return errors.New("a file has too many extended attributes")
	}
	_, err = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(encoded))), encoded...))
	return err
}

func readEntry(r io.Reader) (e entry, err error) {
	var length [4]byte
	if err := readFull(r, length[:]); err != nil {
		return e, err
	}
	size := binary.BigEndian.Uint32(length[:])
	if size > maxEntry {
		return e, ErrMalformed
	}
	encoded := make([]byte, size)
	if err = readFull(r, encoded); err == nil && json.Unmarshal(encoded, &e) != nil {
		err = ErrMalformed
	}
	return e, err
}

func readFull(r io.Reader, into []byte) error {
	_, err := io.ReadFull(r, into)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrMalformed
	}
	return err
}
