// Package replicas sends a client's calls to one replica of a service, for as long as that is well.
//
// It never repeats a call. One that has not been sent goes to the next replica. When a
// replica falls silent and another answers, the calls that wait on it are cut, just as
// if it had been killed, and their callers decide which are safe to make again.
package replicas

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// suspectAfter is how long a call may take before its replica is probed, and again between probes.
	suspectAfter = 750 * time.Millisecond
	// returnEvery paces the looks for a replica that is preferred to the one in use.
	returnEvery = 5 * time.Second
)

// Config is what [New] needs.
type Config struct {
	// Addresses are `unix:PATH` or `HOST:PORT`, the most preferred first. A name stands for each of its IP addresses.
	Addresses []string
	// Spread replaces that order with one of this client's own, so that many clients share out the replicas.
	Spread bool
	// Secure, if set, shakes hands on a new connection to one of Addresses.
	Secure func(ctx context.Context, conn net.Conn, address string) (net.Conn, error)
	// Pool returns a transport that gets its connections from dial.
	Pool func(dial func(ctx context.Context, _, _ string) (net.Conn, error)) *http.Transport
	// BaseURL is what Pool takes as the start of a URL.
	BaseURL string
	// Resolver is net.DefaultResolver unless it is set.
	Resolver Resolver
}

// Transport is an http.RoundTripper for all replicas of a service.
type Transport struct {
	Config
	order *order
	term  atomic.Pointer[term]

	mu sync.Mutex
	// reviewed closes at the end of the review that is under way, if there is one.
	reviewed   chan struct{}
	reviewedAt time.Time
}

// term is the time for which one replica gets the calls.
type term struct {
	replica
	pool  *http.Transport
	lines Lines
	// second is set while another replica is preferred.
	second atomic.Bool
}

// New dials nothing yet.
func New(config Config) *Transport {
	t := &Transport{Config: config, order: newOrder(config)}
	t.term.Store(t.newTerm(replica{}))
	return t
}

func (t *Transport) newTerm(r replica) *term {
	this := &term{replica: r}
	this.pool = t.Pool(func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := t.connect(ctx, this.replica, &this.lines)
		if err == nil {
			return conn, nil
		}
		if t.term.Load() == this {
			select {
			case <-t.review(0):
			case <-ctx.Done():
			}
		}
		if next := t.term.Load(); next != this {
			return t.connect(ctx, next.replica, &next.lines)
		}
		return nil, err
	})
	return this
}

func (t *Transport) connect(ctx context.Context, r replica, lines *Lines) (net.Conn, error) {
	if r == (replica{}) {
		return nil, errors.New("no address of the service could be looked up")
	}
	conn, err := lines.Dial(ctx, r.at)
	if err != nil || t.Secure == nil {
		return conn, err
	}
	return t.Secure(ctx, conn, r.address)
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	current := t.term.Load()
	if current.second.Load() {
		t.review(returnEvery)
	}
	ended := t.watch()
	response, err := current.pool.RoundTrip(request)
	if err != nil && request.Context().Err() == nil || err == nil && response.StatusCode == http.StatusServiceUnavailable {
		t.review(suspectAfter)
	}
	if err != nil {
		ended()
		return nil, err
	}
	response.Body = &body{response.Body, ended}
	return response, nil
}

// CloseIdleConnections is as in http.Transport.
func (t *Transport) CloseIdleConnections() { t.term.Load().pool.CloseIdleConnections() }

// watch has the replica probed for as long as a call lasts. A quick call costs only a timer.
func (t *Transport) watch() (ended func()) {
	var over atomic.Bool
	timer := time.AfterFunc(suspectAfter, func() {
		for ; !over.Load(); time.Sleep(suspectAfter) {
			t.review(suspectAfter)
		}
	})
	return func() {
		over.Store(true)
		timer.Stop()
	}
}

// review chooses the replica anew, unless that is under way or was done less than gap ago. It does not block.
func (t *Transport) review(gap time.Duration) (done <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reviewed == nil && time.Since(t.reviewedAt) >= gap {
		t.reviewed = make(chan struct{})
		go func() {
			t.choose()
			t.mu.Lock()
			defer t.mu.Unlock()
			close(t.reviewed)
			t.reviewed, t.reviewedAt = nil, time.Now()
		}()
	}
	return t.reviewed
}

func (t *Transport) choose() {
	current, all := t.term.Load(), t.order.resolve()
	if len(all) == 0 {
		return
	}
	chosen, was := pick(all, current.replica, t.probe)
	next := current
	if chosen != current.replica {
		next = t.newTerm(chosen)
	}
	next.second.Store(chosen != all[0])
	if t.term.Store(next); next == current {
		return
	}
	if current.at != "" {
		slog.Info("calling another replica", "was", current.at, "now", chosen.at)
	}
	current.pool.CloseIdleConnections()
	if was == silent {
		current.lines.Cut()
	} else {
		go t.seeOut(current)
	}
}

// seeOut keeps watch over a replica until its last calls have ended.
func (t *Transport) seeOut(old *term) {
	for time.Sleep(suspectAfter); old.lines.open(); time.Sleep(suspectAfter) {
		if old.pool.CloseIdleConnections(); old.lines.open() && t.probe(old.replica) == silent {
			old.lines.Cut()
		}
	}
}
