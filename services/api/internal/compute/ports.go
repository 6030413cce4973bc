package compute

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// maxTenantConnections is for each replica.
	maxTenantConnections = 4096
	// PortWatchEvery is how often it is checked that an open connection is still allowed.
	PortWatchEvery = 2 * time.Second
)

// Ports is the way to the servers in sandboxes.
type Ports struct {
	service *Service

	mu sync.Mutex
	// open counts each tenant's connections.
	open map[string]int
}

// NewPorts returns the ports of s's sandboxes.
func NewPorts(s *Service) *Ports { return &Ports{service: s, open: map[string]int{}} }

// A Port is one key's way to one port of a sandbox, where that sandbox was a moment ago.
type Port struct {
	Sandbox db.Sandbox
	Number  uint16
	// PreviewID is for the audit log, if the key acts through a preview.
	PreviewID string

	ports  *Ports
	caller *auth.Principal
}

// Find returns a port of a live sandbox that the caller may act on and hear from. It wakes one that paused by idleness.
func (ps *Ports) Find(ctx context.Context, p *auth.Principal, sandboxID string, number uint16) (*Port, error) {
	row, err := ps.service.standing(ctx, p, sandboxID)
	if err == nil {
		err = ps.cleared(ctx, p, row)
	}
	if err != nil {
		return nil, err
	}
	if row.Sandbox.HostID == "" {
		return nil, fault.Precondition("sandbox %s has not started yet", sandboxID)
	}
	return &Port{Sandbox: row.Sandbox, Number: number, ports: ps, caller: p}, nil
}

// Allowed returns a live sandbox, paused or not, whose ports the caller may reach.
func (ps *Ports) Allowed(ctx context.Context, p *auth.Principal, sandboxID string) (db.Sandbox, error) {
	row, err := ps.service.standingNow(ctx, p, sandboxID)
	if err != nil {
		return row.Sandbox, err
	}
	return row.Sandbox, ps.cleared(ctx, p, row)
}

func (ps *Ports) cleared(ctx context.Context, p *auth.Principal, row db.GetSandboxStandingRow) error {
	screen := ps.service.screen(p, row.Sandbox.Tenant, row.Sandbox.TaskID)
	if screen.see(row.Labels); screen.Closed() {
		return screen.Pass(ctx)
	}
	return nil
}

// List lists the ports on which a sandbox listens.
func (ps *Ports) List(ctx context.Context, p *auth.Principal, req *v1.ListPortsRequest) (*v1.ListPortsResponse, error) {
	port, err := ps.Find(ctx, p, req.SandboxId, 0)
	if err != nil {
		return nil, err
	}
	screen := port.screen()
	listed, err := ps.service.hostOf(port.Sandbox).Ports.ListPorts(ctx, req)
	if err != nil {
		return nil, screen.Explain(ctx, err)
	}
	if err := screen.Pass(ctx); err != nil {
		return nil, err
	}
	return listed, nil
}

func (p *Port) screen() *Screen {
	return p.ports.service.screen(p.caller, p.Sandbox.Tenant, p.Sandbox.TaskID)
}

// Dial connects to the port, once that is in the audit log. ctx bounds only the dial.
func (p *Port) Dial(ctx context.Context) (*PortConn, error) {
	release, err := p.ports.take(p.Sandbox.Tenant)
	if err != nil {
		return nil, err
	}
	s, screen := p.ports.service, p.screen()
	carrier, err := s.hostOf(p.Sandbox).DialPort(ctx, p.Sandbox.ID, p.Number)
	if err != nil {
		release()
		// Whether a port is open is the sandbox's choice too.
		if withheld := screen.Pass(ctx); withheld != nil {
			return nil, withheld
		}
		return nil, screen.Explain(ctx, err)
	}
	conn := newPortConn(carrier, screen, release)
	if err = screen.Pass(ctx); err == nil {
		err = s.folder.CommitFirst(p.event(), s.record)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (p *Port) event() *v1.Event {
	details := map[string]string{"port": strconv.Itoa(int(p.Number))}
	if p.PreviewID != "" {
		details["preview"] = p.PreviewID
	}
	return &v1.Event{Type: "port.connected", Tenant: p.Sandbox.Tenant, KeyId: p.caller.KeyID, TaskId: p.Sandbox.TaskID, SandboxId: p.Sandbox.ID, Details: details}
}

func (ps *Ports) take(tenant string) (release func(), _ error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.open[tenant] >= maxTenantConnections {
		return nil, fault.New(connect.CodeResourceExhausted, "a tenant has at most %d open connections to its sandboxes' ports; close some first", maxTenantConnections)
	}
	ps.open[tenant]++
	return func() {
		ps.mu.Lock()
		defer ps.mu.Unlock()
		if ps.open[tenant]--; ps.open[tenant] == 0 {
			delete(ps.open, tenant)
		}
	}, nil
}

// Refusal returns why the port's open connections must end, or nil. An outage of the database ends none.
func (p *Port) Refusal(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	sandbox, err := p.ports.Allowed(ctx, p.caller, p.Sandbox.ID)
	if refusal, ok := errors.AsType[*connect.Error](err); ok {
		return refusal
	} else if err == nil && sandbox.Phase == phasePaused && !sandbox.Idle {
		return errPaused(sandbox.ID)
	}
	return nil
}
