package gate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/ledgerlink"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/grant"
	"github.com/glovebox-dev/glovebox/internal/policy"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/gate/internal/store/db"
)

// standing is one version of a tenant's rules.
type standing struct {
	*policy.Standing
	keyID, owner string
	updatedAt    time.Time
}

func (s *service) PutRules(ctx context.Context, req *gatev1.PutRulesRequest) (*v1.Rules, error) {
	if _, err := policy.ParseStanding(req.Rules); err != nil {
		return nil, fail(connect.CodeInvalidArgument, "rules: %v", err)
	}
	return transact(ctx, s, func(t *transaction) (*v1.Rules, error) {
		row, err := t.PutRules(ctx, db.PutRulesParams{Tenant: req.Tenant, Rules: req.Rules, KeyID: req.KeyId, Owner: req.Owner})
		details := map[string]string{"sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(req.Rules)))}
		t.events = append(t.events, ledgerlink.Encode(&v1.Event{Type: "rules.put", Tenant: req.Tenant, KeyId: req.KeyId, Details: details}))
		return rulesMessage(row), err
	})
}

func (s *service) GetRules(ctx context.Context, req *gatev1.GetRulesRequest) (*v1.Rules, error) {
	row, err := s.queries.GetRules(ctx, req.Tenant)
	if errors.Is(err, pgx.ErrNoRows) {
		return &v1.Rules{}, nil
	}
	return rulesMessage(row), err
}

func rulesMessage(row db.Rule) *v1.Rules {
	return &v1.Rules{Rules: row.Rules, KeyId: row.KeyID, UpdatedAt: timestamppb.New(row.UpdatedAt)}
}

// standing returns the rules that are committed now. It parses each version once.
func (t *transaction) standing(ctx context.Context, tenant string) (*standing, error) {
	updatedAt, err := t.RulesUpdatedAt(ctx, tenant)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return nil, err
	}
	if cached, ok := t.gate.rules.Load(tenant); ok && cached.(*standing).updatedAt.Equal(updatedAt) {
		return cached.(*standing), nil
	}
	row, err := t.GetRules(ctx, tenant)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return nil, err
	}
	parsed, err := policy.ParseStanding(row.Rules)
	if err != nil {
		return nil, fmt.Errorf("read the rules of tenant %s: %w", tenant, err)
	}
	rules := &standing{parsed, row.KeyID, row.Owner, row.UpdatedAt}
	t.gate.rules.Store(tenant, rules)
	return rules, nil
}

// act is the question as a standing rule sees it.
func (q *question) act() policy.Act {
	act := policy.Act{Kind: q.kind, Risks: q.Intent.Risks, Labels: q.Subject.Labels}
	switch asked := q.Intent.Act.(type) {
	case *gatev1.Intent_Request:
		if act = withRequest(act, asked.Request); asked.Request.Scope != "" {
			act.Scopes = []string{asked.Request.Scope}
		}
	case *gatev1.Intent_Call:
		call := asked.Call.Call
		act.Scopes = call.Scopes
		if request := asked.Call.Request; request != nil {
			act.Sends = new(withRequest(act, request))
		}
		if act.Pack, act.BodyMissing = call.Pack, len(call.Arguments) > grant.InlineBytes; !act.BodyMissing {
			act.Body = []byte(call.Arguments)
		}
	case *gatev1.Intent_Connection:
		act.Host, act.Port = asked.Connection.Host, uint16(asked.Connection.Port)
	case *gatev1.Intent_Execution:
		act.Scopes = slices.DeleteFunc(slices.Clone(asked.Execution.Covers), func(name string) bool { return slices.Contains(policy.Risks(), name) })
		act.Unscoped = len(act.Scopes) < len(asked.Execution.Covers)
	case *gatev1.Intent_Promotion:
		act.Path, act.Archive = asked.Promotion.Path, asked.Promotion.Source == "folder"
		act.Path = map[string]string{"stream": "/dev/", "result": "/results/"}[asked.Promotion.Source] + act.Path
	}
	return act
}

func withRequest(act policy.Act, r *gatev1.Request) policy.Act {
	act.Kind, act.Header = policy.KindRequest, grant.Header(r.Header)
	act.Host, act.Port, act.TLS, act.Method, act.Override = r.Host, uint16(r.Port), r.Tls, r.Method, r.Override
	act.Path, act.Query, _ = strings.Cut(string(r.Target), "?")
	// A large body counts as missing even where it was sent for the approver, so that every repeat is judged alike.
	// A WebSocket's is still to come.
	if act.BodyMissing = r.Upgrade || r.BodySize > grant.InlineBytes || uint64(len(r.Body)) != r.BodySize; !act.BodyMissing {
		act.Body = r.Body
	}
	return act
}

// usePermit counts a use of the first permit that has one left, and returns it.
func (t *transaction) usePermit(ctx context.Context, tenant string, permits []*policy.StandingRule) (*policy.StandingRule, error) {
	for _, permit := range permits {
		if permit.Count == 0 {
			return permit, nil
		}
		if err := t.Lock(ctx, "tenant "+tenant); err != nil {
			return nil, err
		}
		counter := "rule " + permit.Name
		if usedUp, err := t.IsUsedUp(ctx, db.IsUsedUpParams{Tenant: tenant, Counter: counter, Most: int64(permit.Count), Since: t.now.Add(-permit.Per)}); err != nil {
			return nil, err
		} else if !usedUp {
			return permit, t.AddUse(ctx, tenant, counter)
		}
	}
	return nil, nil
}
