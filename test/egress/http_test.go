package egress

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"golang.org/x/net/websocket"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/glovebox-dev/glovebox/test/stack"
)

const optionalRule = "{host: api.shop.example, tls: optional}"

func TestUnmodifiedProgramsReachAnAllowedHost(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := w.box(allow(optionalRule)).withClient()
	b.want(sh(`env | grep -ci _proxy=; get --http1.1 "$SHOP/a?n=1"; get --http2 $SHOP/b; get http://API.shop.example./c; get --http1.0 $SHOP/d; get --http2 http://api.shop.example/e`),
		"0\nGET /a?n=1\nGET /b\nGET /c\nGET /d\nGET /e\n")
	stack.Equal(t, "protocols", w.seen(func(r *http.Request) string { return r.Proto }), "HTTP/1.1 | HTTP/2.0 | HTTP/1.1 | HTTP/1.1 | HTTP/1.1")
	b.want([]string{"node", "-e", `fetch(process.env.SHOP + '/node', {method: 'PUT', body: 'x'}).then(r => r.text()).then(t => process.stdout.write(t))`}, "PUT /node\n")
	b.want(python(`
import urllib.request
strict = ssl.create_default_context()
strict.verify_flags |= ssl.VERIFY_X509_STRICT
sys.stdout.buffer.write(urllib.request.urlopen(os.environ['SHOP'] + '/python', context=strict).read())`), "GET /python\n")
	run := b.want(sh(`/tmp/client get $SHOP/go`), "HTTP/2.0 GET /go\n")
	stack.Equal(t, "denials", len(run.Denials), 0)
}

func TestRequestsArriveAsWritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := w.box(allow(shopRule))
	targets := []string{"/@acme%2Fparts", "/a%2fb", "/a/./b/../c", "//twice", "//a%2fb", "/a|b^c", "/%7Euser", "/q?b=2&a=%zz;c", "/x;v=1"}
	for _, version := range []string{"--http1.1", "--http2"} {
		b.want(sh(`for p in '`+strings.Join(targets, "' '")+`'; do get -g `+version+` "$SHOP$p"; done`), "GET "+strings.Join(targets, "\nGET ")+"\n")
	}
	b.want(sh(`get --http1.1 -H User-Agent: -H Accept: -H 'X-Mine: 1' -H 'X-Original-URL: /admin' -H 'X-Forwarded-Host: other.example' $SHOP/bare`), "GET /bare\n")
	arrived := w.arrived()
	stack.Equal(t, "headers", fmt.Sprint(arrived[len(arrived)-1].Header), "map[X-Mine:[1]]")
}

func TestFramingAndEncodingSurvive(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	blob := make([]byte, 8<<20)
	_, _ = rand.Read(blob)
	w.HandleFunc("/blob", func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Encoding", "gzip") // It is not, so it survives only untouched.
		out.Header().Set("Content-Length", strconv.Itoa(len(blob)))
		_, _ = out.Write(blob)
	})
	w.HandleFunc("/upload", func(out http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		say(out, "%d %t %v\n", r.ContentLength, bytes.Equal(body, blob), err)
	})
	w.HandleFunc("/nothing", func(out http.ResponseWriter, _ *http.Request) { out.WriteHeader(http.StatusNoContent) })
	b := w.box(allow(shopRule))
	for _, version := range []string{"--http1.1", "--http2"} {
		b.want(sh(`v=`+version+`
			get $v -o blob -w '%header{content-length} %header{content-encoding}\n' $SHOP/blob; sha256sum <blob
			get $v -I -o /dev/null -w '%header{content-length}\n' $SHOP/blob
			get $v -T blob $SHOP/upload; cat blob | get $v -T - $SHOP/upload; code $v $SHOP/nothing`),
			fmt.Sprintf("%[1]d gzip\n%[2]x  -\n%[1]d\n%[1]d true <nil>\n-1 true <nil>\n204 ", len(blob), sha256.Sum256(blob)))
	}
}

func TestABrokenReplyIsNeverWhole(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.HandleFunc("/broken", func(out http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "sized" {
			out.Header().Set("Content-Length", "100")
		}
		say(out, "the start")
		panic(http.ErrAbortHandler)
	})
	w.box(allow(optionalRule)).want(sh(`for v in --http1.0 --http1.1 --http2; do for url in $SHOP/broken?sized $SHOP/broken http://api.shop.example/broken; do
		curl -s $v $url >/dev/null && echo "$v $url seemed whole"; done; done; true`), "")
	stack.Equal(t, "requests, of which none is repeated", len(w.arrived()), 9)
}

func TestEventsArriveAsTheyAreSent(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store()
	heard := make(chan struct{}, 1)
	w.HandleFunc("/events", func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Content-Type", "text/event-stream")
		say(out, "data: first\n")
		select {
		case <-heard:
			say(out, "data: second\n")
		case <-r.Context().Done():
		}
	})
	for _, rule := range []string{shopRule, scopeRule} {
		b := w.box(allow(rule))
		for _, version := range []string{"--http1.1", "--http2"} {
			listener := b.start(sh(`get -N ` + version + ` $SHOP/events`))
			listener.says("data: first")
			heard <- struct{}{}
			listener.says("data: second")
			stack.Equal(t, "exit code", listener.finish().ExitCode, 0)
		}
	}
}

func TestBodiesStreamBothWaysWithTrailers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.HandleFunc("/echo", func(out http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(out).EnableFullDuplex()
		for lines := bufio.NewScanner(r.Body); lines.Scan(); {
			say(out, "%s\n", lines.Text())
		}
		out.Header().Set(http.TrailerPrefix+"Sum-Seen", r.Trailer.Get("Sum"))
	})
	w.box(allow(shopRule)).withClient().want(sh(`/tmp/client duplex $SHOP/echo`), "HTTP/1.1 [ping pong] 42\nHTTP/2.0 [ping pong] 42\n")
}

func TestGRPC(t *testing.T) {
	t.Parallel()
	type text = wrapperspb.StringValue
	w := newWorld(t)
	w.Handle("/shop.Till/Shout", connect.NewUnaryHandler("/shop.Till/Shout", func(_ context.Context, r *connect.Request[text]) (*connect.Response[text], error) {
		if r.Msg.Value == "" {
			return nil, connect.NewError(connect.CodeNotFound, errors.New("nothing to shout"))
		}
		reply := connect.NewResponse(wrapperspb.String(strings.ToUpper(r.Msg.Value)))
		reply.Trailer().Set("Receipt", "r1")
		return reply, nil
	}))
	w.Handle("/shop.Till/Chat", connect.NewBidiStreamHandler("/shop.Till/Chat", func(_ context.Context, stream *connect.BidiStream[text, text]) error {
		stream.ResponseTrailer().Set("Receipt", "r2")
		for {
			message, err := stream.Receive()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err := errors.Join(err, stream.Send(wrapperspb.String(strings.ToUpper(message.GetValue())))); err != nil {
				return err
			}
		}
	}))
	const want = "ONE r1\nnot_found: nothing to shout\nTWO\nTHREE\ntrue r2\n"
	w.box(allow(optionalRule)).withClient().want(sh(`/tmp/client grpc $SHOP && /tmp/client grpc http://api.shop.example`), want+want)
	w.store()
	w.box(allow(scopeRule)).withClient().want(sh(`/tmp/client grpc $SHOP`), want)
	for _, r := range w.arrived() {
		stack.Equal(t, "TE, without which a gRPC server may refuse", r.Header.Get("Te"), "trailers")
	}
}

func TestWebSocket(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	secret := w.store()
	w.Handle("/socket", websocket.Handler(func(conn *websocket.Conn) {
		for message := ""; websocket.Message.Receive(conn, &message) == nil; {
			_ = websocket.Message.Send(conn, message+authorization(conn.Request()))
		}
	}))
	talk, long := sh(`/tmp/client websocket wss://api.shop.example/socket`), strings.Repeat("x", 60)
	w.box(allow(shopRule)).withClient().want(talk, "hello 5\n"+long+" 300000\n")
	added := len("Bearer " + secret)
	w.box(allow(scopeRule)).withClient().want(talk, fmt.Sprintf("helloBearer %s %d\n%s %d\n", stars(secret), 5+added, long, 300000+added))
}

func TestAnUpstreamNeedsAKnownAuthority(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := w.box(allow("{host: stranger.example}", "{host: misnamed.example}"))
	contains(t, b.run(sh(`get -ki https://stranger.example/`)).Stdout, " 502", "glovebox-error", "unknown authority", "--egress-ca")
	contains(t, b.run(sh(`get -ki https://misnamed.example/`)).Stdout, " 502", "not misnamed.example")
	stack.Equal(t, "arrivals", len(w.arrived()), 0)
}

func TestATenantsSandboxesShareUpstreamConnections(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for range 2 {
		w.box(allow(shopRule)).want(sh(`code $SHOP; code $SHOP`), "200 200 ")
	}
	arrived := w.arrived()
	for _, r := range arrived {
		stack.Equal(t, "connection", r.RemoteAddr, arrived[0].RemoteAddr)
	}
}
