package hosts

import (
	"context"
	"log/slog"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// DefaultLease is how long a host may be out of touch before its sandboxes are lost.
const DefaultLease = 60 * time.Second

// Leases is glovebox.host.v1.LeaseService, and declares hosts lost. A renewal and a loss change
// one row, so only one of them wins, and a replica that no host can reach sees the others' renewals.
type Leases struct {
	Store *store.Store
	Fleet *Fleet
}

// RenewLease takes the caller to be the host that req names.
func (l Leases) RenewLease(ctx context.Context, req *hostv1.RenewLeaseRequest) (*hostv1.RenewLeaseResponse, error) {
	var fenced *time.Time
	if req.Fenced != nil {
		fenced = new(req.Fenced.AsTime())
	}
	lease := l.Fleet.Lease()
	lostAt, err := l.Store.RenewHostLease(ctx, req.HostId, lease.Milliseconds(), fenced)
	if err != nil {
		return nil, err
	} else if lostAt != nil {
		return &hostv1.RenewLeaseResponse{Verdict: &hostv1.RenewLeaseResponse_LostAt{LostAt: timestamppb.New(*lostAt)}}, nil
	}
	return &hostv1.RenewLeaseResponse{Verdict: &hostv1.RenewLeaseResponse_Lease{Lease: durationpb.New(lease)}}, nil
}

// Run keeps [Fleet.Gone] informed until ctx ends.
func (l Leases) Run(ctx context.Context) {
	pace.Repeat(ctx, min(l.Fleet.Lease()/10, time.Second), "the hosts' leases could not be reviewed", l.review)
}

func (l Leases) review(ctx context.Context) error {
	f, began := l.Fleet, time.Now()
	ctx, cancel := context.WithTimeout(ctx, f.Lease()/2)
	defer cancel()
	f.mu.Lock()
	followed := f.presence.followed(began)
	f.mu.Unlock()
	rows, err := l.Store.ListHostLeases(ctx, followed)
	if err != nil {
		return err
	}
	standings, expiries := make(map[string]standing, len(followed)), make(map[string]time.Time, len(rows))
	for _, id := range followed {
		standings[id] = unleased
	}
	for _, row := range rows {
		if row.LostAt != nil {
			standings[row.HostID] = lost
		} else {
			standings[row.HostID], expiries[row.HostID] = leased, row.ExpiresAt
		}
	}
	overdue := f.note(standings, expiries, began)
	if len(rows) == 0 {
		return nil
	}
	// It runs with no host overdue too, to find a database that is read-only, in which none can renew.
	lapsed, err := l.Store.LoseHosts(ctx, overdue)
	if err != nil {
		f.mu.Lock()
		f.presence.hearingSince = time.Now()
		f.mu.Unlock()
	}
	for _, id := range lapsed {
		if left, err := l.Store.CountResidents(ctx, id); err == nil && left == 0 {
			continue // It was drained, and then removed or switched off.
		}
		declaredLost.Add(1)
		slog.Warn("a host has not renewed its lease, so its sandboxes are lost", "host", id)
	}
	return err
}

// note returns the hosts that this replica may declare lost.
func (f *Fleet) note(standings map[string]standing, expiries map[string]time.Time, readAt time.Time) (overdue []string) {
	connected, reconnects := f.nc.IsConnected(), f.nc.Stats().Reconnects
	f.mu.Lock()
	defer f.mu.Unlock()
	was := f.presence.standings
	f.presence.check(connected, reconnects, standings, readAt)
	for id, lines := range f.lines {
		if f.presence.lost(id, time.Time{}) {
			lines.Cut() // Calls would otherwise wait on it for as long as it is paused.
			if was[id] == leased {
				f.sweepSoon()
			}
		}
	}
	return f.presence.overdue(expiries, time.Now())
}

// Lease is how long a host may be out of touch.
func (f *Fleet) Lease() time.Duration { return f.presence.lease }

// Gone reports whether what a host was given at some time has gone with the host.
// The answer to a first question about a host may be no, so ask again.
func (f *Fleet) Gone(hostID string, given time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.presence.gone(hostID, given, time.Now())
}
