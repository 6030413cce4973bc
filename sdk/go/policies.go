package glovebox

import (
	"context"
	"iter"
	"strings"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// PutPolicy stores a policy under a name, for [SandboxOptions].PolicyName.
func (c *Client) PutPolicy(ctx context.Context, name, policy string) (*gloveboxv1.NamedPolicy, error) {
	return repeat(ctx, c, c.Policies.PutPolicy, &gloveboxv1.PutPolicyRequest{Name: name, Policy: policy})
}

// ListPolicies yields the stored policies by name.
func (c *Client) ListPolicies(ctx context.Context) iter.Seq2[*gloveboxv1.NamedPolicy, error] {
	return pages(ctx, c, c.Policies.ListPolicies, func(token string) *gloveboxv1.ListPoliciesRequest {
		return &gloveboxv1.ListPoliciesRequest{PageToken: token}
	})
}

// SuggestPolicy returns the narrowest policy that allows what a sandbox or a
// run has tried. Sandboxed code chose its hosts and paths: read it before using it.
func (c *Client) SuggestPolicy(ctx context.Context, id string) (string, error) {
	request := &gloveboxv1.SuggestPolicyRequest{SandboxId: id}
	if strings.HasPrefix(id, "run_") {
		run, err := repeat(ctx, c, c.Runs.GetRun, &gloveboxv1.GetRunRequest{Id: id})
		if err != nil {
			return "", err
		}
		request.SandboxId, request.RunId = run.GetSandboxId(), id
	}
	suggested, err := repeat(ctx, c, c.Policies.SuggestPolicy, request)
	return suggested.GetPolicy(), err
}

// ApplyPolicy replaces the policy of a task, or of a sandbox's task, with one
// that differs only in `egress`. It is not retried, so that `unavailable` tells
// the caller at once of a host that has not confirmed the change.
func (c *Client) ApplyPolicy(ctx context.Context, id, policy string) (*gloveboxv1.Task, error) {
	if strings.HasPrefix(id, "sbx_") {
		sandbox, err := c.Sandbox(id).Info(ctx)
		if err != nil {
			return nil, err
		}
		id = sandbox.GetTaskId()
	}
	return c.Policies.ApplyPolicy(ctx, &gloveboxv1.ApplyPolicyRequest{TaskId: id, Policy: policy})
}
