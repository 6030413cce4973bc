package sdk

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"connectrpc.com/connect"
)

// fault is described in scenarios/README.md.
type fault struct {
	Method, Fault string
	After, Times  int

	struck bool
}

// proxy stands between an SDK and the API, and spoils calls on request.
type proxy struct {
	url, api string
	next     http.Transport

	mu        sync.Mutex
	faults    []*fault
	calls     map[string]int
	open      map[*http.Request]context.CancelFunc
	throttled map[string]time.Time
	problems  error
}

func newProxy(t *testing.T, api string) *proxy {
	p := &proxy{api: api, calls: map[string]int{}, open: map[*http.Request]context.CancelFunc{}, throttled: map[string]time.Time{}}
	p.next.DisableCompression = true
	server := httptest.NewUnstartedServer(p)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	p.url = server.URL
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		p.next.CloseIdleConnections()
	})
	return p
}

func (p *proxy) arm(f fault) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch f.Fault {
	case "drop":
		if len(p.open) == 0 {
			return errors.New("no call is open")
		}
		for _, drop := range p.open {
			drop()
		}
	case "lose", "cut", "end", "cut_request", "down", "throttle":
		if f.Times == 0 {
			f.Times = 1
		}
		p.faults = append(p.faults, &f)
	default:
		return fmt.Errorf("there is no fault %q", f.Fault)
	}
	return nil
}

func (p *proxy) expect(calls map[string]int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for method, want := range calls {
		if got := p.calls[method]; got != want {
			return fmt.Errorf("%s was called %d times, want %d", method, got, want)
		}
	}
	return nil
}

func (p *proxy) verdict() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.problems
	for _, f := range p.faults {
		if f.Times > 0 || !f.struck {
			err = errors.Join(err, fmt.Errorf("the fault %s of %s did not strike; the calls were %v", f.Fault, f.Method, p.calls))
		}
	}
	return err
}

// admit counts a call and returns its fault, if any.
func (p *proxy) admit(r *http.Request, drop context.CancelFunc) fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	method := path.Base(r.URL.Path)
	p.calls[method]++
	p.open[r] = drop
	if since := time.Since(p.throttled[method]); since < time.Second {
		p.problems = errors.Join(p.problems, fmt.Errorf("%s came again after %v, despite Retry-After", method, since))
	}
	for _, f := range p.faults {
		if f.Times != 0 && regexp.MustCompile("^("+f.Method+")$").MatchString(method) {
			f.Times--
			f.struck = true
			if f.Fault == "throttle" {
				p.throttled[method] = time.Now()
			}
			return *f
		}
	}
	return fault{}
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, drop := context.WithCancel(r.Context())
	defer drop()
	f := p.admit(r, drop)
	err := p.forward(ctx, w, r, f)
	p.mu.Lock()
	delete(p.open, r)
	p.mu.Unlock()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
}

var errFault = errors.New("the proxy broke the connection")

// forward reads the whole request first, so that an early refusal is never lost to a reset.
func (p *proxy) forward(ctx context.Context, w http.ResponseWriter, r *http.Request, f fault) error {
	source := io.Reader(r.Body)
	if f.Fault == "cut_request" {
		source = io.LimitReader(source, int64(f.After))
	}
	sent, err := io.ReadAll(source)
	if err != nil {
		return err
	}
	var body io.Reader = bytes.NewReader(sent)
	switch f.Fault {
	case "down":
		return errFault
	case "throttle":
		refusal := connect.NewError(connect.CodeResourceExhausted, errors.New("too many calls"))
		refusal.Meta().Set("Retry-After", "1")
		return connect.NewErrorWriter().Write(w, r, refusal)
	case "cut_request":
		body = io.MultiReader(body, iotest.ErrReader(errFault))
	}
	onward, err := http.NewRequestWithContext(ctx, r.Method, p.api+r.URL.RequestURI(), body)
	if err != nil {
		return err
	}
	onward.Header = r.Header.Clone()
	// Faults count the bytes of plain messages.
	onward.Header.Del("Accept-Encoding")
	onward.Header.Del("Connect-Accept-Encoding")
	answer, err := p.next.RoundTrip(onward)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if f.Fault == "lose" {
		return errFault
	}
	maps.Copy(w.Header(), answer.Header)
	w.Header().Del("Content-Length")
	w.WriteHeader(answer.StatusCode)
	return relay(flushed{w}, answer.Body, f)
}

func relay(to io.Writer, from io.Reader, f fault) error {
	switch f.Fault {
	case "cut":
		_, _ = io.CopyN(to, from, int64(f.After))
		return errFault
	case "end":
		for passed := int64(0); passed < int64(f.After); {
			var prefix [5]byte
			if _, err := io.ReadFull(io.TeeReader(from, to), prefix[:]); err != nil {
				return err
			}
			n, err := io.CopyN(to, from, int64(binary.BigEndian.Uint32(prefix[1:])))
			if err != nil {
				return err
			}
			passed += n
		}
		return nil
	}
	_, err := io.Copy(to, from)
	return err
}

type flushed struct{ w http.ResponseWriter }

func (f flushed) Write(data []byte) (int, error) {
	n, err := f.w.Write(data)
	return n, errors.Join(err, http.NewResponseController(f.w).Flush())
}
