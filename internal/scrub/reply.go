package scrub

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// maxWindow is the most history that HTTP lets a Zstandard stream ask for.
const maxWindow = 8 << 20

type encoder interface {
	io.WriteCloser
	Flush() error
}

type coding struct {
	decode func(*bufio.Reader) (io.Reader, error)
	encode func(io.Writer) (encoder, error)
}

var gzipCoding = coding{
	func(r *bufio.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	func(w io.Writer) (encoder, error) { return gzip.NewWriterLevel(w, gzip.BestSpeed) },
}

var codings = map[string]coding{
	"gzip": gzipCoding, "x-gzip": gzipCoding,
	"deflate": {
		func(r *bufio.Reader) (io.Reader, error) {
			// Some servers leave out the zlib wrapper.
			if head, _ := r.Peek(2); len(head) == 2 && (head[0]&15 != 8 || (int(head[0])<<8|int(head[1]))%31 != 0) {
				return flate.NewReader(r), nil
			}
			return zlib.NewReader(r)
		},
		func(w io.Writer) (encoder, error) { return zlib.NewWriterLevel(w, zlib.BestSpeed) },
	},
	"br": {
		func(r *bufio.Reader) (io.Reader, error) { return brotli.NewReader(r), nil },
		func(w io.Writer) (encoder, error) {
			return brotli.NewWriterOptions(w, brotli.WriterOptions{Quality: 1, LGWin: 16}), nil
		},
	},
	"zstd": {
		// Without concurrency these start no goroutine, and so need no closing.
		func(r *bufio.Reader) (io.Reader, error) {
			return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxWindow))
		},
		func(w io.Writer) (encoder, error) {
			return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(128<<10), zstd.WithLowerEncoderMem(true))
		},
	},
}

// LimitEncodings keeps a request from asking for a compression that [Needles.Reply] cannot look into.
func LimitEncodings(header http.Header) {
	if offers, given := header["Accept-Encoding"]; given {
		kept := slices.DeleteFunc(strings.Split(strings.Join(offers, ","), ","), func(offer string) bool {
			name, _, _ := strings.Cut(strings.ToLower(offer), ";")
			_, known := codings[strings.TrimSpace(name)]
			return !known
		})
		if len(kept) == 0 {
			kept = []string{"identity"}
		}
		header.Set("Accept-Encoding", strings.TrimSpace(strings.Join(kept, ",")))
	}
	header.Del("Sec-Websocket-Extensions")
	header.Del("Grpc-Accept-Encoding")
}

// EncodingError means that a reply cannot be searched, and so must not be passed on.
type EncodingError struct{ Reason string }

func (e *EncodingError) Error() string {
	return "the reply cannot be checked for the credential, because " + e.Reason
}

// Reply masks a reply's header, and its body as that is read. A compressed body
// is compressed again in the same way, and loses its Content-Length.
func (n Needles) Reply(reply *http.Response) error {
	n.Header(reply.Header)
	// A gRPC server may answer a compressed request in kind, whatever was offered.
	if inner := reply.Header.Get("Grpc-Encoding"); inner != "" && inner != "identity" || reply.Header.Get("Sec-Websocket-Extensions") != "" {
		return &EncodingError{"its messages are compressed; turn off compression in the client"}
	}
	if upgraded, ok := reply.Body.(io.ReadWriteCloser); ok && reply.StatusCode == http.StatusSwitchingProtocols {
		reply.Status = "101 Switching Protocols"
		reply.Body = struct {
			io.Reader
			io.WriteCloser
		}{n.Reader(upgraded), upgraded}
		return nil
	}
	name := strings.ToLower(strings.TrimSpace(strings.Join(reply.Header["Content-Encoding"], ",")))
	empty := reply.ContentLength == 0 || reply.Request.Method == http.MethodHead || reply.StatusCode == http.StatusNotModified
	c, known := codings[name]
	var body io.Reader
	switch {
	case name == "" || name == "identity" || empty:
		body = n.Reader(reply.Body)
	case !known:
		return &EncodingError{"its Content-Encoding is not one of gzip, deflate, br and zstd"}
	case reply.StatusCode == http.StatusPartialContent:
		return &EncodingError{"it is only a part of a compressed body; ask without Range"}
	default:
		body, reply.ContentLength = &recoder{needles: n, coding: c, from: bufio.NewReader(reply.Body)}, -1
		reply.Header.Del("Content-Length")
	}
	reply.Body = struct {
		io.Reader
		io.Closer
	}{body, reply.Body}
	return nil
}

// recoder decodes, masks and encodes one piece at a time.
type recoder struct {
	needles Needles
	coding  coding
	from    *bufio.Reader

	plain   io.Reader
	encoder encoder
	piece   []byte
	ready   bytes.Buffer
	err     error
}

func (r *recoder) Read(p []byte) (int, error) {
	for r.ready.Len() == 0 && r.err == nil {
		r.err = r.step()
	}
	if r.ready.Len() > 0 {
		return r.ready.Read(p)
	}
	return 0, r.err
}

func (r *recoder) step() error {
	if r.plain == nil {
		if _, err := r.from.Peek(1); err != nil {
			return err
		}
		decoded, err := r.coding.decode(r.from)
		if err != nil {
			return fmt.Errorf("decode the reply: %w", err)
		}
		r.plain, r.piece = r.needles.Reader(decoded), make([]byte, 64<<10)
		r.encoder, err = r.coding.encode(&r.ready)
		return err
	}
	// Writing to a buffer cannot fail.
	n, err := r.plain.Read(r.piece)
	if _, _ = r.encoder.Write(r.piece[:n]); err == io.EOF {
		_ = r.encoder.Close()
	} else if n > 0 {
		_ = r.encoder.Flush()
	}
	return err
}
