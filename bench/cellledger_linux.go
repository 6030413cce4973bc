package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1"
	"github.com/glovebox-dev/glovebox/internal/ledgerlink"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// ledgerWorkers is how many batches a ledger takes side by side.
const ledgerWorkers = 4

// measureLedger logs runs as the ledger's own benchmark does, and then meters sandboxes as their hosts would.
func (r *cellRates) measureLedger(ctx context.Context, b *books) (err error) {
	if r.logged, err = perSecond(ctx, ledgerWorkers, func(caller, _ int) (count int, _ error) {
		for _, some := range someRuns(fmt.Sprint("tenant-", caller)) {
			if err := b.send(ctx, some); err != nil {
				return 0, err
			}
			count += len(some.events)
		}
		return count, nil
	}); err != nil {
		return err
	}

	// Each caller's hosts have tenants of their own, so that none waits for another's lock. That is the best case.
	var hosts [ledgerWorkers][][]*v1.Event
	for caller := range hosts {
		tenant := fmt.Sprint("metered-", caller)
		for len(hosts[caller])*ledgerWorkers*sandboxesPerHost < cellSandboxes {
			created, encoded := []*v1.Event(nil), [][]byte(nil)
			for _, some := range someRuns(tenant) {
				for i, event := range some.events {
					if event.Type == "sandbox.created" {
						created, encoded = append(created, event), append(encoded, some.encoded[i])
					}
				}
			}
			if err := b.send(ctx, batch{source: bus.SourceAPI, encoded: encoded}); err != nil {
				return err
			}
			hosts[caller] = slices.AppendSeq(hosts[caller], slices.Chunk(created, sandboxesPerHost))
		}
	}
	link := ledgerlink.Link{Conn: b.nc, Source: bus.SourceHost("bench")}
	if r.readings, err = perSecond(ctx, ledgerWorkers, func(caller, turn int) (int, error) {
		var readings [][]byte
		for _, created := range hosts[caller][turn%len(hosts[caller])] {
			so := strconv.Itoa(turn + 1)
			readings = append(readings, ledgerlink.Encode(&v1.Event{
				Type: "usage.metered", Tenant: created.Tenant, TaskId: created.TaskId, SandboxId: created.SandboxId,
				Details: map[string]string{"series": "host", "cpu_ms": so, "alive_ms": so, "memory_mib_ms": so},
			}))
		}
		return len(readings), link.SendReadings(ctx, readings)
	}); err != nil {
		return err
	}
	status, err := b.GetStatus(ctx, &ledgerv1.GetStatusRequest{})
	if err == nil && (status.Waiting > 0 || len(status.SetAside) > 0) {
		err = fmt.Errorf("the ledger did not take all that it was sent: %v", status)
	}
	return err
}
