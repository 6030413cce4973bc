// Package cordons takes hosts out of service, and drains them.
//
// An operator's order is committed first. Every replica then works towards what the
// database says: it tells the host, moves sandboxes by pause and resume, and kills at
// the deadline. Each of those steps acts only once, so replicas may race, or die.
package cordons

import (
	"context"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/pace"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// callTimeout bounds a statement, or a call to a host.
	callTimeout = 10 * time.Second
	// lookAgain paces the wait for a host's next heartbeat.
	lookAgain = 20 * time.Millisecond
)

// Service is the domain of cordons and drains.
type Service struct {
	store   *store.Store
	fleet   *hosts.Fleet
	events  *events.Log
	compute *compute.Service

	wake chan struct{}
	// Each kind of work has its own crew, so that none waits for another.
	tellers, movers, resumers, killers *crew
	working                            sync.WaitGroup
}

// New returns a Service. Call [Service.Run] beside it.
func New(st *store.Store, fleet *hosts.Fleet, log *events.Log, work *compute.Service) *Service {
	s := &Service{store: st, fleet: fleet, events: log, compute: work, wake: make(chan struct{}, 1)}
	s.tellers, s.movers, s.resumers, s.killers = s.newCrew(16), s.newCrew(8), s.newCrew(4), s.newCrew(8)
	return s
}

// Change carries out an order, and returns once the host has confirmed it.
func (s *Service) Change(ctx context.Context, p *auth.Principal, hostID string, o Order) (*v1.Host, error) {
	beat := s.fleet.LiveHost(hostID)
	if beat == nil {
		// What has been ordered can be changed while the host is down.
		if row, err := s.rowOf(ctx, hostID); err != nil {
			return nil, err
		} else if row.HostID == "" || row.CordonedAt == nil && o.Cordon {
			return nil, errNoHost(hostID)
		}
	}
	row, err := s.commit(ctx, p, hostID, o, beat.GetCordon())
	if err != nil {
		return nil, err
	}
	defer s.nudge()
	if beat == nil {
		return s.describe(ctx, nil, row)
	}
	if beat, err = s.confirm(ctx, beat, row); err != nil {
		return nil, err
	}
	return s.describe(ctx, beat, row)
}

// Forget lifts any cordon of a host that was removed, so that it is not listed as down, and its name's next holder is in service.
func (s *Service) Forget(ctx context.Context, p *auth.Principal, hostID string) error {
	row, err := s.rowOf(ctx, hostID)
	if err == nil && row.CordonedAt != nil {
		_, err = s.commit(ctx, p, hostID, Order{}, nil)
	}
	return err
}

func errNoHost(id string) error {
	return fault.New(connect.CodeNotFound, "no live host has the id %q; `glovebox host list` shows them", id)
}

// rowOf is empty for a host that no operator has spoken of.
func (s *Service) rowOf(ctx context.Context, hostID string) (db.Cordon, error) {
	row, err := s.store.GetCordon(ctx, hostID)
	if store.NoRow(err) {
		return db.Cordon{}, nil
	}
	return row, err
}

func (s *Service) commit(ctx context.Context, p *auth.Principal, hostID string, o Order, onHost *hostv1.Cordon) (row db.Cordon, err error) {
	defer s.events.Nudge()
	err = s.store.Tx(ctx, func(q *db.Queries) error {
		locked, err := q.LockCordon(ctx, hostID)
		if err != nil {
			return err
		}
		var news []*v1.Event
		if row, news = o.apply(locked.Cordon, onHost, locked.Now); len(news) > 0 {
			row.KeyTenant, row.KeyID = p.Tenant.Name, p.KeyID
		}
		if row.DrainStartedAt != nil && row.DrainStartedAt.Equal(locked.Now) {
			if row.DrainSize, err = q.CountResidents(ctx, hostID); err != nil {
				return err
			}
		}
		if err := q.UpdateCordon(ctx, db.UpdateCordonParams(row)); err != nil {
			return err
		}
		for _, event := range news {
			if err := announce(ctx, q, row, event); err != nil {
				return err
			}
		}
		if row.DrainStartedAt == nil {
			return q.ForgetDepartures(ctx, hostID)
		}
		return nil
	})
	return row, err
}

// announce puts an event in the log of the operator's own tenant.
func announce(ctx context.Context, q *db.Queries, row db.Cordon, event *v1.Event) error {
	event.Tenant, event.KeyId, event.Details["host"] = row.KeyTenant, row.KeyID, row.HostID
	return q.InsertEvent(ctx, events.Encode(event))
}

// confirm tells a host its setting, and returns a heartbeat that has it. The scheduler hears the same one.
func (s *Service) confirm(ctx context.Context, beat *hostv1.Heartbeat, row db.Cordon) (*hostv1.Heartbeat, error) {
	if !behind(beat, row) {
		return beat, nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	setting := &hostv1.Cordon{On: row.CordonedAt != nil, Revision: row.Revision}
	_, err := s.fleet.Client(row.HostID, beat.Address).SetCordon(ctx, &hostv1.SetCordonRequest{Cordon: setting})
	for err == nil && behind(beat, row) {
		err = pace.Pause(ctx, lookAgain)
		beat, _ = s.fleet.Heartbeat(row.HostID)
	}
	switch {
	case err == nil && !setting.On:
		return beat, s.store.HurryParked(ctx)
	case err == nil:
		return beat, nil
	case connect.CodeOf(err) == connect.CodeUnimplemented:
		return nil, fault.Precondition("host %s runs a host agent that knows no cordon; the change is stored, and takes effect once that is upgraded", row.HostID)
	case connect.IsWireError(err):
		return nil, fault.Unavailable("the change is stored, and host %s is told of it until it confirms: %s", row.HostID, reason(err))
	}
	return nil, fault.Unavailable("the change is stored, but host %s has not confirmed it; it takes effect when the host answers", row.HostID)
}

func behind(beat *hostv1.Heartbeat, row db.Cordon) bool {
	return beat.GetCordon().GetRevision() < row.Revision
}
