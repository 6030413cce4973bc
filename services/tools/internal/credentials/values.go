package credentials

import (
	"context"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store/db"
)

const eraseEvery = 2 * time.Second

// Erase removes from the store what no credential names, until ctx ends. It needs a store.
func (s *Service) Erase(ctx context.Context) {
	pace.Repeat(ctx, eraseEvery, "could not erase old values of credentials, and will try again", func(ctx context.Context) error {
		due, err := s.DB.ListDueDiscards(ctx, s.Values.Name())
		for i := 0; err == nil && i < len(due); i++ {
			err = s.erase(ctx, due[i])
		}
		return err
	})
}

func (s *Service) erase(ctx context.Context, old db.CredentialDiscard) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if err := s.Values.Delete(ctx, secretstore.Ref{Tenant: old.Tenant, Name: old.Name, Version: old.Version}); err != nil {
		return err
	}
	return s.DB.DeleteDiscard(ctx, old.Version)
}

// SealedRows is the embedded store's table in the tool layer's database.
type SealedRows struct{ DB *store.Store }

func (r SealedRows) Insert(ctx context.Context, ref secretstore.Ref, sealed []byte) error {
	return r.DB.InsertCredentialValue(ctx, db.InsertCredentialValueParams{Tenant: ref.Tenant, Name: ref.Name, Version: ref.Version, Sealed: sealed})
}

func (r SealedRows) Get(ctx context.Context, ref secretstore.Ref) ([]byte, error) {
	sealed, err := r.DB.GetCredentialValue(ctx, ref.Tenant, ref.Name, ref.Version)
	if store.NoRow(err) {
		err = secretstore.ErrNoValue
	}
	return sealed, err
}

func (r SealedRows) Delete(ctx context.Context, ref secretstore.Ref) error {
	return r.DB.DeleteCredentialValue(ctx, ref.Tenant, ref.Name, ref.Version)
}

func (r SealedRows) CountWithout(ctx context.Context, prefix []byte) (int64, error) {
	return r.DB.CountCredentialValuesWithout(ctx, prefix)
}
