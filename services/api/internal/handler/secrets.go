package handler

import (
	"context"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Secrets is glovebox.v1.SecretService.
type Secrets struct{ Secrets *secrets.Service }

func (h Secrets) PutSecret(ctx context.Context, req *v1.PutSecretRequest) (*v1.Secret, error) {
	return reply(secretMessage)(h.Secrets.Put(ctx, auth.From(ctx), req))
}

func (h Secrets) GetSecret(ctx context.Context, req *v1.GetSecretRequest) (*v1.Secret, error) {
	return reply(secretMessage)(h.Secrets.Get(ctx, auth.From(ctx), req.Name))
}

func (h Secrets) ListSecrets(ctx context.Context, req *v1.ListSecretsRequest) (*v1.ListSecretsResponse, error) {
	rows, next, err := h.Secrets.List(ctx, auth.From(ctx), req)
	return &v1.ListSecretsResponse{Items: each(rows, secretMessage), NextPageToken: next}, err
}

func (h Secrets) DeleteSecret(ctx context.Context, req *v1.DeleteSecretRequest) (*v1.DeleteSecretResponse, error) {
	return &v1.DeleteSecretResponse{}, h.Secrets.Delete(ctx, auth.From(ctx), req.Name)
}

func secretMessage(row db.Secret) *v1.Secret {
	message := &v1.Secret{
		Name: row.Name, Kind: row.Kind, Layer: secrets.Layer, Hosts: row.Hosts, Scope: row.Scope, Risk: row.Risk, SwapIn: row.SwapIn,
		Version: row.Version, CreatedAt: timestamp(&row.CreatedAt), UpdatedAt: timestamp(&row.UpdatedAt),
	}
	if row.Header != "" {
		message.Header = row.Header + ": " + row.HeaderValue
	}
	if row.OauthTokenUrl != "" {
		message.Oauth = &v1.OauthClient{TokenUrl: row.OauthTokenUrl, ClientId: row.OauthClientID, Scopes: row.OauthScopes}
	}
	if row.VaultPath != "" {
		message.Vault = &v1.VaultLease{Path: row.VaultPath, Field: row.VaultField}
	}
	if row.AwsRegion != "" {
		message.Aws = &v1.AwsKey{Region: row.AwsRegion, Service: row.AwsService, AccessKeyId: row.AwsAccessKeyID}
	}
	return message
}
