package e2b

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"connectrpc.com/connect"
	"github.com/klauspost/compress/gzip"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// minGzipBytes is the size from which a download is worth compressing.
const minGzipBytes = 1 << 10

// transfers serves /files. It holds no more of a file than a piece.
type transfers struct {
	api     *clients
	folders *topFolders
}

// transferOf returns a request's caller and its `path`. A signature covers `username` and no header.
func transferOf(r *http.Request) (_ caller, name string, _ error) {
	query := r.URL.Query()
	user := query.Get("username")
	if user == "" && !visitOf(r.Context()).Signed {
		user = basicUser(r.Header)
	}
	c, err := callerOf(r.Context(), user)
	if name = query.Get("path"); err == nil && !utf8.ValidString(name) {
		err = fault.Invalid("path", "must be UTF-8")
	}
	return c, name, err
}

func (t transfers) download(w http.ResponseWriter, r *http.Request) error {
	c, name, err := transferOf(r)
	if err != nil {
		return err
	} else if name == "" {
		return fault.Invalid("path", "is required")
	}
	name = c.resolve(name)
	asked := rangeOf(r.Header)
	file, err := t.open(r.Context(), c, name, max(asked.first, 0))
	if err != nil {
		return err
	}
	defer func() { file.close() }()
	size := int64(min(file.info.Size, math.MaxInt64))
	if asked.first < 0 { // Where the last bytes begin is known only now.
		asked.first = max(size+asked.first, 0)
		again, err := t.open(r.Context(), c, name, asked.first)
		if err != nil {
			return err
		}
		file.close()
		file = again
	}
	header, status := w.Header(), http.StatusOK
	if asked.partial && asked.first >= size {
		header.Set("Content-Range", fmt.Sprintf("bytes */%d", size))
		return withStatus(http.StatusRequestedRangeNotSatisfiable, connect.CodeOutOfRange, "the range is past the end of the file, which has %d bytes", size)
	}
	if file.fill() != nil && file.stream.Err() != nil { // Up to here an error can still be told.
		return file.stream.Err()
	}

	// What a sandbox wrote is never a page, whatever its name.
	header.Set("Content-Type", "application/octet-stream")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	header.Set("Content-Disposition", cmp.Or(mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}), "attachment"))
	header.Set("Cache-Control", "no-store")
	header.Set("Accept-Ranges", "bytes")
	send := func() error { return errOf(io.Copy(w, file)) } // With no length: a file may grow, and one in /proc has no size.
	switch length := min(asked.last, size-1) - asked.first + 1; {
	case asked.partial:
		status = http.StatusPartialContent
		header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", asked.first, asked.first+length-1, size))
		header.Set("Content-Length", strconv.FormatInt(length, 10))
		send = func() error { return errOf(io.CopyN(w, file, length)) }
	case r.Method == http.MethodHead:
		header.Set("Content-Length", strconv.FormatInt(size, 10))
	case size >= minGzipBytes && acceptsGzip(r.Header):
		header.Set("Content-Encoding", "gzip")
		send = func() error { return compress(w, file) }
	}
	if w.WriteHeader(status); r.Method != http.MethodHead && send() != nil {
		// Breaking the response is the only way left to say that it is not the whole file.
		panic(http.ErrAbortHandler)
	}
	return nil
}

func errOf[T any](_ T, err error) error { return err }

func compress(to io.Writer, from io.Reader) error {
	packed, err := gzip.NewWriterLevel(to, gzip.BestSpeed)
	if err == nil {
		_, err = io.Copy(packed, from)
	}
	if err != nil {
		return err
	}
	return packed.Close()
}

func acceptsGzip(header http.Header) bool {
	for offer := range strings.SplitSeq(header.Get("Accept-Encoding"), ",") {
		if coding, parameters, _ := mime.ParseMediaType(offer); coding == "gzip" {
			weight, _ := strconv.ParseFloat(cmp.Or(parameters["q"], "1"), 64)
			return weight > 0
		}
	}
	return false
}

// byteRange is what a request wants of a file. A negative first counts from the end.
type byteRange struct {
	first, last int64
	partial     bool
}

// rangeOf reads one range. For any other header, HTTP lets a server send the whole file.
func rangeOf(header http.Header) byteRange {
	text, inBytes := strings.CutPrefix(header.Get("Range"), "bytes=")
	from, to, hasDash := strings.Cut(text, "-")
	first, badFirst := strconv.ParseUint(from, 10, 62)
	last, badLast := strconv.ParseUint(to, 10, 62)
	switch {
	case !inBytes || !hasDash || header.Get("If-Range") != "":
	case badFirst == nil && to == "":
		return byteRange{int64(first), math.MaxInt64, true}
	case badFirst == nil && badLast == nil && first <= last:
		return byteRange{int64(first), int64(last), true}
	case from == "" && badLast == nil && last > 0:
		return byteRange{-int64(last), math.MaxInt64, true}
	}
	return byteRange{}
}

// fileReader reads a file from the API.
type fileReader struct {
	info   *v1.FileInfo
	stream *connect.ServerStreamForClient[v1.FileChunk]
	cancel func()
	unread []byte
}

func (t transfers) open(ctx context.Context, c caller, name string, offset int64) (*fileReader, error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := t.api.Files.ReadFile(ctx, &v1.ReadFileRequest{SandboxId: c.sandboxID, User: string(c.user), Path: name, Offset: uint64(offset)})
	if err != nil {
		cancel()
		return nil, err
	}
	file := &fileReader{stream: stream, cancel: cancel}
	if !stream.Receive() || stream.Msg().Info == nil {
		defer file.close()
		return nil, cmp.Or(stream.Err(), fault.Unavailable("the sandbox did not send the file"))
	}
	file.info, file.unread = stream.Msg().Info, stream.Msg().Data
	return file, nil
}

// fill waits until there is something to read.
func (f *fileReader) fill() error {
	for len(f.unread) == 0 {
		if !f.stream.Receive() {
			return cmp.Or(f.stream.Err(), io.EOF)
		}
		f.unread = f.stream.Msg().Data
	}
	return nil
}

func (f *fileReader) Read(into []byte) (int, error) {
	err := f.fill()
	n := copy(into, f.unread)
	f.unread = f.unread[n:]
	return n, err
}

func (f *fileReader) close() {
	f.cancel() // Close would wait for the rest of the stream.
	_ = f.stream.Close()
}
