package gate

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glovebox-dev/glovebox/internal/changes"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/replicas"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1/gatev1connect"
	"github.com/glovebox-dev/glovebox/internal/grant"
	"github.com/glovebox-dev/glovebox/internal/outbox"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/services/gate/internal/store"
	"github.com/glovebox-dev/glovebox/services/gate/internal/store/db"
)

// DefaultTimeout is how long an approval waits for a person, and then its grant for its use.
const DefaultTimeout = 15 * time.Minute

// Config is what [Run] needs.
type Config struct {
	// Listener comes from rpc.Listen.
	Listener net.Listener
	// APIName is the name that a caller's certificate must have, where Listener asks for one.
	APIName     string
	DatabaseURL string
	NATSURL     string
	// NATSTLS, if set, has the certificate that is its login to NATS.
	NATSTLS *tls.Config
	// Timeout replaces [DefaultTimeout].
	Timeout time.Duration
	// Ready, if set, is called once calls are being served.
	Ready func()
}

type service struct {
	pool     *pgxpool.Pool
	queries  *db.Queries
	relay    outbox.Relay
	timeout  time.Duration
	verifier *grant.Verifier
	signer   atomic.Pointer[signer]
	changes  changes.Hub
	// rules holds each tenant's *standing.
	rules sync.Map
}

// Run serves the gate until ctx ends.
func Run(ctx context.Context, config Config) error {
	pool, err := database.Open(ctx, config.DatabaseURL, store.Migrations)
	if err != nil {
		return err
	}
	defer pool.Close()
	nc, err := bus.Await(ctx, config.NATSURL, "gate", bus.Secure(config.NATSTLS), nats.CustomInboxPrefix(bus.GateInbox))
	if err != nil {
		return err
	}
	defer nc.Close()
	s := &service{pool: pool, queries: db.New(pool), timeout: cmp.Or(config.Timeout, DefaultTimeout)}
	s.verifier = &grant.Verifier{ListKeys: s.ListKeys}
	if s.relay, err = outbox.NewRelay(pool, nc, bus.SourceGate); err != nil {
		return err
	}
	if err := s.renewKey(ctx, time.Now()); err != nil {
		return err
	}

	s.monitor(ctx, nc)

	ctx, stop := context.WithCancel(ctx)
	var loops sync.WaitGroup
	defer loops.Wait()
	defer stop()
	loops.Go(func() { s.relay.Run(ctx) })
	loops.Go(func() { pace.Repeat(ctx, sweepEvery, "approvals were not swept", s.sweep) })
	loops.Go(func() { pace.Repeat(ctx, tidyEvery, "keys and old records were not tidied", s.tidy) })

	mux := http.NewServeMux()
	mux.Handle(replicas.HealthPath, replicas.Health(pool.Ping))
	options := rpc.HandlerOptions("gate")
	mux.Handle(gatev1connect.NewActServiceHandler(s, options))
	mux.Handle(gatev1connect.NewReviewServiceHandler(s, options))
	if config.Ready != nil {
		config.Ready()
	}
	return rpc.Serve(ctx, config.Listener, rpc.OnlyFor(config.APIName, mux))
}

func fail(code connect.Code, format string, args ...any) error {
	return connect.NewError(code, fmt.Errorf(format, args...))
}
