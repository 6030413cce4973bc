package permits

import (
	"context"
	"regexp"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/page"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// maxPolicies bounds how many a tenant stores.
const maxPolicies = 1000

var policyName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,62}$`)

// PutPolicy stores a valid policy under a name. Whether it fits a ceiling is judged where it is used.
func (s *Service) PutPolicy(ctx context.Context, p *auth.Principal, req *v1.PutPolicyRequest) (stored db.Policy, err error) {
	if _, err := s.Parse(req.Policy); err != nil {
		return stored, err
	}
	tenant := p.Tenant.Name
	defer s.Events.Nudge()
	err = s.Store.Tx(ctx, func(q *db.Queries) (err error) {
		if err := store.LockStorage(ctx, q, tenant); err != nil {
			return err
		}
		if err := checkUnchanged(ctx, q, tenant, req); err != nil {
			return err
		}
		if stored, err = q.PutPolicy(ctx, tenant, req.Name, req.Policy); err != nil {
			return err
		}
		if count, err := q.CountPolicies(ctx, tenant); err != nil {
			return err
		} else if count > maxPolicies {
			return fault.New(connect.CodeResourceExhausted, "tenant %s has reached the limit of %d stored policies; delete one", tenant, maxPolicies)
		}
		return q.InsertEvent(ctx, policyEvent("policy.stored", p, map[string]string{"policy": req.Name, events.Private + "sha256": events.SHA256(req.Policy)}))
	})
	return stored, err
}

// checkUnchanged keeps a put from undoing what its author has not seen. The repeat of one that succeeded passes.
func checkUnchanged(ctx context.Context, q *db.Queries, tenant string, req *v1.PutPolicyRequest) error {
	if req.Previous == nil && !req.OnlyNew {
		return nil
	} else if req.Previous != nil && req.OnlyNew {
		return fault.Invalid("only_new", "cannot go with previous; give one of them")
	}
	current, err := q.GetPolicy(ctx, tenant, req.Name)
	switch {
	case store.NoRow(err) && req.OnlyNew:
		return nil
	case store.NoRow(err):
		return fault.New(connect.CodeAborted, "policy %s has been deleted since you read it", req.Name)
	case err != nil:
		return err
	case req.OnlyNew:
		return fault.New(connect.CodeAlreadyExists, "a policy named %s exists; choose another name", req.Name)
	case current.Policy != *req.Previous && current.Policy != req.Policy:
		return fault.New(connect.CodeAborted, "policy %s has changed since you read it; read it again", req.Name)
	}
	return nil
}

// GetPolicy returns one of the tenant's stored policies.
func (s *Service) GetPolicy(ctx context.Context, p *auth.Principal, name string) (db.Policy, error) {
	return store.Find(ctx, s.Store.GetPolicy, policyName.MatchString, "policy", p.Tenant.Name, name)
}

// ListPolicies lists the tenant's stored policies by name.
func (s *Service) ListPolicies(ctx context.Context, p *auth.Principal, req *v1.ListPoliciesRequest) ([]db.Policy, string, error) {
	return page.List[db.Policy]{
		Valid: policyName.MatchString,
		Key:   func(stored db.Policy) string { return stored.Name },
		Bytes: func(stored db.Policy) int { return len(stored.Policy) },
		Fetch: func(after string, count int32) ([]db.Policy, error) {
			return s.Store.ListPolicies(ctx, p.Tenant.Name, after, count)
		},
	}.Page(req)
}

// DeletePolicy forgets a stored policy.
func (s *Service) DeletePolicy(ctx context.Context, p *auth.Principal, name string) error {
	if !policyName.MatchString(name) {
		return fault.NotFound("policy", name)
	}
	defer s.Events.Nudge()
	return s.Store.Tx(ctx, func(q *db.Queries) error {
		if deleted, err := q.DeletePolicy(ctx, p.Tenant.Name, name); err != nil {
			return err
		} else if deleted == 0 {
			return fault.NotFound("policy", name)
		}
		return q.InsertEvent(ctx, policyEvent("policy.deleted", p, map[string]string{"policy": name}))
	})
}

// Choice is a request that gives a policy as text or by name.
type Choice interface {
	GetPolicy() string
	GetPolicyName() string
}

// Text returns the policy that a request chose.
func (s *Service) Text(ctx context.Context, p *auth.Principal, req Choice) (string, error) {
	if req.GetPolicyName() == "" {
		return req.GetPolicy(), nil
	}
	if req.GetPolicy() != "" {
		return "", fault.Invalid("policy_name", "cannot go with policy; give one of them")
	}
	stored, err := s.GetPolicy(ctx, p, req.GetPolicyName())
	return stored.Policy, err
}

func policyEvent(kind string, by *auth.Principal, details map[string]string) []byte {
	return events.Encode(&v1.Event{Type: kind, Tenant: by.Tenant.Name, KeyId: by.KeyID, Details: details})
}
