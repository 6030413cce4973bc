package api

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/internal/secretstore/embedded"
	"github.com/glovebox-dev/glovebox/internal/secretstore/vault"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// VaultConfig puts the values of secrets in HashiCorp Vault.
type VaultConfig struct {
	Address string
	// Roots are the authorities that Vault's certificate is checked against. Nil means the system's.
	Roots *x509.CertPool
	// RoleID and SecretID are an AppRole's.
	RoleID, SecretID string
	// LeasePaths are the starts of the paths that a tenant may lease from, each with `{tenant}` for its name.
	LeasePaths []string
}

// NewSecretKey returns a new key, for use as Config.SecretKey.
func NewSecretKey() string { return embedded.NewKey() }

// openSecrets returns the secrets' domain on the store that config chooses, and the loops that it needs.
func openSecrets(ctx context.Context, config Config, st *store.Store, log *events.Log) (*secrets.Service, []func(context.Context), error) {
	service := &secrets.Service{DB: st, Events: log, Dialer: config.Dialer}
	var loops []func(context.Context)
	switch {
	case config.Vault != nil:
		outside, err := openVault(ctx, config.Vault)
		if err != nil {
			return nil, nil, err
		}
		service.Values, service.Issuer = outside, outside
		loops = append(loops, service.Erase, outside.Run, service.RenewLeases, service.RevokeLeases)
	case config.SecretKey != "":
		values, err := openEmbedded(ctx, st, config.SecretKey)
		if err != nil {
			return nil, nil, err
		}
		service.Values = values
		loops = append(loops, service.Erase)
	}
	return service, loops, nil
}

// openVault goes on while Vault is down, since most calls need no secret.
func openVault(ctx context.Context, config *VaultConfig) (*vault.Vault, error) {
	outside, err := vault.New(vault.Config{
		Address: config.Address, Mount: secrets.Layer, Service: "the API", Roots: config.Roots, LeasePaths: config.LeasePaths,
		RoleID: secretstore.NewValue(config.RoleID), SecretID: secretstore.NewValue(config.SecretID),
	})
	if err != nil {
		return nil, err
	}
	if err := outside.Connect(ctx); errors.Is(err, vault.ErrLoginRefused) {
		return nil, err
	}
	return outside, nil
}

// openEmbedded goes on with a wrong key, since after the loss of a key the secrets have to be put again.
func openEmbedded(ctx context.Context, st *store.Store, key string) (*embedded.Store, error) {
	values, err := embedded.New(secrets.SealedRows{DB: st}, secretstore.NewValue(key))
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
