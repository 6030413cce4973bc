package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/internal/ledgerlink"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox-dev/glovebox/services/ledger/internal/store/db"
)

const (
	// waitForSandbox is how long a host's event waits for the API to report its sandbox.
	waitForSandbox = 7 * 24 * time.Hour
	// clockSlack is how far a host's clock may be behind the API's.
	clockSlack = 24 * time.Hour
	// maxWaiting is how many of one host's events may wait. It keeps further ones in its spool.
	maxWaiting = 100_000
)

// stay stands in for a sandbox's id where a resume has taken it to another host than its first.
func stay(sandboxID, hostID string) string { return sandboxID + "@" + hostID }

// placeSandboxes notes where the batch's new sandboxes are, and adds a batch's worth of the events
// that waited for them. Any more are left to [service.admitWaiting].
func (in *intake) placeSandboxes(ctx context.Context) error {
	var placed db.InsertSandboxesParams
	tenantOf := map[string]string{}
	for _, a := range in.arrivals {
		if a.Type == typeCreated || a.Type == typeResuming {
			id := a.SandboxID
			if a.Type == typeResuming {
				id = stay(id, a.Details["host"])
			}
			placed.Ids, placed.Tenants, placed.TaskIds = append(placed.Ids, id), append(placed.Tenants, a.Tenant), append(placed.TaskIds, a.TaskID)
			placed.KeyIds, placed.HostIds, placed.Times = append(placed.KeyIds, a.Details["owner_key"]), append(placed.HostIds, a.Details["host"]), append(placed.Times, a.Time)
			tenantOf[a.SandboxID] = a.Tenant
		}
	}
	if len(placed.Ids) == 0 {
		return nil
	}
	if err := in.InsertSandboxes(ctx, placed); err != nil {
		return err
	}
	waited, err := in.TakeWaiting(ctx, placed.Ids, ledgerlink.MaxEvents)
	in.moreWaiting = len(waited) == ledgerlink.MaxEvents
	first := len(in.arrivals)
	for _, row := range waited {
		in.add(row.Source, row.Event, false)
	}
	// Only the tenants of this batch are locked.
	rest := slices.DeleteFunc(in.arrivals[first:], func(a arrival) bool {
		foreign := a.Tenant != tenantOf[a.SandboxID]
		if foreign {
			in.setAside(a.Source, notItsSandbox, a.encoded)
		}
		return foreign
	})
	slices.SortFunc(rest, func(a, b arrival) int { return a.Time.Compare(b.Time) })
	in.arrivals = in.arrivals[:first+len(rest)]
	return err
}

const notItsSandbox = "its sandbox was not placed on that host for that tenant at that time"

// matchHosts keeps the hosts' events that are for their own sandboxes, and gives them the task and the key that the API reported.
func (in *intake) matchHosts(ctx context.Context) error {
	var sandboxIDs []string
	for _, a := range in.arrivals {
		if host, isHost := hostOf(a.Source); isHost {
			sandboxIDs = append(sandboxIDs, a.SandboxID, stay(a.SandboxID, host))
		}
	}
	if len(sandboxIDs) == 0 {
		return nil
	}
	rows, err := in.GetSandboxes(ctx, sandboxIDs)
	if err != nil {
		return err
	}
	sandboxes := make(map[string]db.Sandbox, len(rows))
	for _, row := range rows {
		sandboxes[row.ID] = row
	}
	early := map[string]db.InsertWaitingParams{} // by source
	in.arrivals = slices.DeleteFunc(in.arrivals, func(a arrival) bool {
		host, isHost := hostOf(a.Source)
		id := a.SandboxID
		if first, known := sandboxes[id]; known && first.HostID != host && first.Tenant == a.Tenant {
			id = stay(id, host) // The API's word of a resume may be on its way.
		}
		switch sandbox, known := sandboxes[id]; {
		case !isHost:
			return false
		case !known && a.Live: // The next reading makes up for it.
		case !known:
			e := early[a.Source]
			e.Source, e.SandboxIds, e.Ids, e.Events = a.Source, append(e.SandboxIds, id), append(e.Ids, a.ID), append(e.Events, a.encoded)
			early[a.Source] = e
		case sandbox.HostID != host || sandbox.Tenant != a.Tenant || a.Time.Before(sandbox.CreatedAt.Add(-clockSlack)):
			in.setAside(a.Source, notItsSandbox, a.encoded)
		case ofDedication(a.Type, a.Details): // The tenant pays for it, and no one task.
			a.TaskID, a.KeyID, a.RunID = "", "", ""
			return false
		default:
			a.TaskID, a.KeyID, a.RunID = sandbox.TaskID, sandbox.KeyID, ""
			return false
		}
		return true
	})
	for source, events := range early {
		// Those that have waited already are never refused, since that would hold up another source's batch.
		if source == in.sender {
			if waiting, err := in.CountWaitingOf(ctx, source); err != nil {
				return err
			} else if waiting >= maxWaiting {
				return fmt.Errorf("%d of its events wait for sandboxes that the API has not reported, which is the limit", waiting)
			}
		}
		if err := in.InsertWaiting(ctx, events); err != nil {
			return err
		}
	}
	return nil
}

// admitWaiting logs some of the events that wait although their sandboxes have come.
func (s *service) admitWaiting(ctx context.Context) (count int64, err error) {
	ready, err := s.queries.ReadyWaiting(ctx, ledgerlink.MaxEvents)
	if err != nil || len(ready) == 0 {
		return 0, err
	}
	in := new(intake)
	var sandboxIDs, sources, eventIDs []string
	for _, row := range ready {
		in.add(row.Source, row.Event, false)
		sandboxIDs, sources, eventIDs = append(sandboxIDs, row.SandboxID), append(sources, row.Source), append(eventIDs, row.ID)
	}
	// After a crash between the two, they are admitted again, and dropped as repeats.
	if err = s.commit(ctx, in); err == nil {
		err = s.queries.DeleteWaiting(ctx, sandboxIDs, sources, eventIDs)
	}
	if err != nil {
		return 0, err
	}
	return int64(len(ready)), nil
}

// giveUpWaiting sets aside some of the events whose sandboxes never came.
func (s *service) giveUpWaiting(ctx context.Context) (count int64, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		in := &intake{Queries: s.queries.WithTx(tx)}
		old, err := in.TakeOldWaiting(ctx, time.Now().Add(-waitForSandbox))
		if err != nil {
			return err
		}
		for _, row := range old {
			in.setAside(row.Source, "the API never reported its sandbox", row.Event)
		}
		count = int64(len(old))
		return in.storeAside(ctx)
	})
	if err != nil {
		return 0, err
	}
	return count, nil
}
