package upstream

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"
)

const ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

// script is a server that gives the nth request of all the nth reply. After one that ends in "!" it hangs up.
type script struct {
	pool                  *Pool
	url                   string
	connections, requests atomic.Int32
	hungUp                chan struct{}
}

func serve(t *testing.T, replies ...string) *script {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &script{pool: &Pool{Dial: new(net.Dialer).DialContext}, url: "http://" + listener.Addr().String(), hungUp: make(chan struct{}, 16)}
	t.Cleanup(func() {
		_ = listener.Close()
		s.pool.CloseIdleConnections()
	})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			s.connections.Add(1)
			go func() {
				for reader, last := bufio.NewReader(conn), false; !last; {
					request, err := http.ReadRequest(reader)
					if err == nil {
						_, err = io.Copy(io.Discard, request.Body)
					}
					if err != nil {
						break
					}
					var reply string
					reply, last = strings.CutSuffix(replies[s.requests.Add(1)-1], "!")
					_, _ = io.WriteString(conn, reply)
				}
				_ = conn.Close()
				s.hungUp <- struct{}{}
			}()
		}
	}()
	return s
}

func (s *script) do(ctx context.Context, method string, body io.Reader) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url, body)
	if err != nil {
		return "", err
	}
	request.Header.Set("Idempotency-Key", "a")
	reply, err := s.pool.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return string(text), err
}

func TestWhatBecomesOfAConnection(t *testing.T) {
	for name, c := range map[string]struct {
		replies               []string
		method                string
		fails                 bool
		connections, requests int32
	}{
		"it is used again":                  {[]string{ok, ok}, "POST", false, 1, 2},
		"interim replies are passed over":   {[]string{ok, "HTTP/1.1 103 Early Hints\r\n\r\n" + ok}, "GET", false, 1, 2},
		"an unasked reply is never served":  {[]string{ok + "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nno", ok}, "GET", false, 2, 2},
		"one that the server closed":        {[]string{ok + "!", ok}, "POST", false, 2, 2},
		"an unanswered read is repeated":    {[]string{ok, "!", ok}, "GET", false, 2, 3},
		"an unanswered write is not":        {[]string{ok, "!", ok}, "POST", true, 1, 2},
		"nor a read that was half answered": {[]string{ok, "HTTP/1.1 2!", ok}, "GET", true, 1, 2},
		"a body that breaks off":            {[]string{ok, ok[:len(ok)-1] + "!"}, "GET", true, 1, 2},
		"an endless header":                 {[]string{ok, "HTTP/1.1 200 OK\r\nA: " + strings.Repeat("a", MaxHeader) + "\r\n\r\n"}, "GET", true, 1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, c.replies...)
			if text, err := s.do(t.Context(), "GET", nil); text != "ok" || err != nil {
				t.Fatalf("the first request got %q, %v", text, err)
			}
			if strings.HasSuffix(c.replies[0], "!") {
				<-s.hungUp
			}
			text, err := s.do(t.Context(), c.method, nil)
			if (err != nil) != c.fails || err == nil && text != "ok" || s.connections.Load() != c.connections || s.requests.Load() != c.requests {
				t.Errorf("got %q, %v, after %d requests on %d connections", text, err, s.requests.Load(), s.connections.Load())
			}
		})
	}
}

func TestABodyThatBreaksOffIsNeverCompleted(t *testing.T) {
	s := serve(t, ok)
	_, err := s.do(t.Context(), "POST", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("cut"))))
	if <-s.hungUp; err == nil || s.requests.Load() != 0 {
		t.Errorf("got %v, and the server took %d requests", err, s.requests.Load())
	}
}

func TestCancellingClosesTheConnection(t *testing.T) {
	s := serve(t, ok[:len(ok)-1])
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := s.do(ctx, "GET", nil); err == nil {
		t.Error("half a body passed for a whole one")
	}
	<-s.hungUp
}
