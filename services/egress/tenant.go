package egress

import (
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/glovebox-dev/glovebox/internal/netguard"
)

// maxReplyHeader bounds the header of an upstream's reply.
const maxReplyHeader = 256 << 10

// tenant is what one tenant's sandboxes share: its upstream connections, which serve no other.
type tenant struct {
	name   string
	dialer *netguard.Dialer
	// sandboxes is guarded by the service's lock.
	sandboxes   int
	connections atomic.Int64

	mu    sync.Mutex
	pools map[poolKind]*http.Transport
}

// poolKind keeps apart the connections that must not stand in for each other.
type poolKind struct {
	reach netguard.Reach
	// http2 is the client's protocol, which the upstream gets too if it offers it.
	http2, plain bool
}

func newTenant(name string, dialer *netguard.Dialer) *tenant {
	return &tenant{name: name, dialer: dialer, pools: map[poolKind]*http.Transport{}}
}

func (t *tenant) pool(kind poolKind) http.RoundTripper {
	t.mu.Lock()
	defer t.mu.Unlock()
	pool := t.pools[kind]
	if pool == nil {
		pool = t.dialer.Transport(t.name, kind.reach)
		pool.MaxResponseHeaderBytes, pool.Protocols = maxReplyHeader, new(http.Protocols)
		pool.Protocols.SetHTTP1(!kind.http2 || !kind.plain)
		pool.Protocols.SetHTTP2(kind.http2)
		pool.Protocols.SetUnencryptedHTTP2(kind.http2 && kind.plain)
		pool.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: 1 << 20}
		t.pools[kind] = pool
	}
	return pool
}

func (t *tenant) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, pool := range t.pools {
		pool.CloseIdleConnections()
	}
}
