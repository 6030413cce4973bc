package egress

import (
	"bufio"
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"
	"sync"

	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	"github.com/glovebox-dev/glovebox/internal/scrub"
	"github.com/glovebox-dev/glovebox/services/egress/credential"
	"github.com/glovebox-dev/glovebox/services/egress/journal"
	"github.com/glovebox-dev/glovebox/services/egress/upstream"
)

// reroutingHeaders make some servers serve another host or path than the one
// that was judged. ReverseProxy itself drops Forwarded and its usual kin.
var reroutingHeaders = []string{"X-Original-Url", "X-Rewrite-Url", "X-Forwarded-Prefix", "X-Forwarded-Server", "X-Forwarded-Uri", "X-Host", "X-Http-Host-Override"}

// exchange is one allowed request and its reply.
type exchange struct {
	conn    *connection
	permit  *permit
	verdict verdict
	asked   engine.Request
	message *credential.Message
	secret  *credential.Secret
	needles scrub.Needles
	// reply is set once one has come.
	reply *http.Response
	// failure is set if no reply came.
	failure *refusal
	// held is set for one whose whole body has been read.
	held *heldBody
	// write is set for one that must not be sent twice.
	write *write
	// approvalID is set for one that an approval lets out.
	approvalID string
}

func (e *exchange) forward(w http.ResponseWriter, r *http.Request) *refusal {
	box := e.conn.box
	if slot := e.verdict.slot; slot != nil {
		if err := e.message.Prepare(slot); err != nil {
			return failed(http.StatusBadRequest, "%v", err)
		}
		if e.secret, e.failure = box.lease(r.Context(), e.permit, slot.Binding); e.failure != nil {
			return e.failure
		}
	}
	var upload *meteredBody
	if e.permit.Metered {
		length := r.ContentLength
		if e.held != nil { // A limit must not cut a write that cannot be sent again.
			length = int64(len(e.held.bytes))
		}
		if upload, e.failure = box.meterRequest(r, length); e.failure != nil {
			return e.failure
		}
	}
	e.needles = box.secrets.needles(e.conn.to.Host)
	box.recordAllowed(e.verdict, e.approvalID)
	reply := &replyWriter{ResponseWriter: w, needles: e.needles, account: box.account}
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).EnableFullDuplex()
	}
	proxy := httputil.ReverseProxy{
		Rewrite: e.rewrite, Transport: e, ModifyResponse: e.takeReply, BufferPool: buffers, ErrorLog: quiet,
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			if e.failure == nil && r.Context().Err() == nil && !reply.hijacked {
				e.failure = cmp.Or(upload.refusal(), e.conn.unreachable(err))
			}
		},
	}
	proxy.ServeHTTP(reply, r)
	if e.failure == nil && !reply.begun && !reply.hijacked {
		panic(http.ErrAbortHandler) // The program has hung up, perhaps only half: it must not be told 200.
	}
	e.needles.Header(w.Header()) // By now it has the trailers.
	if e.failure == nil && e.reply != nil && len(e.reply.Trailer) > 0 {
		box.account.AddBytes(fieldsSize(e.reply.Trailer))
	}
	return e.failure
}

func (e *exchange) rewrite(r *httputil.ProxyRequest) {
	to, out := e.conn.to, r.Out
	out.URL.Scheme, out.URL.User = "http", nil
	if r.In.TLS != nil {
		out.URL.Scheme = "https"
	}
	out.URL.Host, out.URL.RawQuery = net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port))), r.In.URL.RawQuery
	// net/url would escape some bytes anew. It cannot hold a path with two slashes this way, and escapes those.
	if !strings.HasPrefix(e.asked.Path, "//") {
		out.URL.Opaque = e.asked.Path
	}
	for name := range out.Header {
		if isOneOf(name, reroutingHeaders) {
			delete(out.Header, name)
		}
	}
	out.Trailer = r.In.Trailer // The copy would never get the values, which come after the body.
	if len(e.needles) > 0 {
		scrub.LimitEncodings(out.Header)
	}
}

// RoundTrip adds the credential to what is really sent, and to nothing else.
func (e *exchange) RoundTrip(out *http.Request) (*http.Response, error) {
	// The head is counted as the sandbox wrote it, without the credential.
	box, head := e.conn.box, headSize(len(out.Method)+len(e.asked.Path)+len(out.URL.RawQuery)+len(out.Host), out.Header)+fieldsSize(out.Trailer)
	if e.secret != nil {
		if err := e.message.Fill(out, e.verdict.slot, e.secret); err != nil {
			e.failure = failed(http.StatusBadRequest, "%v", err)
			return nil, err
		}
	}
	kind := poolKind{reach: e.verdict.reach, http2: out.ProtoMajor == 2, plain: out.URL.Scheme == "http"}
	if e.write != nil {
		out = e.write.traced(out)
	}
	if e.write != nil && out.Body == nil {
		// net/http's Transport may send again what has no body, and never what has one that it cannot rewind.
		kind.http2, out = false, upstream.Once(out)
	}
	// It counts whatever comes of it, since a server may read it and never answer.
	box.account.AddBytes(head)
	box.countUpload(out)
	return box.tenant.pool(kind).RoundTrip(out)
}

func (e *exchange) takeReply(reply *http.Response) error {
	e.reply = reply
	if e.secret != nil && reply.StatusCode == http.StatusUnauthorized {
		e.permit.leases[e.verdict.secret()].rejected.Store(true)
	}
	if e.write != nil {
		e.write.answered(reply.StatusCode)
	}
	if reply.StatusCode == http.StatusSwitchingProtocols && e.permit.Metered {
		e.conn.metered.Store(true)
	}
	// There is no UDP for HTTP/3, and only egress speaks for itself.
	for _, name := range [...]string{"Alt-Svc", deniedHeader, failedHeader, approvalHeader, outcomeHeader, replayedHeader} {
		delete(reply.Header, name)
	}
	defer e.conn.box.countReply(reply)
	if len(e.needles) == 0 {
		return nil
	}
	err := e.needles.Reply(reply)
	if unknown, ok := errors.AsType[*scrub.EncodingError](err); ok {
		e.failure = failed(http.StatusBadGateway, "%v", unknown)
	}
	return err
}

// replyWriter sends each piece of a reply as it comes, and adds no header of its own.
type replyWriter struct {
	http.ResponseWriter
	needles         scrub.Needles
	account         *journal.Account
	begun, hijacked bool
}

func (w *replyWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *replyWriter) WriteHeader(status int) {
	header := w.Header()
	w.needles.Header(header)
	if status < http.StatusOK {
		w.account.AddBytes(headSize(len("100 Continue"), header))
	}
	for _, name := range [...]string{"Content-Type", "Date"} {
		if _, given := header[name]; !given {
			header[name] = nil
		}
	}
	w.begun = w.begun || status >= http.StatusOK
	w.ResponseWriter.WriteHeader(status)
}

func (w *replyWriter) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p)
	if err == nil {
		err = http.NewResponseController(w.ResponseWriter).Flush()
	}
	return n, err
}

func (w *replyWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	w.hijacked = err == nil
	return conn, buffered, err
}

const bufferSize = 64 << 10

type bufferPool struct{ pool sync.Pool }

var buffers = &bufferPool{sync.Pool{New: func() any { return new([bufferSize]byte) }}}

func (b *bufferPool) Get() []byte       { return b.pool.Get().(*[bufferSize]byte)[:] }
func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
