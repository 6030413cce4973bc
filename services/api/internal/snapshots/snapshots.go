// Package snapshots keeps the states of sandboxes in a bucket, each sealed with a key of its own.
//
// A row is written before its key and its bytes and deleted after them,
// so no crash leaves either without a name.
package snapshots

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/page"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts/bucket"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/sealed"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// What a snapshot is for. Callers see only those that are kept.
const (
	Kept     = "kept"
	ForPause = "pause"
	ForFork  = "fork"
)

const (
	writing = "writing"
	ready   = "ready"

	purgeEvery = 3 * time.Second
	// quickly bounds a step that goes on without its caller.
	quickly = 10 * time.Second
)

// Limits bound what is stored. A zero field takes its default.
type Limits struct {
	// KeepFor is the longest life of a snapshot, and of a pause. Default 7 days.
	KeepFor time.Duration
	// TenantSnapshots and TenantBytes count paused sandboxes too. Default 1,000 and 20 GiB.
	TenantSnapshots, TenantBytes int64
}

// Config is what a Service is made from.
type Config struct {
	Store  *store.Store
	Events *events.Log
	Bucket bucket.Bucket
	// Keys is nil for an API without a secret store, which takes no snapshots.
	Keys secretstore.Store
	Limits
}

// Service is the domain of snapshots.
type Service struct {
	Config
	objects sealed.Store
}

// New returns a Service. Call [Service.Purge] beside it.
func New(config Config) *Service {
	config.KeepFor = cmp.Or(config.KeepFor, 7*24*time.Hour)
	config.TenantSnapshots, config.TenantBytes = cmp.Or(config.TenantSnapshots, 1000), cmp.Or(config.TenantBytes, 20<<30)
	return &Service{config, sealed.Store{Kind: sealed.Snapshot, Bucket: config.Bucket, Keys: config.Keys}}
}

func objectOf(row db.Snapshot) sealed.Object {
	return sealed.Object{Tenant: row.Tenant, ID: row.ID, KeyStore: row.KeyStore, Shown: row.ID}
}

// Find returns one of a tenant's snapshots, whatever it is for.
func (s *Service) Find(ctx context.Context, tenant, id string) (db.Snapshot, error) {
	return store.Find(ctx, s.Store.GetSnapshot, ids.Snapshot.Valid, "snapshot", tenant, id)
}

// Get returns a snapshot as the caller may see it.
func (s *Service) Get(ctx context.Context, p *auth.Principal, id string) (db.Snapshot, error) {
	row, err := s.Find(ctx, p.Tenant.Name, id)
	if err == nil && row.Purpose != Kept {
		err = fault.NotFound("snapshot", id)
	}
	return shown(p, row), err
}

// shown hides a size that the sandbox's code chose from a key that may not read its output.
func shown(p *auth.Principal, row db.Snapshot) db.Snapshot {
	if !p.IsCleared(row.Labels) {
		row.Size = 0
	}
	return row
}

// List lists the tenant's snapshots, newest first.
func (s *Service) List(ctx context.Context, p *auth.Principal, req *v1.ListSnapshotsRequest) ([]db.Snapshot, string, error) {
	return page.List[db.Snapshot]{
		Start: page.Newest,
		Valid: ids.Snapshot.Valid,
		Key:   func(row db.Snapshot) string { return row.ID },
		Fetch: func(before string, count int32) ([]db.Snapshot, error) {
			rows, err := s.Store.ListSnapshots(ctx, db.ListSnapshotsParams{Tenant: p.Tenant.Name, Before: before, SandboxID: req.SandboxId, Count: count})
			for i := range rows {
				rows[i] = shown(p, rows[i])
			}
			return rows, err
		},
	}.Page(req)
}

// Delete makes a snapshot unusable at once. What of it cannot be erased now, the purge erases.
func (s *Service) Delete(ctx context.Context, p *auth.Principal, id string) error {
	row, err := s.Get(ctx, p, id)
	if err != nil {
		return err
	}
	if err := p.MustOwn(row.TaskID, row.OwnerKeyID); err != nil {
		return err
	}
	if err := s.drop(ctx, row, "snapshot.deleted", p.KeyID); err != nil {
		return err
	}
	s.Discard(ctx, row)
	return nil
}

// Discard erases a snapshot that is no longer needed, or leaves that to the purge.
func (s *Service) Discard(ctx context.Context, row db.Snapshot) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), quickly)
	defer cancel()
	_ = s.erase(ctx, row)
}

// drop acts only on a snapshot whose state is still that of row.
func (s *Service) drop(ctx context.Context, row db.Snapshot, eventType, byKeyID string) error {
	defer s.Events.Nudge()
	return s.Store.Tx(ctx, func(q *db.Queries) error {
		dropped, err := q.DropSnapshot(ctx, row.Tenant, row.ID, row.State)
		if err != nil || dropped == 0 || row.State != ready || row.Purpose != Kept {
			return err
		}
		return q.InsertEvent(ctx, event(eventType, row, byKeyID))
	})
}

func (s *Service) erase(ctx context.Context, row db.Snapshot) error {
	if err := s.drop(ctx, row, "snapshot.expired", ""); err != nil {
		return err
	}
	if live, err := s.Store.SnapshotStands(ctx, row.Tenant, row.ID); err != nil || live {
		return err // Its writer finished after all.
	}
	if err := s.objects.Erase(ctx, objectOf(row)); err != nil {
		return err
	}
	return s.Store.DeleteSnapshot(ctx, row.Tenant, row.ID)
}

// Purge, until ctx ends, erases the snapshots that are overdue, abandoned or of no more use.
func (s *Service) Purge(ctx context.Context) {
	pace.Repeat(ctx, purgeEvery, "old snapshots could not be purged", func(ctx context.Context) error {
		rows, failure := s.Store.UnneededSnapshots(ctx)
		for _, row := range rows {
			erasing, cancel := context.WithTimeout(ctx, quickly)
			failure = cmp.Or(s.erase(erasing, row), failure)
			cancel()
		}
		return failure
	})
}

func event(kind string, row db.Snapshot, byKeyID string) []byte {
	return events.Encode(&v1.Event{
		Type: kind, Tenant: row.Tenant, KeyId: byKeyID, TaskId: row.TaskID, SandboxId: row.SandboxID,
		Details: map[string]string{"snapshot": row.ID, "purpose": row.Purpose, "labels": strings.Join(row.Labels, ",")},
	})
}
