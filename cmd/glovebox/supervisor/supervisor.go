package supervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/broker"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/services/hostagent"
)

type supervisor struct {
	*options
	home        instance.Instance
	owner       account
	requestStop func()
	version     string

	// undo holds one step for each thing acquired. Only run's goroutine uses it.
	undo []func() error
	// servicesLock is inherited by every service.
	servicesLock *os.File
	control      *controlServer
	// hostLeftovers is set while sandboxes of this instance may exist.
	hostLeftovers bool
	// replaced is set before a stop that leaves them running.
	replaced atomic.Bool
	// toolsToken lets the tool layer act for the keys that call it.
	toolsToken string

	mu       sync.Mutex
	state    string
	url      string
	toolsURL string
	key      string
	keepers  []*keeper
}

func (s *supervisor) onStop(step func() error) { s.undo = append(s.undo, step) }

// run starts everything, calls ready, and stops everything when ctx ends.
func (s *supervisor) run(ctx context.Context, ready func(instance.Status)) error {
	s.state = instance.Starting
	err := s.start(ctx)
	if err == nil {
		ready(s.status())
		<-ctx.Done()
		slog.Info("stopping")
	} else if ctx.Err() != nil {
		err = nil
	}

	s.replaced.Store(hostagent.Replaced(ctx))
	s.mu.Lock()
	s.state = instance.Stopping
	s.mu.Unlock()
	for _, step := range slices.Backward(s.undo) {
		err = errors.Join(err, step())
	}
	if s.control != nil {
		s.control.finish(err)
	}
	return err
}

func (s *supervisor) start(ctx context.Context) error {
	if err := s.lock(ctx); err != nil {
		return err
	}
	if err := CheckWhole(s.home); err != nil {
		return err
	}
	// One that a killed supervisor left would announce this one too early.
	if err := s.removeAdminEnv(); err != nil {
		return err
	}
	public, err := s.listenPublic(nil)
	if err != nil {
		return err
	}
	toolsPort, err := s.listenPublic(s.toolsPort())
	if err != nil {
		return err
	}
	previews, err := s.listenPublic(new(serve.PreviewPort(*s.previewListen, s.home.Data)))
	if err != nil {
		return err
	}
	started, err := s.serveMetrics(ctx)
	if err != nil {
		return err
	}
	s.url, s.toolsURL, s.toolsToken = public.url, toolsPort.url, rand.Text()
	if err := s.makeRunFolder(); err != nil {
		return err
	}
	if err := s.serveControl(); err != nil {
		return err
	}
	if err := s.loadKey(); err != nil {
		return err
	}
	databases, err := s.startPostgres(ctx)
	if err != nil {
		return err
	}
	nats, err := broker.StartPrivate(s.home.DataPath("nats"), s.home.HostID)
	if err != nil {
		return err
	}
	s.onStop(nats.Stop)
	if err := s.startLedger(ctx, nats, databases["ledger"]); err != nil {
		return err
	}
	if err := s.startScheduler(ctx, nats); err != nil {
		return err
	}
	if err := s.startGate(ctx, nats, databases["gate"]); err != nil {
		return err
	}
	if err := s.startAPI(ctx, nats, public, previews, toolsPort, databases["api"]); err != nil {
		return err
	}
	if err := s.startEgress(ctx); err != nil {
		return err
	}
	if err := s.startHostAgent(ctx, nats); err != nil {
		return err
	}
	// It stops first, so that its last calls still have the rest.
	if err := s.startTools(ctx, toolsPort, public, databases["tools"]); err != nil {
		return err
	}
	if err := s.awaitHost(ctx, public); err != nil {
		return err
	}

	s.onStop(s.removeAdminEnv)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = instance.Running
	started()
	return s.writeAdminEnv()
}

// supervise starts a part and keeps it running until the supervisor stops.
func (s *supervisor) supervise(ctx context.Context, k *keeper) error {
	if err := k.begin(ctx); err != nil {
		return err
	}
	s.onStop(k.stop)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepers = append(s.keepers, k)
	return nil
}

func (s *supervisor) status() instance.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	pids := map[string]int{"up": os.Getpid()}
	for _, k := range s.keepers {
		if pid := k.pid.Load(); pid != 0 {
			pids[k.name] = int(pid)
		}
	}
	return instance.Status{State: s.state, Data: s.home.Data, HostID: s.home.HostID, URL: s.url, ToolsURL: s.toolsURL, PIDs: pids}
}
