package secrets

import (
	"context"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// SealedRows is the embedded store's table in the API's database.
type SealedRows struct{ DB *store.Store }

func (r SealedRows) Insert(ctx context.Context, ref secretstore.Ref, sealed []byte) error {
	return r.DB.InsertSecretValue(ctx, db.InsertSecretValueParams{Tenant: ref.Tenant, Name: ref.Name, Version: ref.Version, Sealed: sealed})
}

func (r SealedRows) Get(ctx context.Context, ref secretstore.Ref) ([]byte, error) {
	sealed, err := r.DB.GetSecretValue(ctx, ref.Tenant, ref.Name, ref.Version)
	if store.NoRow(err) {
		err = secretstore.ErrNoValue
	}
	return sealed, err
}

func (r SealedRows) Delete(ctx context.Context, ref secretstore.Ref) error {
	return r.DB.DeleteSecretValue(ctx, ref.Tenant, ref.Name, ref.Version)
}

func (r SealedRows) CountWithout(ctx context.Context, prefix []byte) (int64, error) {
	return r.DB.CountSecretValuesWithout(ctx, prefix)
}
