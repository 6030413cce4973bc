package permits

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// refreshTimeout bounds a whole refresh, and restartPatience the repeats to a host agent that is restarting.
	refreshTimeout  = 20 * time.Second
	restartPatience = 5 * time.Second
)

// RefreshTenant returns once every live sandbox of a tenant is judged by what
// is committed now. A sandbox that starts later reads that by itself.
func (s *Service) RefreshTenant(ctx context.Context, tenant string) error {
	return s.refresh(ctx, &egressv1.RefreshRequest{Tenant: tenant})
}

// RefreshTask is [Service.RefreshTenant] for one task.
func (s *Service) RefreshTask(ctx context.Context, task db.Task) error {
	return s.refresh(ctx, &egressv1.RefreshRequest{Tenant: task.Tenant, TaskId: task.ID})
}

func (s *Service) refresh(ctx context.Context, req *egressv1.RefreshRequest) error {
	// The change is committed, so it goes to the hosts even if its caller hangs up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshTimeout)
	defer cancel()
	concerned, err := s.hostsOf(ctx, req)
	if err != nil {
		slog.Error("the hosts of a change could not be listed", "tenant", req.Tenant, "error", err)
		return fault.Unavailable("the hosts could not be told of the stored change; repeat the call")
	}
	silent := make([]string, len(concerned))
	var calls sync.WaitGroup
	for i, host := range concerned {
		calls.Go(func() {
			if err := s.refreshHost(ctx, host, req); err != nil {
				slog.Warn("a host did not confirm a change to egress", "host", host.HostID, "tenant", req.Tenant, "error", err)
				silent[i] = host.HostID
			}
		})
	}
	calls.Wait()
	if silent = slices.DeleteFunc(silent, func(id string) bool { return id == "" }); len(silent) > 0 {
		return fault.Unavailable("host %s did not confirm the stored change, so sandboxes there may still reach what they could before; repeat the call",
			strings.Join(silent, ", host "))
	}
	return nil
}

func (s *Service) hostsOf(ctx context.Context, req *egressv1.RefreshRequest) (concerned []db.HostsOfTenantRow, err error) {
	if req.TaskId == "" {
		return s.Store.HostsOfTenant(ctx, req.Tenant)
	}
	rows, err := s.Store.HostsOfTask(ctx, req.Tenant, req.TaskId)
	for _, row := range rows {
		concerned = append(concerned, db.HostsOfTenantRow(row))
	}
	return concerned, err
}

func (s *Service) refreshHost(ctx context.Context, host db.HostsOfTenantRow, req *egressv1.RefreshRequest) error {
	for retry := (hosts.Retry{For: restartPatience}); ; {
		_, err := s.Fleet.Client(host.HostID, host.HostAddress).RefreshEgress(ctx, req)
		if !hosts.Interrupted(err) || !retry.Wait(ctx) {
			return err
		}
	}
}
