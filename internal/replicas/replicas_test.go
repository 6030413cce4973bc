package replicas

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// server is a replica that answers with its name.
type server struct {
	http.Server
	address        string
	calls          atomic.Int32
	paused, unwell atomic.Bool
}

func start(t *testing.T, name, address string) *server {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	s := &server{address: listener.Addr().String()}
	health := Health(func(context.Context) error { return map[bool]error{true: errors.New("unwell")}[s.unwell.Load()] })
	s.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != HealthPath {
			s.calls.Add(1)
		}
		switch {
		case s.paused.Load():
			<-t.Context().Done()
		case r.URL.Path == HealthPath:
			health.ServeHTTP(w, r)
		case s.unwell.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			_, _ = io.WriteString(w, name)
		}
	})
	go func() { _ = s.Serve(listener) }()
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func client(config Config) *Transport {
	config.BaseURL = "http://service.example"
	config.Pool = func(dial func(context.Context, string, string) (net.Conn, error)) *http.Transport {
		return &http.Transport{DialContext: dial}
	}
	return New(config)
}

// call returns the name of the replica that answered, or nothing.
func call(to *Transport) string {
	response, err := (&http.Client{Transport: to, Timeout: time.Minute}).Post(to.BaseURL+"/call", "text/plain", strings.NewReader("once"))
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	name, _ := io.ReadAll(response.Body)
	return string(name)
}

func await(t *testing.T, to *Transport, name string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); call(to) != name; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("calls do not reach %s", name)
		}
	}
}

func TestCallThatWasNotSentGoesToTheNext(t *testing.T) {
	t.Parallel()
	first, second := start(t, "first", "127.0.0.1:0"), start(t, "second", "127.0.0.1:0")
	to := client(Config{Addresses: []string{first.address, second.address}})
	await(t, to, "first")
	_ = first.Close()
	to.CloseIdleConnections()
	if got := call(to); got != "second" {
		t.Errorf("the call reached %q", got)
	}
}

func TestCallAtAPausedReplicaFailsAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	first, second := start(t, "first", "127.0.0.1:0"), start(t, "second", "127.0.0.1:0")
	to := client(Config{Addresses: []string{first.address, second.address}})
	await(t, to, "first")
	first.paused.Store(true)
	before := first.calls.Load() + second.calls.Load()
	if got := call(to); got != "" {
		t.Errorf("%s answered", got)
	}
	if sent := first.calls.Load() + second.calls.Load() - before; sent != 1 {
		t.Errorf("one call arrived %d times", sent)
	}
	if got := call(to); got != "second" {
		t.Errorf("the next call reached %q", got)
	}
}

func TestUnwellReplicaIsLeftUntilItIsWell(t *testing.T) {
	t.Parallel()
	first, second := start(t, "first", "127.0.0.1:0"), start(t, "second", "127.0.0.1:0")
	to := client(Config{Addresses: []string{first.address, second.address}})
	await(t, to, "first")
	first.unwell.Store(true)
	await(t, to, "second")
	first.unwell.Store(false)
	await(t, to, "first")
}

type names map[string][]string

func (n names) LookupHost(_ context.Context, name string) ([]string, error) { return n[name], nil }

func TestNameStandsForEachOfItsAddresses(t *testing.T) {
	t.Parallel()
	first := start(t, "first", "127.0.0.1:0")
	_, port, _ := net.SplitHostPort(first.address)
	start(t, "second", "127.0.0.2:"+port)
	to := client(Config{Addresses: []string{"unknown.example:1", "gate.example:" + port}, Resolver: names{"gate.example": {"127.0.0.2", "127.0.0.1"}}})
	await(t, to, "first")
	_ = first.Close()
	await(t, to, "second")
}

func TestPick(t *testing.T) {
	all := []replica{{"a", "a"}, {"b", "b"}, {"c", "c"}}
	for name, c := range map[string]struct {
		healths       [3]health
		current, want string
	}{
		"the first that is well":     {[3]health{silent, well, well}, "", "b"},
		"back to a preferred one":    {[3]health{well, well, well}, "c", "a"},
		"all share an outage":        {[3]health{unwell, unwell, unwell}, "b", "b"},
		"all are silent":             {[3]health{silent, silent, silent}, "c", "c"},
		"an answer beats silence":    {[3]health{silent, silent, unwell}, "a", "c"},
		"one that is listed no more": {[3]health{silent, silent, silent}, "d", "a"},
	} {
		got, _ := pick(all, replica{c.current, c.current}, func(r replica) health { return append(c.healths[:], well)[r.at[0]-'a'] })
		if got.at != c.want {
			t.Errorf("%s: picked %s", name, got.at)
		}
	}
}
