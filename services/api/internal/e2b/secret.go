package e2b

import (
	"context"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"log/slog"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/server"
)

const storeTimeout = 3 * time.Second

// Secret returns what tokens are made from. It is the same at every replica, and is not in the database.
type Secret func(context.Context) ([]byte, error)

// DerivedSecret takes it from the key of the embedded secret store.
func DerivedSecret(key secretstore.Value) Secret {
	return func(context.Context) ([]byte, error) {
		return hkdf.Key(sha256.New, []byte(key.Reveal()), nil, "glovebox e2b tokens", sha256.Size)
	}
}

// StoredSecret keeps it in an outside store, where the first replica to need it puts it.
func StoredSecret(values secretstore.Store) Secret {
	ref := secretstore.Ref{Tenant: "_instance", Name: "e2b-tokens", Version: "1"} // No tenant has such a name.
	return func(ctx context.Context) ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		value, err := values.Get(ctx, ref)
		if errors.Is(err, secretstore.ErrNoValue) {
			// If the put fails because another replica came first, its value serves.
			failure := values.Put(ctx, ref, secretstore.NewValue(rand.Text()+rand.Text()))
			if value, err = values.Get(ctx, ref); err != nil && failure != nil {
				err = failure
			}
		}
		if err != nil {
			slog.Warn("the secret of E2B's tokens could not be read", "error", err)
			return nil, fault.Unavailable("sandboxes' tokens cannot be made or checked: %s", secretstore.Reason(err, server.Name))
		}
		return []byte(value.Reveal()), nil
	}
}
