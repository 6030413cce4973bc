package tools

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/internal/secretstore/embedded"
	"github.com/glovebox-dev/glovebox/internal/secretstore/vault"
	"github.com/glovebox-dev/glovebox/services/tools/internal/callers"
	"github.com/glovebox-dev/glovebox/services/tools/internal/credentials"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store"
)

// openCredentials returns the credentials' domain on the store that config chooses, and the loops that it needs.
// It goes on while Vault is down, and with a wrong key: most calls need no credential, and lost ones have to be put again.
func openCredentials(ctx context.Context, config Config, st *store.Store) (*credentials.Service, []func(context.Context), error) {
	service := &credentials.Service{DB: st}
	switch {
	case config.Vault != nil:
		outside, err := vault.New(vault.Config{
			Address: config.Vault.Address, Roots: config.Vault.Roots, Mount: credentials.Layer, Service: callers.Errors.Service,
			RoleID: secretstore.NewValue(config.Vault.RoleID), SecretID: secretstore.NewValue(config.Vault.SecretID),
		})
		if err != nil {
			return nil, nil, err
		}
		if err := outside.Connect(ctx); errors.Is(err, vault.ErrLoginRefused) {
			return nil, nil, err
		}
		service.Values = outside
		return service, []func(context.Context){service.Erase, outside.Run}, nil
	case config.SecretKey != "":
		values, err := embedded.New(credentials.SealedRows{DB: st}, secretstore.NewValue(config.SecretKey))
		if err != nil {
			return nil, nil, err
		}
		if foreign, err := values.Foreign(ctx); err != nil {
			return nil, nil, fmt.Errorf("check the secret key: %w", err)
		} else if foreign > 0 {
			slog.Error("the secret key is not the one that sealed some credentials; restore that key, or put them again", "credentials", foreign)
		}
		service.Values = values
		return service, []func(context.Context){service.Erase}, nil
	}
	return service, nil, nil
}
