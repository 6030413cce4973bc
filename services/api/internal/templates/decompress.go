package templates

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/glovebox-dev/glovebox/internal/layer"
)

// maxWindowBytes bounds the memory that an archive in zstd can ask for.
const maxWindowBytes = 128 << 20

// Decompress undoes gzip, zstd or bzip2 if the content begins like one. Content that is
// damaged, or comes to much more than limit, fails with a [*layer.Error].
func Decompress(content io.Reader, limit int64) (io.ReadCloser, error) {
	// A tar archive has headers and padding that its limit does not count.
	const slack = 16 << 20
	d := &decompressor{source: &watched{Reader: content}, limit: limit, left: limit + slack, close: func() {}}
	buffered := bufio.NewReaderSize(d.source, 64<<10)
	magic, _ := buffered.Peek(6)
	switch d.plain = buffered; {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		plain, err := gzip.NewReader(buffered)
		if d.plain = plain; err != nil {
			return nil, d.explain(err)
		}
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		plain, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
		if err != nil {
			return nil, err
		}
		d.plain, d.close = plain, plain.Close
	case bytes.HasPrefix(magic, []byte("BZh")) && bytes.HasSuffix(magic, []byte("1A")):
		d.plain = bzip2.NewReader(buffered)
	case bytes.Equal(magic, []byte("\xfd7zXZ\x00")):
		return nil, &layer.Error{Reason: "it is in xz, which cannot be unpacked; use gzip or zstd"}
	case len(magic) == 0:
		return nil, d.explain(io.ErrUnexpectedEOF)
	}
	return d, nil
}

type decompressor struct {
	source      *watched
	plain       io.Reader
	limit, left int64
	close       func()
}

func (d *decompressor) Read(p []byte) (int, error) {
	n, err := d.plain.Read(p)
	if d.left -= int64(n); d.left < 0 {
		return 0, &layer.Error{Reason: fmt.Sprintf("it unpacks to more than %d MiB, which is the limit", d.limit>>20)}
	}
	if err == nil || errors.Is(err, io.EOF) && d.source.failure == nil {
		return n, err
	}
	return n, d.explain(err)
}

func (d *decompressor) explain(err error) error {
	if d.source.failure != nil {
		return d.source.failure
	}
	return &layer.Error{Reason: "it is damaged or cut short: " + err.Error()}
}

func (d *decompressor) Close() error {
	d.close()
	return nil
}

// watched remembers the failure of a source, which is not its content's fault.
type watched struct {
	io.Reader
	failure error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && err != io.EOF { // A wrapped EOF is a failure, as in io.Copy.
		w.failure = err
	}
	return n, err
}
