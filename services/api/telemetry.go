package api

import (
	"context"
	"errors"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/outbox"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
)

// monitor leaves the replica ready without the other services. All replicas would lose one
// together, and a balancer that dropped them would cut open calls, stops and revocations.
func (p *parts) monitor(ctx context.Context) {
	database.Monitor(ctx, p.store.Pool())
	outbox.Monitor(ctx, p.store.Pool())
	bus.Monitor(ctx, p.nc)
	compute.Monitor(ctx)
	hosts.Monitor(ctx)
	telemetry.Need(ctx, "hosts", p.fleet.Reach)
	answers := func(address string, name identity.Name) func(context.Context) error {
		client := rpc.Replicas(address, rpc.Toward(p.config.PeerTLS, name))
		context.AfterFunc(ctx, client.CloseIdleConnections)
		return rpc.Answers(client)
	}
	telemetry.Want(ctx, "scheduler", answers(p.config.SchedulerAddress, identity.Scheduler))
	telemetry.Want(ctx, "gate", answers(p.config.GateAddress, identity.Gate))
	telemetry.Want(ctx, "ledger", answers(p.config.LedgerAddress, identity.Ledger))
}

// healthy is what the tool layer chooses a replica by. It asks no other service, so it is quick.
func (p *parts) healthy(ctx context.Context) error {
	return errors.Join(p.store.Ping(ctx), bus.Check(p.nc), p.fleet.Reach(ctx))
}
