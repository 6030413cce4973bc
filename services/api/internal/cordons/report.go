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

// ListHosts returns the live hosts by id, and the cordoned ones that are down.
func (s *Service) ListHosts(ctx context.Context) (live, down []*v1.Host, _ error) {
	beats := s.fleet.Live()
	rows, err := s.store.ListCordons(ctx, idsOf(beats))
	if err != nil {
		return nil, nil, err
	}
	byHost := map[string]db.Cordon{}
	for _, row := range rows {
		byHost[row.HostID] = row
	}
	for _, beat := range beats {
		host, err := s.describe(ctx, beat, byHost[beat.Host.Id])
		if err != nil {
			return nil, nil, err
		}
		live = append(live, host)
	}
	others, err := s.store.ListOtherCordons(ctx, idsOf(beats))
	for _, row := range others {
		down = append(down, hostOf(nil, row))
	}
	return live, down, err
}

// GetHost returns a host that is live or cordoned, with its residents.
func (s *Service) GetHost(ctx context.Context, id string) (*v1.Host, error) {
	beat := s.fleet.LiveHost(id)
	row, err := s.rowOf(ctx, id)
	if err != nil {
		return nil, err
	} else if beat == nil && row.CordonedAt == nil {
		return nil, errNoHost(id)
	}
	host, err := s.describe(ctx, beat, row)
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

	seen := map[string]bool{}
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

// idsOf is never nil, which SQL would take for unknown.
func idsOf(beats []*hostv1.Heartbeat) []string {
	ids := make([]string, len(beats))
	for i, beat := range beats {
		ids[i] = beat.Host.Id
	}
	return ids
}

// hostOf shows a host as cordoned if either it or the database says so. Without a heartbeat it is down.
func hostOf(beat *hostv1.Heartbeat, row db.Cordon) *v1.Host {
	host, refusing := &v1.Host{Id: row.HostID}, beat.GetCordon().GetOn()
	if beat != nil {
		host = proto.CloneOf(beat.Host)
	}
	host.Cordon, host.Residents, host.Outlooks, host.Down = nil, nil, nil, beat == nil
	if row.CordonedAt == nil && !refusing {
		return host
	}
	host.Cordon = &v1.Cordon{
		State: "cordoned", Confirmed: refusing, Since: timestamp(row.CordonedAt), Comment: row.Comment,
		DrainStartedAt: timestamp(row.DrainStartedAt), Deadline: timestamp(row.Deadline), DrainedAt: timestamp(row.DrainedAt),
	}
	if isDraining(row) {
		host.Cordon.State = "draining"
	} else if row.DrainedAt != nil {
		host.Cordon.State = "drained"
	}
	return host
}

// describe is [hostOf] with the counts of a drain.
func (s *Service) describe(ctx context.Context, beat *hostv1.Heartbeat, row db.Cordon) (*v1.Host, error) {
	host := hostOf(beat, row)
	if row.DrainStartedAt == nil {
		return host, nil
	}
	progress, err := s.store.DrainProgress(ctx, row.HostID, *row.DrainStartedAt)
	cordon := host.Cordon
	cordon.Remaining, cordon.Moved, cordon.Paused, cordon.Killed = uint32(progress.Remaining), uint32(progress.Moved), uint32(progress.Paused), uint32(progress.Killed)
	cordon.Ended = uint32(max(row.DrainSize-progress.Remaining-progress.Moved-progress.Paused-progress.Killed, 0))
	return host, err
}

func timestamp(t *time.Time) *timestamppb.Timestamp {
	if t == nil {
		return nil
	}
	return timestamppb.New(*t)
}
