package egress

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1/egressv1connect"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1/gatev1connect"
	"github.com/glovebox-dev/glovebox/internal/grant"
	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	"github.com/glovebox-dev/glovebox/internal/uplink"
	"github.com/glovebox-dev/glovebox/services/egress/authority"
	"github.com/glovebox-dev/glovebox/services/egress/journal"
)

// drainPatience is how long a stop waits for the host agent to collect the last events.
const drainPatience = 3 * time.Second

// Config is what [Run] needs.
type Config struct {
	// Listener is a Unix socket that only the host agent can reach.
	Listener net.Listener
	HostID   string
	Permits  egressv1connect.PermitServiceClient
	// Gate is served by the API too, which passes each call on.
	Gate      gatev1connect.ActServiceClient
	Authority *authority.Authority
	Dialer    *netguard.Dialer
	// Ready, if set, is called once calls are being served.
	Ready func()
}

type service struct {
	Config
	// life ends every connection and request.
	life context.Context
	// front takes the connections that speak HTTP.
	front *front
	// tenantConnections is how many one tenant may have open, so that none can use up the descriptors.
	tenantConnections int64
	// process tells this run of egress from earlier ones on its host.
	process   string
	verifier  *grant.Verifier
	journal   *journal.Journal
	hostLease hostLease
	// heldBytes is the size of all bodies that are held for the gate.
	heldBytes atomic.Int64

	mu        sync.Mutex
	sandboxes map[string]*sandbox
	tenants   map[string]*tenant
}

// Run serves until ctx ends, and then cuts every connection.
func Run(ctx context.Context, config Config) error {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	s := &service{
		Config: config, life: ctx, tenantConnections: int64(min(files.Cur, 1<<30) / 8),
		sandboxes: map[string]*sandbox{}, tenants: map[string]*tenant{}, process: rand.Text(), journal: journal.New(journal.DefaultLimit),
	}
	s.verifier = &grant.Verifier{ListKeys: s.listKeys}
	s.front = newFront(ctx, http.HandlerFunc(serveRequest))
	var loops sync.WaitGroup
	defer loops.Wait()
	defer stop()
	loops.Go(s.front.serve)
	// Calls outlast ctx, so that the host agent can collect what is left.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	loops.Go(func() {
		defer stopServing()
		s.upkeep()
		if left := s.journal.Drain(drainPatience); left > 0 {
			slog.Warn("audit events are lost, since no host agent collected them", "count", left)
		}
	})

	mux := http.NewServeMux()
	mux.Handle(egressv1connect.NewEgressServiceHandler(s, rpc.Options()))
	mux.HandleFunc("POST "+uplink.Path, s.serveUplink)
	mux.HandleFunc("POST "+uplink.TracePath, s.serveTrace)
	telemetry.Export(ctx, decisions)
	if config.Ready != nil {
		config.Ready()
	}
	return rpc.Serve(serving, config.Listener, mux)
}

func (s *service) GetAuthority(context.Context, *egressv1.GetAuthorityRequest) (*egressv1.GetAuthorityResponse, error) {
	return &egressv1.GetAuthorityResponse{CertificatePem: s.Authority.PEM()}, nil
}

func (s *service) Refresh(_ context.Context, request *egressv1.RefreshRequest) (*egressv1.RefreshResponse, error) {
	s.each(func(box *sandbox) {
		if box.tenant.name == request.Tenant && (request.TaskId == "" || box.task.id == request.TaskId) {
			box.refresh()
		}
	})
	return &egressv1.RefreshResponse{}, nil
}

func (s *service) Wipe(context.Context, *egressv1.WipeRequest) (*egressv1.WipeResponse, error) {
	s.each(s.forget)
	s.Authority.Forget()
	return &egressv1.WipeResponse{}, nil
}

func (s *service) ListAttempts(_ context.Context, request *egressv1.ListAttemptsRequest) (*egressv1.ListAttemptsResponse, error) {
	box := s.find(request.SandboxId)
	if box == nil {
		return &egressv1.ListAttemptsResponse{}, nil
	}
	return &egressv1.ListAttemptsResponse{Attempts: box.attempts.Since(request.Since.AsTime())}, nil
}

func (s *service) find(sandboxID string) *sandbox {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sandboxes[sandboxID]
}

// each visits every sandbox, several at a time, and waits for them.
func (s *service) each(visit func(*sandbox)) {
	s.mu.Lock()
	all := make([]*sandbox, 0, len(s.sandboxes))
	for _, box := range s.sandboxes {
		all = append(all, box)
	}
	s.mu.Unlock()
	var visits sync.WaitGroup
	turns := make(chan struct{}, 32)
	for _, box := range all {
		turns <- struct{}{}
		visits.Go(func() {
			visit(box)
			<-turns
		})
	}
	visits.Wait()
}

func (s *service) upkeep() {
	ticker := time.NewTicker(permitLife / 3)
	defer ticker.Stop()
	for {
		select {
		case <-s.life.Done():
			s.each(s.forget)
			return
		case <-ticker.C:
			s.each(func(box *sandbox) {
				box.review()
				s.forgetIfGone(box)
			})
		}
	}
}
