// Package permits joins a task's policy to what bounds it: its tenant's and
// its key's ceiling, its labels and the stored secrets. It checks that at
// admission, hands it to egress, and tells the hosts when any of it changes.
//
// Admission only gives an early, clear refusal. What binds a sandbox is its
// permit, which is read from the database each time egress asks.
package permits

import (
	"context"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Secrets is the part of the secret store that permits need.
type Secrets interface {
	Bindings(ctx context.Context, tenant string, scopes []string) ([]*egressv1.Binding, error)
	Lease(ctx context.Context, tenant, sandboxID, name string, rejected bool) (*egressv1.Credential, error)
}

// Service is the domain of policies and of what they permit.
type Service struct {
	Store   *store.Store
	Fleet   *hosts.Fleet
	Events  *events.Log
	Secrets Secrets

	policies memo[*policy.Policy]
	verdicts memo[policy.Errors]
	engines  memo[*engine.Engine]
	turns    turns
}

// Permit returns all that decides what a live sandbox of a host may reach.
func (s *Service) Permit(ctx context.Context, hostID, sandboxID string) (*egressv1.Permit, error) {
	row, parsed, err := s.live(ctx, hostID, sandboxID)
	if err != nil {
		return nil, err
	}
	bindings, err := s.bindings(ctx, row.Tenant, parsed)
	if err != nil {
		return nil, err
	}
	presets, err := s.presets(ctx, hostID, parsed)
	if err != nil {
		return nil, err
	}
	ofTask, err := s.Parse(row.TaskPolicy) // A call's sandbox has its own policy, and its task's limits.
	if err != nil {
		return nil, err
	}
	limits := ofTask.Limits()
	metered := limits.Requests != nil || limits.UploadBytes != nil
	return &egressv1.Permit{TaskId: row.TaskID, Bindings: bindings, Metered: metered, Rules: &egressv1.Rules{
		Tenant: row.Tenant, Policy: row.Policy, TenantCeiling: row.TenantCeiling, KeyCeiling: row.Ceiling,
		Rego: row.Rego, Trust: row.Trust, Labels: row.Labels, Presets: presets,
	}}, nil
}

// Lease returns the credential of a secret that a live sandbox's current policy names.
func (s *Service) Lease(ctx context.Context, req *egressv1.LeaseSecretRequest) (*egressv1.Credential, error) {
	row, parsed, err := s.live(ctx, req.HostId, req.SandboxId)
	if err != nil {
		return nil, err
	}
	bindings, err := s.bindings(ctx, row.Tenant, parsed)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(bindings, func(b *egressv1.Binding) bool { return b.Name == req.Name }) {
		return nil, fault.Denied("the policy of sandbox %s names no stored secret %.64q", req.SandboxId, req.Name)
	}
	return s.Secrets.Lease(ctx, row.Tenant, req.SandboxId, req.Name, req.Rejected)
}

func (s *Service) live(ctx context.Context, hostID, sandboxID string) (row db.GetPermitRow, parsed *policy.Policy, err error) {
	if !ids.Sandbox.Valid(sandboxID) {
		return row, nil, fault.NotFound("sandbox", sandboxID)
	}
	if row, err = s.Store.GetPermit(ctx, sandboxID, hostID); store.NoRow(err) {
		return row, nil, fault.NotFound("sandbox", sandboxID)
	} else if err != nil {
		return row, nil, err
	}
	parsed, err = s.Parse(row.Policy)
	return row, parsed, err
}

// Parse is [admit.Policy] with a memory. Callers share the result, and must not change it.
func (s *Service) Parse(text string) (*policy.Policy, error) {
	return s.policies.get([]byte(text), func() (*policy.Policy, error) { return admit.Policy(text) })
}

// bindings returns the stored secrets that some rule of a policy can use.
func (s *Service) bindings(ctx context.Context, tenant string, parsed *policy.Policy) ([]*egressv1.Binding, error) {
	credentials := parsed.Credentials()
	if len(credentials) == 0 {
		return nil, nil
	}
	scopes := make([]string, len(credentials))
	for i, credential := range credentials {
		scopes[i] = credential.Scope
	}
	slices.Sort(scopes)
	bindings, err := s.Secrets.Bindings(ctx, tenant, slices.Compact(scopes))
	return slices.DeleteFunc(bindings, func(b *egressv1.Binding) bool {
		return !slices.ContainsFunc(credentials, func(c policy.Credential) bool { return c.ServedBy(b) })
	}), err
}
