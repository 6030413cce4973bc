package glovebox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
)

// DelegateHeader carries the tool layer's token beside the key of the caller that it acts for.
const DelegateHeader = "Glovebox-Delegate"

// transport adds the key to each request, and reports every broken connection as `unavailable`.
type transport struct {
	client http.Client
	// duplex makes the calls that stream both ways.
	duplex        http.Client
	authorization string
	delegate      string
	// variable is the one that sets the URL.
	variable string
	// reached is set once the API has accepted a connection.
	reached atomic.Bool
}

func newTransport(target instance, client *http.Client) *transport {
	t := &transport{authorization: "Bearer " + target.key, variable: target.variable}
	if client != nil {
		t.client = *client
	} else {
		// A run keeps 4 MiB of the output that it has sent, so a stream can resume
		// only if less than that was on its way. HTTP/2 has a window; HTTP/1.1 has only the socket's buffer.
		own := &http.Transport{
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, network, address)
				if tcp, ok := conn.(*net.TCPConn); ok && strings.HasPrefix(target.url, "http:") {
					_ = tcp.SetReadBuffer(512 << 10)
				}
				return conn, err
			},
			HTTP2:               &http.HTTP2Config{MaxReceiveBufferPerStream: 2 << 20},
			TLSHandshakeTimeout: 10 * time.Second,
			ForceAttemptHTTP2:   true,
			DisableCompression:  true,
			MaxIdleConnsPerHost: 64,
			IdleConnTimeout:     time.Minute,
		}
		if !target.local {
			own.Proxy = http.ProxyFromEnvironment
		}
		t.client.Transport = own
	}
	t.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	t.duplex = t.client
	if usual, ok := cmp.Or(t.client.Transport, http.DefaultTransport).(*http.Transport); ok {
		// Such a call needs HTTP/2, and a connection of its own, so that a stalled one holds up no other.
		single := usual.Clone()
		single.Protocols, single.DisableKeepAlives = new(http.Protocols), true
		single.Protocols.SetHTTP2(true)
		single.Protocols.SetUnencryptedHTTP2(true)
		t.duplex.Transport = single
	}
	return t
}

func (t *transport) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("Authorization", t.authorization)
	if t.delegate != "" {
		request.Header.Set(DelegateHeader, t.delegate)
	}
	if key, ok := request.Context().Value(requestKey{}).(string); ok {
		request.Header.Set("Idempotency-Key", key)
	}
	client := &t.client
	if strings.HasSuffix(request.URL.Path, gloveboxv1connect.PortServiceForwardPortProcedure) {
		client = &t.duplex
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, t.failed(request, err)
	}
	t.reached.Store(true)
	response.Body = replyBody{response.Body, request.Context()}
	return response, nil
}

func (t *transport) failed(request *http.Request, err error) error {
	var network *net.OpError
	isNetwork := errors.As(err, &network)
	switch {
	case request.Context().Err() != nil:
		return request.Context().Err()
	case isNetwork && network.Op == "dial":
		return connect.NewError(connect.CodeUnavailable, fmt.Errorf(
			"nothing answers at %s://%s (%w); start Glovebox with `make up` or `sudo glovebox up`, or check %s",
			request.URL.Scheme, request.URL.Host, network.Err, t.variable))
	case isNetwork && slices.Contains([]string{"read", "write", "readfrom"}, network.Op), errors.Is(err, io.EOF):
		t.reached.Store(true)
		// Left to Connect, a reset or a broken pipe would count as the caller's own cancel.
		return errBroken(err)
	}
	return err
}

func errBroken(cause error) error {
	return connect.NewError(connect.CodeUnavailable, fmt.Errorf("the connection to Glovebox broke: %w", cause))
}

// replyBody keeps Connect from calling a cut connection a protocol error.
type replyBody struct {
	io.ReadCloser
	ctx context.Context
}

func (b replyBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && b.ctx.Err() == nil {
		err = errBroken(err)
	}
	return n, err
}
