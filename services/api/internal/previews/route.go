package previews

import (
	"context"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// keepAlive is how long an unused connection stays open. It counts as activity,
	// so a sandbox that pauses when idle gets briefKeepAlive.
	keepAlive, briefKeepAlive = 30 * time.Second, time.Second
	// lookTimeout bounds a look at the database.
	lookTimeout = 10 * time.Second
)

// target is who asks which server. Requests share connections only if all of it is equal.
type target struct {
	keyID, sandboxID, previewID string
	port                        uint16
}

// A route is the connections to one target, for as long as it is used and allowed.
type route struct {
	tenant    string
	transport *http.Transport
	life      context.Context
	end       context.CancelCauseFunc
	// doubted asks for a check at once.
	doubted chan struct{}

	// These need the proxy's lock.
	users    int
	lastUsed time.Time
}

// portKey marks, in a request's context, the port as that request found it.
type portKey struct{}

func (p *Proxy) use(to target, port *compute.Port) (_ *route, release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.routes[to]
	if r == nil {
		r = &route{tenant: port.Sandbox.Tenant, doubted: make(chan struct{}, 1), transport: &http.Transport{
			DialContext: dial, DisableCompression: true, MaxResponseHeaderBytes: 256 << 10, MaxIdleConnsPerHost: 32, IdleConnTimeout: keepAlive,
		}}
		if port.Sandbox.IdlePauseMs > 0 {
			r.transport.IdleConnTimeout = briefKeepAlive
		}
		r.life, r.end = context.WithCancelCause(context.Background())
		p.routes[to] = r
		go p.watch(to, r, port)
	}
	r.users++
	return r, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		r.users, r.lastUsed = r.users-1, time.Now()
	}
}

// watch checks a route while it has requests, since each was checked only at its start.
func (p *Proxy) watch(to target, r *route, port *compute.Port) {
	defer r.transport.CloseIdleConnections()
	for {
		select {
		case <-r.life.Done():
			return
		case <-r.doubted:
		case <-time.After(compute.PortWatchEvery):
		}
		p.mu.Lock()
		used := r.users > 0
		if !used && time.Since(r.lastUsed) > keepAlive {
			p.drop(to, r, nil)
		}
		p.mu.Unlock()
		if !used {
			continue
		}
		if refusal := p.refusal(r.life, to, port); refusal != nil {
			p.mu.Lock()
			p.drop(to, r, refusal)
			p.mu.Unlock()
		}
	}
}

func (p *Proxy) refusal(ctx context.Context, to target, port *compute.Port) error {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if to.previewID != "" {
		if _, err := p.store.GetPreview(ctx, port.Sandbox.Tenant, to.previewID); store.NoRow(err) {
			return errDeleted
		}
	}
	return port.Refusal(ctx)
}

// drop needs the lock.
func (p *Proxy) drop(to target, r *route, cause error) {
	if p.routes[to] == r {
		delete(p.routes, to)
	}
	r.end(cause)
}

// withdraw cuts a deleted preview's connections here, and has the other replicas look at theirs.
func (p *Proxy) withdraw(preview db.Preview) {
	to := targetOf(preview)
	p.mu.Lock()
	if r := p.routes[to]; r != nil {
		p.drop(to, r, errDeleted)
	}
	p.mu.Unlock()
	p.keyring.Invalidate(preview.Tenant)
}

func targetOf(preview db.Preview) target {
	return target{keyID: preview.KeyID, sandboxID: preview.SandboxID, previewID: preview.ID, port: uint16(preview.Port)}
}

func (p *Proxy) doubt(tenant string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.routes {
		if r.tenant == tenant && len(r.doubted) == 0 {
			r.doubted <- struct{}{}
		}
	}
}

func dial(ctx context.Context, _, _ string) (net.Conn, error) {
	conn, err := ctx.Value(portKey{}).(*compute.Port).Dial(ctx)
	if err != nil {
		return nil, err
	}
	return serverConn{conn}, nil
}

// serverConn is a net.Conn as far as a transport needs one. That sets no deadlines.
type serverConn struct{ *compute.PortConn }

// Close spares the server a reset, which many would log. HTTP has its own way to show that a request was cut.
func (c serverConn) Close() error {
	late := time.AfterFunc(100*time.Millisecond, func() { _ = c.PortConn.Close() })
	defer late.Stop()
	_ = c.CloseWrite()
	return c.PortConn.Close()
}

func (serverConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (serverConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (serverConn) SetDeadline(time.Time) error      { return os.ErrNoDeadline }
func (serverConn) SetReadDeadline(time.Time) error  { return os.ErrNoDeadline }
func (serverConn) SetWriteDeadline(time.Time) error { return os.ErrNoDeadline }
