package archive

import (
	"errors"
	"fmt"
	"io"
)

var (
	// ErrCutOff means that an archive ended before its end mark.
	ErrCutOff = errors.New("the archive is cut off")
	// ErrTooLarge means that a download passed its limit.
	ErrTooLarge = errors.New("the download is larger than its limit")
)

// unending turns the end of its source into an error. archive/tar accepts an
// archive that stops between two entries, but never reads past a real end mark.
type unending struct{ io.Reader }

func (u unending) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err != io.EOF { // Readers return EOF unwrapped.
		return n, err
	}
	if n > 0 {
		return n, nil
	}
	return 0, ErrCutOff
}

// Limit returns a reader that fails with [ErrTooLarge] once r has given more than limit bytes.
func Limit(r io.Reader, limit int64) io.Reader { return &limited{reader: r, limit: limit} }

type limited struct {
	reader      io.Reader
	read, limit int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.reader.Read(p)
	if l.read += int64(n); l.read > l.limit {
		return 0, tooLarge(l.limit)
	}
	return n, err
}

func tooLarge(limit int64) error { return fmt.Errorf("%w of %d bytes", ErrTooLarge, limit) }
