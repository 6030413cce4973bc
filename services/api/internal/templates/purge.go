package templates

import (
	"context"
	"errors"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	eraseEvery = 5 * time.Second
	// keepUnused is how long a template without a name, or a layer without a template, stays after
	// its last use. keepWhenShort takes its place once a tenant has used half of its room.
	keepUnused    = 7 * 24 * time.Hour
	keepWhenShort = time.Hour
)

// Purge, until ctx ends, drops what has not been used for long, and erases the objects of all that was dropped.
func (s *Service) Purge(ctx context.Context) {
	var expired time.Time
	pace.Repeat(ctx, eraseEvery, "old templates could not be purged", func(ctx context.Context) (err error) {
		if time.Since(expired) > time.Hour {
			expired = time.Now()
			err = errors.Join(s.expire(ctx), s.Bucket.Tidy(ctx, expired.Add(-2*uploadTimeout)))
		}
		return errors.Join(err, s.erase(ctx))
	})
}

func (s *Service) expire(ctx context.Context) error {
	tenants, err := s.Store.TenantsWithLayers(ctx)
	for _, tenant := range tenants {
		err = errors.Join(err, s.Store.Tx(ctx, func(q *db.Queries) error {
			if err := q.LockTenantStorage(ctx, tenant); err != nil {
				return err
			}
			return drop(ctx, q, tenant, keepUnused)
		}))
	}
	return err
}

// drop needs the tenant's storage lock.
func drop(ctx context.Context, q *db.Queries, tenant string, unusedFor time.Duration) error {
	before := time.Now().Add(-unusedFor)
	if _, err := q.DropTemplates(ctx, tenant, before, ""); err != nil {
		return err
	}
	return q.DropLayers(ctx, tenant, before, nil)
}

func (s *Service) erase(ctx context.Context) error {
	rows, failure := s.Store.LayersToErase(ctx, time.Now().Add(-2*uploadTimeout))
	for _, row := range rows {
		err := s.Bucket.Delete(ctx, objectName(row.Tenant, row.ID))
		if err == nil {
			err = s.Store.DeleteLayer(ctx, row.ID)
		}
		if err != nil {
			failure = err
		}
	}
	return failure
}
