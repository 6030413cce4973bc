package glovebox

import (
	"context"
	"iter"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// ListSecrets yields the tenant's secrets by name, without their values.
func (c *Client) ListSecrets(ctx context.Context) iter.Seq2[*gloveboxv1.Secret, error] {
	return pages(ctx, c, c.Secrets.ListSecrets, func(token string) *gloveboxv1.ListSecretsRequest {
		return &gloveboxv1.ListSecretsRequest{PageToken: token}
	})
}
