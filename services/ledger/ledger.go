package ledger

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/changes"
	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1/ledgerv1connect"
	"github.com/glovebox-dev/glovebox/internal/replicas"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/services/ledger/internal/billing"
	"github.com/glovebox-dev/glovebox/services/ledger/internal/store/db"
)

// Config is what [Run] needs.
type Config struct {
	// Listener comes from rpc.Listen.
	Listener net.Listener
	// APIName is the name that a caller's certificate must have, where Listener asks for one.
	APIName string
	// DatabaseURL is that of the role which [Prepare] was given, never the owner's.
	DatabaseURL string
	NATSURL     string
	// NATSTLS, if set, has the certificate that is its login to NATS.
	NATSTLS *tls.Config
	Key     Key
	Billing BillingConfig
	// Ready, if set, is called once events are taken and calls served.
	Ready func()
}

type service struct {
	pool    *pgxpool.Pool
	queries *db.Queries
	key     Key
	billing *billing.Service
	// grown wakes those who follow a log, by its tenant.
	grown changes.Hub
	// untidy calls for the chores before their time.
	untidy chan struct{}
}

// Run serves the ledger until ctx ends.
func Run(ctx context.Context, config Config) error {
	pool, err := database.Connect(ctx, config.DatabaseURL)
	if err != nil {
		return err
	}
	defer pool.Close()
	if err := checkPrepared(ctx, pool); err != nil {
		return err
	}
	s := &service{pool: pool, queries: db.New(pool), key: config.Key, untidy: make(chan struct{}, 1)}
	if s.billing, err = billing.Open(ctx, pool, config.Billing); err != nil {
		return err
	}
	nc, err := bus.Await(ctx, config.NATSURL, "ledger", bus.Secure(config.NATSTLS))
	if err != nil {
		return err
	}
	defer nc.Close()
	s.monitor(ctx, nc)

	ctx, stop := context.WithCancel(ctx)
	var loops sync.WaitGroup
	defer loops.Wait()
	defer stop()
	if err := s.listen(ctx, nc, &loops); err != nil {
		return err
	}
	loops.Go(func() { s.billing.Run(ctx) })
	loops.Go(func() { s.tidy(ctx) })

	mux := http.NewServeMux()
	mux.Handle(replicas.HealthPath, replicas.Health(pool.Ping))
	mux.Handle(ledgerv1connect.NewLogServiceHandler(s, rpc.HandlerOptions("ledger")))
	mux.Handle(ledgerv1connect.NewBillingServiceHandler(s.billing, rpc.HandlerOptions("ledger")))
	if config.Ready != nil {
		config.Ready()
	}
	return rpc.Serve(ctx, config.Listener, rpc.OnlyFor(config.APIName, mux))
}

const tidyEvery = time.Minute

// tidy applies the retention, and settles the events that wait, until ctx ends.
func (s *service) tidy(ctx context.Context) {
	for {
		for _, chore := range []func(context.Context) (int64, error){s.admitWaiting, s.queries.DropOldPayloads, s.giveUpWaiting} {
			for done := int64(1); done > 0; {
				var err error
				if done, err = chore(ctx); err != nil && ctx.Err() == nil {
					slog.Warn("old records were not tidied", "error", err)
				}
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-s.untidy:
		case <-time.After(tidyEvery):
		}
	}
}
