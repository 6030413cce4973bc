package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/services/egress/attempts"
	"github.com/glovebox-dev/glovebox/services/egress/journal"
)

const (
	// permitLife bounds how long a change can go unnoticed if its refresh was lost.
	permitLife = 30 * time.Second
	// outageLife is how long what is already under way may go on while the API does not answer.
	outageLife = 2 * time.Minute
	// callTimeout bounds a call to the API.
	callTimeout = 5 * time.Second

	maxConnections = 512
	maxFlows       = 1024
	// maxHeldBodies is how many of a sandbox's requests may be held in memory to get their credential.
	maxHeldBodies = 8
	maxGateCalls  = 4
)

// sandbox is all that egress knows of one.
type sandbox struct {
	service    *service
	tenant     *tenant
	task       *task
	id         string
	attempts   attempts.Log
	account    *journal.Account
	secrets    secrets
	heldBodies chan struct{}
	// gateCalls has a place for each call that the sandbox may have at the gate, so that a loop cannot crowd out others.
	gateCalls chan struct{}
	waits     waits
	// labelled is set once the API has confirmed that the task carries pii.
	labelled atomic.Bool
	trace    atomic.Pointer[runTrace]

	// The service's lock guards these.
	link       *net.UnixConn
	detachedAt time.Time

	// fetching is held while the permit is fetched, so that a refresh follows any fetch that began before it.
	fetching    sync.Mutex
	failedFetch lastFailure

	mu          sync.Mutex
	permit      *permit
	fetchedAt   time.Time
	connections map[*connection]struct{}
	flows       map[*flow]struct{}
}

// flow is a request or a tunnel that is under way.
type flow struct {
	conn  *connection
	judge func(*permit) verdict
	// first is the verdict that let it out.
	first verdict
	// labelling is set while it has its own task labelled, which must not cut it.
	labelling atomic.Bool
}

func newSandbox(s *service, t *tenant, work *task, id string) *sandbox {
	return &sandbox{
		service: s, tenant: t, id: id, task: work,
		heldBodies: make(chan struct{}, maxHeldBodies), gateCalls: make(chan struct{}, maxGateCalls),
		connections: map[*connection]struct{}{}, flows: map[*flow]struct{}{},
	}
}

// current returns the permit, from the API if the one at hand is old.
func (b *sandbox) current() (*permit, *refusal) {
	if b.service.hostLease.lapsed() {
		return nil, failed(http.StatusServiceUnavailable, "this attempt was not sent: %s", lapsedReason)
	} else if p := b.fresh(); p != nil {
		return p, nil
	}
	queued := time.Now()
	b.fetching.Lock()
	defer b.fetching.Unlock()
	if p := b.fresh(); p != nil {
		return p, nil
	} else if b.failedFetch.at.After(queued) {
		return nil, b.failedFetch.refusal
	}
	p, err := b.fetch(b.traced(b.service.life))
	switch {
	case err == nil:
		return p, nil
	case connect.CodeOf(err) == connect.CodeNotFound:
		return nil, denied("the sandbox has ended", "")
	default:
		return nil, b.failedFetch.note(failed(http.StatusServiceUnavailable, "the sandbox's policy cannot be had: %s", explainCall(err)))
	}
}

func (b *sandbox) fresh() *permit {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.fetchedAt) > permitLife {
		return nil
	}
	return b.permit
}

// fetch gets the permit and applies it to what is under way. It needs b.fetching.
func (b *sandbox) fetch(ctx context.Context) (*permit, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request := &egressv1.GetPermitRequest{HostId: b.service.HostID, SandboxId: b.id}
	message, err := b.service.Permits.GetPermit(ctx, request)
	if errors.Is(err, net.ErrClosed) {
		message, err = b.service.Permits.GetPermit(ctx, request) // The call was cut, since another replica has taken over.
	}
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	p := b.permit
	b.mu.Unlock()
	changed := p == nil || !proto.Equal(p.Permit, message)
	if changed {
		if p, err = newPermit(message, b.id); err != nil {
			return nil, fmt.Errorf("it does not load: %w", err)
		}
	}
	flows := b.replace(p)
	if changed {
		for _, f := range flows {
			if v := f.judge(p).after(f.first); v.refusal != nil && !f.labelling.Load() {
				f.conn.cut(v.attempt, "cut off: "+v.refusal.reason)
			}
		}
	}
	return p, nil
}

// replace sets the permit, and returns the flows that an earlier one let out.
func (b *sandbox) replace(p *permit) (flows []*flow) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.permit, b.fetchedAt = p, time.Now()
	for f := range b.flows {
		flows = append(flows, f)
	}
	return flows
}

// refresh drops the permit and its credentials. What is under way goes on only if the next one allows it.
func (b *sandbox) refresh() {
	b.fetching.Lock()
	defer b.fetching.Unlock()
	if len(b.replace(nil)) > 0 {
		if _, err := b.fetch(b.service.life); err != nil {
			b.cutFlows()
		}
	}
}

// review keeps a long transfer from outliving a change whose refresh was lost.
func (b *sandbox) review() {
	b.fetching.Lock()
	defer b.fetching.Unlock()
	b.mu.Lock()
	busy, age := len(b.flows) > 0, time.Since(b.fetchedAt)
	b.mu.Unlock()
	if busy && age > permitLife {
		if _, err := b.fetch(b.service.life); err != nil && (age > outageLife || connect.CodeOf(err) == connect.CodeNotFound) {
			b.cutFlows()
		}
	}
}

func (b *sandbox) cutFlows() {
	for _, f := range b.replace(nil) {
		f.conn.cut(f.conn.attempt(""), "cut off: the sandbox's policy could not be confirmed")
	}
}

// shutDown ends all that a sandbox has open, and forgets its secrets.
func (b *sandbox) shutDown() {
	b.replace(nil)
	b.mu.Lock()
	var open []*connection
	for c := range b.connections {
		open = append(open, c)
	}
	b.mu.Unlock()
	for _, c := range open {
		c.reset()
	}
	b.waits.stop()
	b.secrets.forget()
}

// begin judges a flow, and unless it is refused tracks it until [sandbox.end].
// A flow is never let out by a permit that has been replaced meanwhile.
func (b *sandbox) begin(f *flow) (*permit, verdict) {
	for {
		p, refusal := b.current()
		if refusal != nil {
			return nil, verdict{refusal: refusal}
		}
		v := f.judge(p)
		if v.refusal != nil {
			return p, v
		} else if err := b.service.journal.Err(); err != nil {
			v.refusal = failed(http.StatusServiceUnavailable, "this attempt was not sent: %v", err)
			return p, v
		}
		b.mu.Lock()
		stands, full := b.permit == p && !b.service.hostLease.lapsed(), len(b.flows) >= maxFlows
		if stands && !full {
			f.first, b.flows[f] = v, struct{}{}
		}
		b.mu.Unlock()
		if full {
			v.refusal = failed(http.StatusTooManyRequests, "the sandbox has %d requests under way, which is the limit", maxFlows)
		}
		if stands || full {
			return p, v
		}
	}
}

func (b *sandbox) end(f *flow) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.flows, f)
}
