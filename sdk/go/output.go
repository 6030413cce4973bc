package glovebox

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"connectrpc.com/connect"
)

// maxCollected is how much of a stream a result holds, as in the API's own replies.
const maxCollected = 4 << 20

// output passes on each byte of one stream exactly once, whatever a resumed connection repeats.
type output struct {
	name string
	// writer is nil when the bytes are collected instead.
	writer io.Writer
	// placed is set once first and next are known.
	placed      bool
	first, next uint64
	kept        []byte
	truncated   bool
}

// writeError is a failure of the caller's writer, which no retry mends.
type writeError struct{ error }

func (e writeError) Unwrap() error { return e.error }

func newOutput(name string, writer io.Writer, offset *uint64) output {
	o := output{name: name, writer: writer}
	if offset != nil {
		o.placed, o.first, o.next = true, *offset, *offset
	}
	return o
}

// position returns the offset to resume from, or nil for the earliest that is kept.
func (o *output) position() *uint64 {
	if !o.placed {
		return nil
	}
	return new(o.next)
}

func (o *output) take(offset uint64, data []byte) error {
	if !o.placed {
		o.placed, o.first, o.next = true, offset, offset
	}
	if offset > o.next {
		return connect.NewError(connect.CodeOutOfRange, fmt.Errorf("bytes %d to %d of %s are no longer kept", o.next, offset, o.name))
	}
	data = data[min(o.next-offset, uint64(len(data))):]
	if len(data) == 0 {
		return nil
	}
	o.next += uint64(len(data))
	if o.writer == nil {
		room := maxCollected - len(o.kept)
		o.kept = append(o.kept, data[:min(room, len(data))]...)
		o.truncated = o.truncated || len(data) > room
		return nil
	}
	if _, err := o.writer.Write(data); err != nil {
		return writeError{fmt.Errorf("%s: %w", o.name, err)}
	}
	return nil
}

// collected returns the stream's fields of a [Run].
func (o *output) collected() (text string, raw []byte, offset *uint64) {
	if o.first > 0 {
		offset = new(o.first)
	}
	kept := o.kept
	if o.truncated {
		kept = trimCutCharacter(kept)
	}
	if utf8.Valid(kept) {
		return string(kept), nil, offset
	}
	return strings.ToValidUTF8(string(o.kept), "\uFFFD"), o.kept, offset
}

// trimCutCharacter drops a final character that lacks its last bytes.
func trimCutCharacter(text []byte) []byte {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				return text[:i]
			}
			break
		}
	}
	return text
}
