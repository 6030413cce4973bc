package joins

import (
	"context"
	"errors"
	"slices"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/joinv1"
	"github.com/glovebox-dev/glovebox/internal/pace"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	spreadEvery = 2 * time.Second
	// perMessage keeps a list of removals well inside what NATS carries.
	perMessage = 5000
)

// Remove voids a host's certificates. Removing it again changes nothing.
func (s *Service) Remove(ctx context.Context, p *auth.Principal, id string) error {
	err := s.commit(ctx, func(q *db.Queries) (*v1.Event, error) {
		if removed, err := q.RemoveJoin(ctx, id); err != nil || removed > 0 {
			return &v1.Event{Type: "host.removed", Tenant: p.Tenant.Name, KeyId: p.KeyID, Details: map[string]string{"host": id}}, err
		}
		if before, err := q.WasRemoved(ctx, id); err != nil || before {
			return nil, err
		}
		return nil, fault.New(connect.CodeNotFound, "no host has joined with the id %q", id)
	})
	if err != nil {
		return err
	}
	return s.Spread(ctx)
}

// Spread reads the removals, for this replica's calls to hosts, and repeats them to the NATS servers.
func (s *Service) Spread(ctx context.Context) error {
	s.spreading.Lock() // An older list must not follow a newer one.
	defer s.spreading.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	rows, err := s.Store.ListRemovedJoins(ctx)
	if err != nil {
		return err
	}
	removed := hosts.Removed{Joins: map[string]string{}, IDs: map[string]bool{}}
	var removals []*joinv1.Removal
	for _, row := range rows {
		removed.Joins[row.ID], removed.IDs[row.HostID] = row.HostID, !row.Succeeded
		removals = append(removals, &joinv1.Removal{JoinId: row.ID, Until: timestamppb.New(row.ExpiresAt)})
	}
	s.Fleet.Exclude(removed)
	if !s.Bus.IsConnected() {
		return nil // The next turn says it all again.
	}
	for part := range slices.Chunk(removals, perMessage) {
		message, _ := proto.Marshal(&joinv1.Removals{Items: part})
		_ = s.Bus.Publish(bus.Removals, message)
	}
	return nil
}

// Follow spreads the removals until ctx ends, for those of other replicas and for NATS servers that have restarted.
func (s *Service) Follow(ctx context.Context) {
	pace.Repeat(ctx, spreadEvery, "could not read which hosts were removed", s.Spread)
}

// Purge deletes what has long expired, until ctx ends.
func (s *Service) Purge(ctx context.Context) {
	pace.Repeat(ctx, time.Hour, "could not delete the hosts' expired tokens", func(ctx context.Context) error {
		return errors.Join(s.Store.PurgeHostTokens(ctx), s.Store.PurgeJoins(ctx))
	})
}
