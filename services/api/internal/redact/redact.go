// Package redact replaces personal data and keys in text with placeholders
// such as [REDACTED:email].
//
// Text passes through a window of fixed size, so memory is bounded and the
// result does not depend on how the input was cut into reads. Matches are
// found in the text as a whole. A file's format only decides which bytes of a
// match stay, so a damaged CSV or JSON file cannot hide one. What cannot be
// searched is refused, never passed on.
package redact

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// windowBytes of text are searched at once.
	windowBytes = 256 << 10
	// overlapBytes at a window's end are searched again with the next. A match no longer than this is always found.
	overlapBytes = 32 << 10
	readBytes    = 32 << 10
)

// Refusal says why a text cannot be redacted. Any other error is the source's own.
type Refusal string

func (r Refusal) Error() string { return string(r) }

const errNotText Refusal = "it is not text in UTF-8, or in UTF-16 with a byte-order mark; convert it first"

// Reader returns source with its matches replaced, as UTF-8. name is the
// file's, whose extension tells CSV and JSON from other text. After an error,
// what has been read is redacted but incomplete.
func (p Patterns) Reader(name string, source io.Reader) io.Reader {
	return &reader{name: name, patterns: p, source: bufio.NewReaderSize(source, readBytes)}
}

type reader struct {
	name     string
	patterns Patterns
	source   *bufio.Reader

	window *window // nil before the first read
	ended  bool
	out    bytes.Buffer
	err    error
}

func (r *reader) Read(into []byte) (int, error) {
	for r.out.Len() == 0 && r.err == nil {
		r.err = r.advance()
	}
	if r.out.Len() == 0 {
		return 0, r.err
	}
	return r.out.Read(into)
}

// advance redacts one window into r.out, and returns io.EOF with the last.
func (r *reader) advance() error {
	if r.window == nil {
		if err := r.open(); err != nil {
			return err
		}
	}
	w := r.window
	for !r.ended && len(w.text) < windowBytes {
		next, err := r.peek(readBytes)
		if err != nil {
			return err
		}
		last := len(next) < readBytes
		taken, err := w.take(next, last)
		if err != nil {
			return err
		}
		_, _ = r.source.Discard(taken) // They are in the buffer.
		r.ended = last
	}
	matches, err := find(w.text, r.patterns)
	if err != nil {
		return err
	}
	if r.ended {
		w.emit(&r.out, matches, len(w.text))
		return io.EOF
	}
	cut := w.cut(matches, len(w.text)-overlapBytes)
	if cut == 0 {
		return Refusal(fmt.Sprintf("one match is longer than %d KiB", (windowBytes-overlapBytes)>>10))
	}
	w.emit(&r.out, matches, cut)
	return nil
}

// peek returns fewer than n bytes only at the source's end.
func (r *reader) peek(n int) ([]byte, error) {
	next, err := r.source.Peek(n)
	if err == io.EOF { // A wrapped EOF is a failure, as in io.Copy.
		// Peek forgets an error once it has returned it, and the source must not be read again.
		r.source = bufio.NewReaderSize(bytes.NewReader(bytes.Clone(next)), readBytes)
		next, _ = r.source.Peek(len(next))
		return next, nil
	}
	return next, err
}

// open learns the encoding and the format from the first bytes.
func (r *reader) open() error {
	head, err := r.peek(readBytes)
	if err != nil {
		return err
	}
	if bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) {
		decoder := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder()
		r.source = bufio.NewReaderSize(transform.NewReader(r.source, decoder), readBytes)
		if head, err = r.peek(readBytes); err != nil {
			return err
		}
	}
	if bytes.HasPrefix(head, []byte("%PDF-")) {
		return Refusal("it is a PDF, whose text is encoded; extract the text first")
	}
	if bytes.HasPrefix(head, byteOrderMark) {
		r.out.Write(byteOrderMark)
		head = bytes.Clone(head[len(byteOrderMark):])
		_, _ = r.source.Discard(len(byteOrderMark))
	}
	r.window = &window{format: formatOf(r.name, head)}
	return nil
}

var byteOrderMark = utf8.AppendRune(nil, '\ufeff')

// ErrTooLarge is returned by [Patterns.Bytes].
var ErrTooLarge = errors.New("the redacted text is too large")

// Bytes redacts content, or fails with [ErrTooLarge] if that makes more than most bytes.
func (p Patterns) Bytes(name string, content []byte, most int) ([]byte, error) {
	redacted, err := io.ReadAll(io.LimitReader(p.Reader(name, bytes.NewReader(content)), int64(most)+1))
	if err != nil {
		return nil, err
	}
	if len(redacted) > most {
		return nil, ErrTooLarge
	}
	return redacted, nil
}
