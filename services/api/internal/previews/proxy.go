package previews

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"

	"connectrpc.com/connect"
	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// procedure is what a proxied request counts as, for its key's role and its tenant's rate.
const procedure = gloveboxv1connect.PortServiceForwardPortProcedure

// Proxy answers HTTP requests from the servers in sandboxes.
type Proxy struct {
	store   *store.Store
	keyring *auth.Keyring
	ports   *compute.Ports

	mu     sync.Mutex
	routes map[target]*route
}

// NewProxy listens on nc for the changes that may end its connections.
func NewProxy(st *store.Store, nc *nats.Conn, keyring *auth.Keyring, ports *compute.Ports) (*Proxy, error) {
	p := &Proxy{store: st, keyring: keyring, ports: ports, routes: map[target]*route{}}
	if _, err := nc.Subscribe(bus.Invalidate, func(m *nats.Msg) { p.doubt(string(m.Data)) }); err != nil {
		return nil, fmt.Errorf("listen for invalidations: %w", err)
	}
	return p, nil
}

// Serve answers r from a port of a sandbox, as a key whose token the caller has checked and removed.
// It carries upgrades, and holds nothing back. It returns an error only if it has not answered.
func (p *Proxy) Serve(w http.ResponseWriter, r *http.Request, keyID, sandboxID string, port uint16) error {
	return p.ServeAt(w, r, keyID, sandboxID, port, "")
}

// ServeAt is [Proxy.Serve] for a server that is to see host as the Host, and not its own localhost.
func (p *Proxy) ServeAt(w http.ResponseWriter, r *http.Request, keyID, sandboxID string, port uint16, host string) error {
	scheme := "http://"
	if r.TLS != nil {
		scheme = "https://"
	}
	return p.serve(w, r, target{keyID: keyID, sandboxID: sandboxID, port: port}, addresses{public: scheme + r.Host, host: host})
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request, to target, names addresses) error {
	ctx, leave, err := p.keyring.EnterAs(r.Context(), to.keyID, procedure)
	if err != nil {
		return err
	}
	defer leave()
	if err := auth.Authorize(auth.From(ctx), procedure); err != nil {
		return err
	}
	port, err := p.ports.Find(ctx, auth.From(ctx), to.sandboxID, to.port)
	if err != nil {
		return err
	}
	port.PreviewID = to.previewID
	route, release := p.use(to, port)
	defer release()
	ctx, cut := context.WithCancelCause(context.WithValue(ctx, portKey{}, port))
	defer cut(nil)
	defer context.AfterFunc(route.life, func() { cut(context.Cause(route.life)) })()

	names.port = strconv.Itoa(int(to.port))
	failure := exchange(ctx, w, r, route.transport, names)
	if failure == nil {
		return nil
	}
	if cause, ok := errors.AsType[*connect.Error](context.Cause(ctx)); ok {
		return cause
	}
	return port.Explain(ctx, failure, "the server on port %d gave no answer in HTTP; it may have crashed, or speak TLS or another protocol")
}
