package previews

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"sync/atomic"

	"github.com/glovebox-dev/glovebox/internal/publicport"
)

// exchange passes a request to a server and its reply back, until ctx ends. It returns an error only if it has not answered.
func exchange(ctx context.Context, w http.ResponseWriter, r *http.Request, server http.RoundTripper, names addresses) (failure error) {
	// A server may answer while it reads.
	_ = http.NewResponseController(w).EnableFullDuplex()
	client, upload := &clientWriter{ResponseWriter: w}, &endWatch{ReadCloser: r.Body}
	r = r.WithContext(ctx)
	r.Body = upload
	// What is left of an upload must not be taken for the connection's next request.
	closeIfEarly := func(reply http.Header) {
		if r.ProtoMajor == 1 && r.ContentLength != 0 && !upload.ended.Load() {
			reply.Set("Connection", "close")
		}
	}
	publicport.Serve(ctx, client, r, &httputil.ReverseProxy{
		Transport: server, FlushInterval: -1, ErrorLog: silent, BufferPool: &buffers,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.RawQuery = request.In.URL.RawQuery
			stripTokens(request.Out)
			names.inward(request.Out)
		},
		ModifyResponse: func(response *http.Response) error {
			confine(response.Header, r.Header)
			names.outward(response.Header)
			if names.token != "" {
				names.keepToken(response)
			}
			closeIfEarly(response.Header)
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			if !client.hijacked {
				failure = err
				closeIfEarly(w.Header())
			}
		},
	}, func() {})
	return failure
}

type endWatch struct {
	io.ReadCloser
	ended atomic.Bool
}

func (w *endWatch) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		w.ended.Store(true)
	}
	return n, err
}

// silent drops complaints about what a sandbox or its client did, which they could make without end.
var silent = log.New(io.Discard, "", 0)

// clientWriter notes a hijack, and holds back what the proxy would pass on unchecked.
type clientWriter struct {
	http.ResponseWriter
	hijacked bool
}

func (w *clientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// WriteHeader drops informational replies, whose headers [confine] does not see. `100 Continue` goes out when the upload is first read.
func (w *clientWriter) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *clientWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	w.hijacked = err == nil
	return conn, buffered, err
}

type bufferPool struct{ pool sync.Pool }

var buffers = bufferPool{sync.Pool{New: func() any { return new([32 << 10]byte) }}}

func (b *bufferPool) Get() []byte       { return b.pool.Get().(*[32 << 10]byte)[:] }
func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[32 << 10]byte)(buffer)) }
