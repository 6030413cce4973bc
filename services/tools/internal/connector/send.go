package connector

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	maxReplyHeaderBytes = 64 << 10
	maxMessageBytes     = 2000
)

// do is the plan's. Its error is scrubbed, and says what became of the request.
func (e *exchange) do(ctx context.Context) (*call.Result, error) {
	result, failure := e.exchange(ctx)
	if failure == nil {
		return result, nil
	}
	failure.Message, failure.Status = document.Shorten(e.scrubber.text(failure.Message), maxMessageBytes), uint32(e.status)
	switch {
	case !e.connected:
		failure.Effect = call.None
	case !e.write, e.status == http.StatusUnauthorized, e.status == http.StatusTooManyRequests:
		failure.Effect = call.Again
	}
	return nil, failure
}

func (e *exchange) exchange(ctx context.Context) (*call.Result, *call.Error) {
	// Go's transport sends a request again after a failure on a connection that it reused, and
	// after some over HTTP/2. With neither, it never does. Each hop also meets the address guard.
	transport := e.dialer.Transport(e.Caller.Tenant, netguard.Public)
	transport.DisableKeepAlives, transport.MaxResponseHeaderBytes = true, maxReplyHeaderBytes
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	defer transport.CloseIdleConnections()

	for r, redirects := e.first, 0; ; redirects++ {
		reply, failure := e.send(ctx, transport, r)
		if failure != nil {
			return nil, failure
		}
		if !e.follows(reply) {
			defer reply.Body.Close()
			return e.receive(ctx, r, reply)
		}
		_ = reply.Body.Close()
		host := r.URL.Hostname()
		if redirects == maxRedirects {
			return nil, call.Errorf(call.Failed, "%s redirected the request more than %d times", host, maxRedirects)
		}
		if r, failure = e.redirected(ctx, r, reply.Header.Get("Location")); failure != nil {
			failure.Message = "a redirect from " + host + " was not followed: " + failure.Message
			return nil, failure
		}
	}
}

func (e *exchange) send(ctx context.Context, transport *http.Transport, r *pack.Request) (*http.Response, *call.Error) {
	full, failure := e.filled(ctx, r)
	if failure != nil {
		return nil, failure
	}
	// RoundTrip calls this itself, after the TLS handshake and before the first byte of the request.
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { e.connected = true }})
	out, err := http.NewRequestWithContext(ctx, full.Method, full.URL.String(), bytes.NewReader(full.Body))
	if err != nil {
		return nil, call.Errorf(call.Failed, "the request is malformed")
	}
	out.Header, out.GetBody = full.Header.Clone(), nil
	out.Header.Set("Accept-Encoding", "gzip")
	if out.Header.Get("User-Agent") == "" {
		out.Header.Set("User-Agent", "Glovebox")
	}
	reply, err := transport.RoundTrip(out)
	if err != nil {
		return nil, e.broke(ctx, r, err)
	}
	e.status = reply.StatusCode
	return reply, nil
}

// broke is the error of a request without a whole reply. It never quotes err, which may quote the upstream.
func (e *exchange) broke(ctx context.Context, r *pack.Request, err error) *call.Error {
	code, reason := call.Unavailable, netguard.Explain(err)
	if _, guarded := errors.AsType[*netguard.GuardedError](err); guarded {
		code = call.Denied
	} else if stopped, ok := errors.AsType[*call.Error](context.Cause(ctx)); ok {
		code, reason = stopped.Code, stopped.Message
	} else if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		code, reason = call.Timeout, "it did not answer within "+e.Pack.Timeout.String()
	} else if ctx.Err() != nil {
		code, reason = call.Failed, "the call was canceled"
	}
	return call.Errorf(code, "the request to %s failed: %s", r.URL.Hostname(), reason)
}
