package egress

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/grant"
	"github.com/glovebox-dev/glovebox/internal/printable"
	"github.com/glovebox-dev/glovebox/internal/token"
)

const (
	maxHeldBody = 64 << 20
	// The most that the bodies which are held for the gate may come to on this host.
	maxHeldOfTenant = 256 << 20
	maxHeldOfHost   = 1 << 30
	// bodyPatience is how long a body that must be held may stall.
	bodyPatience = 30 * time.Second
)

var (
	// operationHeaders tell apart writes that have one method, URL and body.
	operationHeaders = []string{"X-Amz-Target", "X-Amz-Copy-Source", "Soapaction", "Content-Range", "Upload-Offset", "Destination"}
	// wireHeaders belong to one connection, and so not to what is approved.
	wireHeaders = []string{"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Upgrade", "Expect", "Content-Length", "Sec-Websocket-Key"}
)

// heldBody is a request's whole body.
type heldBody struct {
	box   *sandbox
	bytes []byte
	// charged is what it counts for against the tenant and the host.
	charged int64
}

// hold reads all of a request's body, and leaves it to be read again. Call release even after a refusal.
func (h *heldBody) hold(w http.ResponseWriter, r *http.Request) *refusal {
	tooLarge := failed(http.StatusRequestEntityTooLarge, "a request that needs an approval may have a body of at most %d MiB", maxHeldBody>>20)
	if r.ContentLength > maxHeldBody {
		return tooLarge
	} else if r.ContentLength == 0 {
		return nil
	}
	controller := http.NewResponseController(w)
	defer func() { _ = controller.SetReadDeadline(time.Time{}) }()
	// One byte to spare tells the end from a body that goes on.
	most := int64(maxHeldBody) + 1
	if r.ContentLength > 0 {
		most = r.ContentLength + 1
	}
	for ended := false; !ended; {
		if size := int64(len(h.bytes)); size == h.charged {
			if refusal := h.grow(min(max(4*size, 16<<10), most)); refusal != nil {
				return refusal
			}
		}
		_ = controller.SetReadDeadline(time.Now().Add(bodyPatience))
		n, err := r.Body.Read(h.bytes[len(h.bytes):h.charged])
		ended = err == io.EOF
		switch h.bytes = h.bytes[:len(h.bytes)+n]; {
		case len(h.bytes) > maxHeldBody:
			return tooLarge
		case errors.Is(err, os.ErrDeadlineExceeded):
			return failed(http.StatusRequestTimeout, "a request that needs an approval must end before it is sent, and this one's body stalled for %s", bodyPatience)
		case err != nil && !ended:
			return failed(http.StatusBadRequest, "the request's body broke off: %v", err)
		}
	}
	if r.Body = h.reader(); len(r.Trailer) > 0 {
		return failed(http.StatusBadRequest, "a request that needs an approval may have no trailer")
	}
	return nil
}

func (h *heldBody) grow(size int64) *refusal {
	more := size - h.charged
	h.charged = size
	ofTenant, ofHost := h.box.tenant.heldBytes.Add(more), h.box.service.heldBytes.Add(more)
	if ofTenant > maxHeldOfTenant || ofHost > maxHeldOfHost {
		return failed(http.StatusTooManyRequests, "the requests that wait for approvals on this host hold all that they may, %d MiB for a tenant and %d MiB in all; try again later",
			maxHeldOfTenant>>20, maxHeldOfHost>>20)
	}
	h.bytes = append(make([]byte, 0, size), h.bytes...)
	return nil
}

func (h *heldBody) release() {
	h.box.tenant.heldBytes.Add(-h.charged)
	h.box.service.heldBytes.Add(-h.charged)
}

func (h *heldBody) reader() io.ReadCloser { return io.NopCloser(bytes.NewReader(h.bytes)) }

// mask stands for a sandbox's token, which is no part of what is approved: a repeat from another sandbox has another.
func mask(scope string) string { return token.Prefix + "[" + scope + "]" }

// masked keeps the length of a text that may be framed by lengths.
func (p *permit) masked(text []byte, framed bool) []byte {
	for scope, own := range p.tokens {
		if !bytes.Contains(text, []byte(own)) {
			continue
		}
		standIn := mask(scope)
		if framed {
			standIn = (standIn + strings.Repeat("*", len(own)))[:len(own)]
		}
		text = bytes.ReplaceAll(text, []byte(own), []byte(standIn))
	}
	return text
}

// intent describes a held request to the gate, with all of its body.
func (e *exchange) intent(r *http.Request, body []byte) *gatev1.Intent {
	header := r.Header.Clone()
	for name := range strings.SplitSeq(strings.Join(r.Header["Connection"], ","), ",") {
		// Such a header is not passed on, so nobody may take it for part of the request.
		if name = strings.TrimSpace(name); !strings.EqualFold(name, "Te") {
			header.Del(name)
		}
	}
	maps.DeleteFunc(header, func(name string, _ []string) bool {
		return isOneOf(name, wireHeaders) || isOneOf(name, reroutingHeaders)
	})
	target := e.asked.Path
	if r.URL.RawQuery != "" || r.URL.ForceQuery {
		target += "?" + r.URL.RawQuery
	}
	body = e.permit.masked(body, true)
	sum := sha256.Sum256(body)
	request := &gatev1.Request{
		Method: printable.Line(e.asked.Method, len(e.asked.Method)), Override: printable.Line(e.asked.Override, len(e.asked.Override)),
		Tls: e.asked.TLS, Host: e.asked.Host, Port: uint32(e.asked.Port), Target: e.permit.masked([]byte(target), false), Upgrade: e.asked.Upgrade,
		Header: grant.Fields(header), Body: body, BodySize: uint64(len(body)), BodySha256: sum[:],
		Secret: e.verdict.secret(), Scope: e.verdict.attempt.Scope,
	}
	for _, field := range request.Header {
		field.Value = e.permit.masked(field.Value, false)
	}
	parts := [][]byte{
		[]byte(e.asked.Method), []byte(e.asked.Override), fmt.Append(nil, request.Tls, request.Port, request.Upgrade),
		[]byte(request.Host), request.Target, sum[:], []byte(request.Secret),
	}
	for _, name := range operationHeaders {
		parts = append(parts, []byte(strings.Join(header[name], "\n")))
	}
	digest := grant.Digest(parts...)
	if key := strings.Join(r.Header["Idempotency-Key"], "\n"); e.verdict.stake.Write && key != "" {
		request.WriteKey = grant.Digest([]byte(request.Host), []byte(key))
	} else if e.verdict.stake.Write {
		request.WriteKey = digest
	}
	return &gatev1.Intent{Digest: digest, Risks: e.verdict.stake.Risks, Reason: e.verdict.stake.Reason, Act: &gatev1.Intent_Request{Request: request}}
}

// asApproved returns a held request with the header that the gate has for it. The digest
// leaves the header out, since a program's retries differ in theirs.
func (e *exchange) asApproved(ctx context.Context, r *http.Request, approved []*gatev1.Field) *http.Request {
	out := r.WithContext(ctx)
	out.Header, out.Body = grant.Header(approved), e.held.reader()
	for _, values := range out.Header {
		for i := range values {
			for scope, own := range e.permit.tokens {
				values[i] = strings.ReplaceAll(values[i], mask(scope), own)
			}
		}
	}
	if e.asked.Upgrade {
		out.Header.Set("Connection", "Upgrade")
		out.Header.Set("Upgrade", "websocket")
		out.Header.Set("Sec-Websocket-Key", r.Header.Get("Sec-Websocket-Key"))
	}
	return out
}
