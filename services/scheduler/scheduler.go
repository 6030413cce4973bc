package scheduler

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1/schedulerv1connect"
	"github.com/glovebox-dev/glovebox/internal/replicas"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/services/scheduler/dispatch"
)

const (
	defaultMaxQueue = 256
	defaultMaxWait  = 30 * time.Second
)

// Config says how to run a scheduler.
type Config struct {
	// Listener comes from [rpc.Listen]. Run closes it.
	Listener net.Listener
	NATSURL  string
	// NATSTLS, if set, has the certificate that is its login to NATS.
	NATSTLS *tls.Config
	// APIName is the name in the certificate of the one client that is served over TLS.
	APIName string
	// MaxQueue is how many requests of one tenant may wait for room. Default 256.
	MaxQueue int
	// MaxWait is how long a request may wait. Default 30 s.
	MaxWait time.Duration
	// Ready, if set, is called once heartbeats are followed and requests are accepted.
	Ready func()
}

// Run serves SchedulerService until ctx ends, and then returns nil.
func Run(ctx context.Context, config Config) error {
	if config.Listener == nil {
		return errors.New("the scheduler needs a listener")
	}
	defer config.Listener.Close()
	if config.NATSURL == "" {
		return errors.New("the scheduler needs a NATS URL")
	}
	if config.MaxQueue < 0 || config.MaxWait < 0 {
		return errors.New("the scheduler's queue length and longest wait cannot be negative")
	}
	maxWait := cmp.Or(config.MaxWait, defaultMaxWait)
	d := dispatch.New(cmp.Or(config.MaxQueue, defaultMaxQueue), maxWait, time.Now, rand.Uint64())
	alarm := time.AfterFunc(math.MaxInt64, d.Tick)
	defer alarm.Stop()
	d.Wake = func(after time.Duration) { alarm.Reset(after) }

	conn, err := bus.Await(ctx, config.NATSURL, "scheduler", bus.Secure(config.NATSTLS))
	if err != nil {
		return err
	}
	defer conn.Close()
	bus.Monitor(ctx, conn)
	monitor(ctx, d)
	view, err := fleet.Watch(conn, d.Hear)
	if err != nil {
		return err
	}
	defer view.Close()

	mux := http.NewServeMux()
	mux.Handle(replicas.HealthPath, replicas.Health(func(context.Context) error { return bus.Check(conn) }))
	mux.Handle(schedulerv1connect.NewSchedulerServiceHandler(handler{d, maxWait}, rpc.Options()))
	if config.Ready != nil {
		config.Ready()
	}
	return rpc.Serve(ctx, config.Listener, rpc.OnlyFor(config.APIName, mux))
}

type handler struct {
	dispatcher *dispatch.Dispatcher
	maxWait    time.Duration
}

// Place implements SchedulerService.
func (h handler) Place(ctx context.Context, request *schedulerv1.PlaceRequest) (*schedulerv1.PlaceResponse, error) {
	if request.GetSandboxId() == "" {
		return nil, connect.NewError(connect.CodeInvalidArgument, errors.New("sandbox_id is required"))
	}
	answered := make(chan struct{})
	t := h.dispatcher.Submit(request, func(*dispatch.Ticket) { close(answered) })
	select {
	case <-answered:
	default:
		if err := h.wait(ctx, t, answered); err != nil {
			return nil, err
		}
	}
	return t.Response, t.Err
}

// wait returns nil once t is answered.
func (h handler) wait(ctx context.Context, t *dispatch.Ticket, answered <-chan struct{}) error {
	limit := time.NewTimer(h.maxWait)
	defer limit.Stop()
	select {
	case <-answered:
	case <-limit.C:
		h.dispatcher.Expire(t)
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		h.dispatcher.Withdraw(t)
		return err
	}
	return nil
}
