package glovebox

import (
	"context"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// CreateTask makes a task, once, however often the call has to be repeated.
func (c *Client) CreateTask(ctx context.Context, request *gloveboxv1.CreateTaskRequest) (*gloveboxv1.Task, error) {
	return repeat(forCreate(ctx), c, c.Tasks.CreateTask, request)
}

// CreateTenant makes a tenant, once, however often the call has to be repeated.
func (c *Client) CreateTenant(ctx context.Context, request *gloveboxv1.CreateTenantRequest) (*gloveboxv1.Tenant, error) {
	return repeat(forCreate(ctx), c, c.Tenants.CreateTenant, request)
}

// CreateKey makes a key, once, however often the call has to be repeated. The
// API keeps no secret, so a lost reply ends as `already_exists`, naming the key to revoke.
func (c *Client) CreateKey(ctx context.Context, request *gloveboxv1.CreateKeyRequest) (*gloveboxv1.Key, error) {
	return repeat(forCreate(ctx), c, c.Keys.CreateKey, request)
}
