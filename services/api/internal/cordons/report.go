package cordons

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const maxResidents = 200

// ListHosts returns the live hosts, by id.
func (s *Service) ListHosts(ctx context.Context) ([]*v1.Host, error) {
	return s.describeAll(ctx, s.fleet.Live())
}

// GetHost returns a live host with its residents.
func (s *Service) GetHost(ctx context.Context, id string) (*v1.Host, error) {
	beat := s.live(id)
	if beat == nil {
		return nil, errNoHost(id)
	}
	described, err := s.describeAll(ctx, []*hostv1.Heartbeat{beat})
	if err != nil {
		return nil, err
	}
	here, err := s.store.ListResidents(ctx, id)
	if err != nil {
		return nil, err
	}
	gone, err := s.store.ListDeparted(ctx, id)
	if err != nil {
		return nil, err
	}

	host, seen := described[0], map[string]bool{}
	host.Outlooks = map[string]uint32{}
	add := func(sandbox db.Sandbox, outlook, failure string) {
		if seen[sandbox.ID] { // It was paused between the two statements.
			return
		}
		seen[sandbox.ID] = true
		host.Outlooks[outlook]++
		host.Residents = append(host.Residents, &v1.Resident{
			SandboxId: sandbox.ID, Tenant: sandbox.Tenant, Isolation: sandbox.Isolation, Outlook: outlook, Failure: failure,
			ExpiresAt: timestamp(cmp.Or(sandbox.PausedUntil, &sandbox.ExpiresAt)),
		})
	}
	for _, r := range gone {
		if r.State == "parked" {
			add(r.Sandbox, paused, r.Failure)
		} else {
			add(r.Sandbox, moving, "")
		}
	}
	for _, r := range here {
		add(r.Sandbox, outlookOf(r.Sandbox, host), r.Failure)
	}
	slices.SortStableFunc(host.Residents, func(a, b *v1.Resident) int { return min(len(b.Failure), 1) - min(len(a.Failure), 1) })
	host.Residents = host.Residents[:min(len(host.Residents), maxResidents)]
	return host, nil
}

func (s *Service) rowsOf(ctx context.Context, beats []*hostv1.Heartbeat) (map[string]db.Cordon, error) {
	ids := make([]string, len(beats))
	for i, beat := range beats {
		ids[i] = beat.Host.Id
	}
	rows, err := s.store.ListCordons(ctx, ids)
	byHost := map[string]db.Cordon{}
	for _, row := range rows {
		byHost[row.HostID] = row
	}
	return byHost, err
}

func (s *Service) describeAll(ctx context.Context, beats []*hostv1.Heartbeat) ([]*v1.Host, error) {
	rows, err := s.rowsOf(ctx, beats)
	all := make([]*v1.Host, len(beats))
	for i := 0; i < len(beats) && err == nil; i++ {
		all[i], err = s.describe(ctx, beats[i], rows[beats[i].Host.Id])
	}
	return all, err
}

// describe shows a host as cordoned if either it or the database says so.
func (s *Service) describe(ctx context.Context, beat *hostv1.Heartbeat, row db.Cordon) (*v1.Host, error) {
	host, refusing := proto.CloneOf(beat.Host), beat.GetCordon().GetOn()
	host.Cordon, host.Residents, host.Outlooks = nil, nil, nil
	if row.CordonedAt == nil && !refusing {
		return host, nil
	}
	cordon := &v1.Cordon{
		State: "cordoned", Confirmed: refusing, Since: timestamp(row.CordonedAt), Comment: row.Comment,
		DrainStartedAt: timestamp(row.DrainStartedAt), Deadline: timestamp(row.Deadline), DrainedAt: timestamp(row.DrainedAt),
	}
	if host.Cordon = cordon; row.DrainStartedAt == nil {
		return host, nil
	}
	progress, err := s.store.DrainProgress(ctx, row.HostID, *row.DrainStartedAt)
	cordon.Remaining, cordon.Moved, cordon.Paused, cordon.Killed = uint32(progress.Remaining), uint32(progress.Moved), uint32(progress.Paused), uint32(progress.Killed)
	cordon.Ended = uint32(max(row.DrainSize-progress.Remaining-progress.Moved-progress.Paused-progress.Killed, 0))
	if cordon.State = "draining"; row.DrainedAt != nil {
		cordon.State = "drained"
	}
	return host, err
}

func timestamp(t *time.Time) *timestamppb.Timestamp {
	if t == nil {
		return nil
	}
	return timestamppb.New(*t)
}
