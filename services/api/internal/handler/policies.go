package handler

import (
	"context"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/permits"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Policies is glovebox.v1.PolicyService.
type Policies struct {
	Permits *permits.Service
	Compute *compute.Service
}

func (h Policies) PutPolicy(ctx context.Context, req *v1.PutPolicyRequest) (*v1.NamedPolicy, error) {
	return reply(policyMessage)(h.Permits.PutPolicy(ctx, auth.From(ctx), req))
}

func (h Policies) GetPolicy(ctx context.Context, req *v1.GetPolicyRequest) (*v1.NamedPolicy, error) {
	return reply(policyMessage)(h.Permits.GetPolicy(ctx, auth.From(ctx), req.Name))
}

func (h Policies) ListPolicies(ctx context.Context, req *v1.ListPoliciesRequest) (*v1.ListPoliciesResponse, error) {
	policies, next, err := h.Permits.ListPolicies(ctx, auth.From(ctx), req)
	return &v1.ListPoliciesResponse{Items: each(policies, policyMessage), NextPageToken: next}, err
}

func (h Policies) DeletePolicy(ctx context.Context, req *v1.DeletePolicyRequest) (*v1.DeletePolicyResponse, error) {
	return &v1.DeletePolicyResponse{}, h.Permits.DeletePolicy(ctx, auth.From(ctx), req.Name)
}

func (h Policies) CheckPolicy(ctx context.Context, req *v1.CheckPolicyRequest) (*v1.CheckPolicyResponse, error) {
	return h.Permits.Check(ctx, auth.From(ctx), req)
}

func (h Policies) SuggestPolicy(ctx context.Context, req *v1.SuggestPolicyRequest) (*v1.SuggestPolicyResponse, error) {
	text, err := h.Compute.SuggestPolicy(ctx, auth.From(ctx), req)
	return &v1.SuggestPolicyResponse{Policy: text}, err
}

func (h Policies) CheckEgress(ctx context.Context, req *v1.CheckEgressRequest) (*v1.EgressVerdict, error) {
	return h.Permits.CheckEgress(ctx, auth.From(ctx), req)
}

func (h Policies) SuggestRule(ctx context.Context, req *v1.SuggestRuleRequest) (*v1.SuggestRuleResponse, error) {
	return h.Permits.SuggestRule(ctx, auth.From(ctx), req)
}

func (h Policies) GetEffectivePolicy(ctx context.Context, req *v1.GetEffectivePolicyRequest) (*v1.EffectivePolicy, error) {
	return h.Permits.Effective(ctx, auth.From(ctx), req.SandboxId)
}

func (h Policies) ApplyPolicy(ctx context.Context, req *v1.ApplyPolicyRequest) (*v1.Task, error) {
	return reply(taskMessage)(h.Compute.ApplyPolicy(ctx, auth.From(ctx), req))
}

func policyMessage(stored db.Policy) *v1.NamedPolicy {
	return &v1.NamedPolicy{Name: stored.Name, Policy: stored.Policy, UpdatedAt: timestamp(&stored.UpdatedAt)}
}
