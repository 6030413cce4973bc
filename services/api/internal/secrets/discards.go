package secrets

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	eraseEvery = 2 * time.Second
	// parallel bounds the calls that one pass of a loop has under way.
	parallel = 8
)

func discard(ctx context.Context, q *db.Queries, old db.Secret) error {
	return q.InsertDiscard(ctx, db.InsertDiscardParams{Version: old.Version, Tenant: old.Tenant, Name: old.Name, Store: old.Store})
}

// Erase removes from the store what no secret names, until ctx ends. It needs a store.
func (s *Service) Erase(ctx context.Context) {
	pace.Repeat(ctx, eraseEvery, "could not erase old values of secrets, and will try again", func(ctx context.Context) error {
		due, err := s.DB.ListDueDiscards(ctx, s.Values.Name())
		if err != nil {
			return err
		}
		return forEach(ctx, due, storeTimeout, func(ctx context.Context, old db.SecretDiscard) error {
			if err := s.Values.Delete(ctx, secretstore.Ref{Tenant: old.Tenant, Name: old.Name, Version: old.Version}); err != nil {
				return err
			}
			return s.DB.DeleteDiscard(ctx, old.Version)
		})
	})
}

// forEach gives each item its turn, whatever becomes of the others, and returns the first error.
func forEach[Item any](ctx context.Context, items []Item, timeout time.Duration, do func(context.Context, Item) error) error {
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, item := range items {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			return do(ctx, item)
		})
	}
	return group.Wait()
}
