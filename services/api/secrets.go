package api

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets/embedded"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// NewSecretKey returns a new key, for use as Config.SecretKey.
func NewSecretKey() string { return embedded.NewKey() }

// openSecrets returns the secrets' domain on the store that config chooses, and the loop that it needs.
func openSecrets(ctx context.Context, config Config, st *store.Store, log *events.Log) (*secrets.Service, func(context.Context), error) {
	service := &secrets.Service{DB: st, Events: log}
	if config.SecretKey != "" {
		values, err := openEmbedded(ctx, st, config.SecretKey)
		if err != nil {
			return nil, nil, err
		}
		service.Values = values
	}
	return service, service.Erase, nil
}

// openEmbedded goes on with a wrong key, since after the loss of a key the secrets have to be put again.
func openEmbedded(ctx context.Context, st *store.Store, key string) (*embedded.Store, error) {
	values, err := embedded.New(st, secrets.NewValue(key))
	if err != nil {
		return nil, err
	}
	foreign, err := values.Foreign(ctx)
	if err != nil {
		return nil, fmt.Errorf("check the secret key: %w", err)
	}
	if foreign > 0 {
		slog.Error("the secret key is not the one that sealed some secrets; restore that key, or put them again", "secrets", foreign)
	}
	return values, nil
}
