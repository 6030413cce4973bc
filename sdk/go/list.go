package glovebox

import (
	"context"
	"iter"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type page[Item any] interface {
	GetItems() []Item
	GetNextPageToken() string
}

// pages yields the items of every page, fetching each when it is needed. An error is the last thing yielded.
func pages[Item, Request any, Page page[Item]](
	ctx context.Context, c *Client, call func(context.Context, Request) (Page, error), request func(token string) Request,
) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for token := ""; ; {
			reply, err := repeatWith(ctx, backoff{client: c, throttled: token != ""}, call, request(token))
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			for _, item := range reply.GetItems() {
				if !yield(item, nil) {
					return
				}
			}
			if token = reply.GetNextPageToken(); token == "" {
				return
			}
		}
	}
}

// SandboxFilter narrows [Client.ListSandboxes].
type SandboxFilter struct {
	// State is `live`, the default, `ended` or `all`.
	State  string
	TaskID string
	// Metadata is what each sandbox must have among its own.
	Metadata map[string]string
}

// ListSandboxes yields sandboxes, newest first.
func (c *Client) ListSandboxes(ctx context.Context, filter SandboxFilter) iter.Seq2[*SandboxInfo, error] {
	var metadata []string
	for name, value := range filter.Metadata {
		metadata = append(metadata, name+"="+value)
	}
	return pages(ctx, c, c.Sandboxes.ListSandboxes, func(token string) *gloveboxv1.ListSandboxesRequest {
		return &gloveboxv1.ListSandboxesRequest{PageToken: token, State: filter.State, TaskId: filter.TaskID, Metadata: metadata}
	})
}

// RunFilter narrows [Client.ListRuns].
type RunFilter struct {
	SandboxID, TaskID string
	// State is `running`, `finished` or `all`, the default.
	State string
}

// ListRuns yields runs without their output, newest first.
func (c *Client) ListRuns(ctx context.Context, filter RunFilter) iter.Seq2[*Run, error] {
	return pages(ctx, c, c.Runs.ListRuns, func(token string) *gloveboxv1.ListRunsRequest {
		return &gloveboxv1.ListRunsRequest{PageToken: token, SandboxId: filter.SandboxID, TaskId: filter.TaskID, State: filter.State}
	})
}

// ListTasks yields tasks, newest first.
func (c *Client) ListTasks(ctx context.Context) iter.Seq2[*gloveboxv1.Task, error] {
	return pages(ctx, c, c.Tasks.ListTasks, func(token string) *gloveboxv1.ListTasksRequest {
		return &gloveboxv1.ListTasksRequest{PageToken: token}
	})
}

// ListTenants yields the tenants that the key may see.
func (c *Client) ListTenants(ctx context.Context) iter.Seq2[*gloveboxv1.Tenant, error] {
	return pages(ctx, c, c.Tenants.ListTenants, func(token string) *gloveboxv1.ListTenantsRequest {
		return &gloveboxv1.ListTenantsRequest{PageToken: token}
	})
}

// ListMembers yields those who have signed in to the tenant by OpenID Connect, newest first.
func (c *Client) ListMembers(ctx context.Context) iter.Seq2[*gloveboxv1.Member, error] {
	return pages(ctx, c, c.Members.ListMembers, func(token string) *gloveboxv1.ListMembersRequest {
		return &gloveboxv1.ListMembersRequest{PageToken: token}
	})
}

// ListKeys yields a tenant's keys, newest first. An empty tenant means the caller's.
func (c *Client) ListKeys(ctx context.Context, tenant string) iter.Seq2[*gloveboxv1.Key, error] {
	return pages(ctx, c, c.Keys.ListKeys, func(token string) *gloveboxv1.ListKeysRequest {
		return &gloveboxv1.ListKeysRequest{PageToken: token, Tenant: tenant}
	})
}
