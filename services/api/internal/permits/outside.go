package permits

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
)

// outsideTrust is what a tenant's Rego is told of a request that no sandbox sends.
const outsideTrust = "api"

// Outside is a request that the tool layer sends for a task.
type Outside struct {
	engine.Request
	// Accepts are the labels that its pack accepts, and Scopes those of its credentials.
	Accepts, Scopes []string
}

// JudgeOutside decides on a request as egress would for a sandbox whose policy allowed just that. It returns
// the risk that the ceilings give it, or `permission_denied`.
func (s *Service) JudgeOutside(ctx context.Context, tenant, taskID string, r Outside) (risk string, err error) {
	if _, err := policy.NormalHost(r.Host); err != nil {
		return "", fault.Denied("%v", err)
	}
	bounds, err := s.Store.GetTaskBounds(ctx, tenant, taskID)
	if err != nil {
		return "", fmt.Errorf("look up task %s: %w", taskID, err)
	}
	for _, label := range bounds.Labels {
		if !slices.Contains(r.Accepts, label) && !slices.Contains(r.Accepts, policy.Any) {
			return "", fault.Denied("the task carries the label %s, which this pack does not accept", label)
		}
	}
	rules := &egressv1.Rules{
		Tenant: tenant, Policy: r.policy(bounds.Labels), TenantCeiling: bounds.TenantCeiling, KeyCeiling: bounds.Ceiling,
		Rego: bounds.Rego, Trust: outsideTrust, Labels: bounds.Labels,
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(rules)
	if err != nil {
		return "", fmt.Errorf("encode a request's rules: %w", err)
	}
	judge, err := s.engines.get(encoded, func() (*engine.Engine, error) { return engine.New(rules) })
	if err != nil {
		return "", fault.Denied("the request cannot be judged: %v", err)
	}
	decision, err := judge.Decide(ctx, r.Request)
	switch {
	case err != nil:
		return "", fault.Unavailable("the request could not be judged: %v", err)
	case !decision.Allow && len(r.Scopes) > 0:
		return "", fault.Denied("%s (with the scope %s)", decision.Reason, strings.Join(r.Scopes, " and "))
	case !decision.Allow:
		return "", fault.Denied("%s", decision.Reason)
	}
	for _, scope := range r.Scopes {
		if !slices.Contains(decision.Scopes, engine.Scope{Name: scope}) {
			return "", fault.Denied("a ceiling does not allow the scope %s for this request to %s", scope, r.Host)
		}
	}
	return decision.Risk, nil
}

// policy has a rule for each scope, since each must fit the ceilings.
func (r Outside) policy(labels []string) string {
	protocol, scopes := "http", r.Scopes
	if r.TLS {
		protocol = "https"
	}
	if len(scopes) == 0 {
		scopes = []string{""}
	}
	var entries []string
	for _, scope := range scopes {
		rule := policy.RuleFor(r.Host, r.Port, protocol)
		rule.Scope, rule.Accepts = scope, labels
		entries = append(entries, rule.Entry())
	}
	return "egress: {allow: [" + strings.Join(entries, ", ") + "]}"
}
