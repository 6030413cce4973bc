package scheduler

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1/schedulerv1connect"
	"github.com/glovebox-dev/glovebox/internal/rpc"
)

const (
	defaultMaxQueue = 256
	defaultMaxWait  = 30 * time.Second
	// rollCallTime is how long hosts get to answer the first roll call before a request is called impossible.
	rollCallTime = 250 * time.Millisecond
)

// Config says how to run a scheduler.
type Config struct {
	// Listener comes from [rpc.Listen]. Run closes it.
	Listener net.Listener
	NATSURL  string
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
	d := newDispatcher(cmp.Or(config.MaxQueue, defaultMaxQueue), cmp.Or(config.MaxWait, defaultMaxWait), time.Now)

	conn, err := bus.Connect(config.NATSURL, "scheduler")
	if err != nil {
		return err
	}
	defer conn.Close()
	view, err := fleet.Watch(conn, d.hear)
	if err != nil {
		return err
	}
	defer view.Close()
	defer time.AfterFunc(rollCallTime, d.settle).Stop()

	mux := http.NewServeMux()
	mux.Handle(schedulerv1connect.NewSchedulerServiceHandler(handler{d}, rpc.Options()))
	if config.Ready != nil {
		config.Ready()
	}
	return rpc.Serve(ctx, config.Listener, mux)
}

type handler struct{ dispatcher *dispatcher }

// Place implements SchedulerService.
func (h handler) Place(ctx context.Context, request *schedulerv1.PlaceRequest) (*schedulerv1.PlaceResponse, error) {
	if request.GetSandboxId() == "" {
		return nil, connect.NewError(connect.CodeInvalidArgument, errors.New("sandbox_id is required"))
	}
	t := h.dispatcher.submit(request)
	select {
	case <-t.answered:
	default:
		if err := h.wait(ctx, t); err != nil {
			return nil, err
		}
	}
	return t.response, t.err
}

// wait returns nil once t is answered.
func (h handler) wait(ctx context.Context, t *ticket) error {
	limit := time.NewTimer(h.dispatcher.maxWait)
	defer limit.Stop()
	select {
	case <-t.answered:
	case <-limit.C:
		h.dispatcher.expire(t)
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		h.dispatcher.withdraw(t)
		return err
	}
	return nil
}
