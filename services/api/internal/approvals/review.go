package approvals

import (
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/page"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
)

// List lists the approvals that the caller may see, newest first.
func (s *Service) List(ctx context.Context, p *auth.Principal, req *v1.ListApprovalsRequest) ([]*v1.Approval, string, error) {
	ask := &gatev1.ListApprovalsRequest{Tenant: p.Tenant.Name, Filter: req}
	if !p.Reviews() {
		ask.KeyId = p.KeyID
	}
	items, next, err := page.List[*v1.Approval]{
		Start: page.Newest,
		Valid: ids.Approval.Valid,
		Key:   (*v1.Approval).GetId,
		Bytes: func(a *v1.Approval) int { return proto.Size(a) },
		Fetch: func(before string, count int32) ([]*v1.Approval, error) {
			ask.Before, ask.Count = before, count
			listed, err := hosts.Call(ctx, gate, 0, s.reviews.ListApprovals, ask)
			return listed.GetItems(), err
		},
	}.Page(req)
	for _, a := range items {
		withhold(p, a)
	}
	return items, next, err
}

// Get returns an approval that the caller may see, with the gate's part of its task's history.
func (s *Service) Get(ctx context.Context, p *auth.Principal, req *v1.GetApprovalRequest) (*v1.Approval, error) {
	if !ids.Approval.Valid(req.Id) {
		return nil, fault.NotFound("approval", req.Id)
	}
	ask := &gatev1.GetApprovalRequest{Tenant: p.Tenant.Name, Id: req.Id}
	a, err := hosts.Call(ctx, gate, 0, s.reviews.GetApproval, ask)
	if err == nil && !p.Reviews() && a.KeyId != p.KeyID {
		err = fault.NotFound("approval", req.Id)
	}
	if ask.Wait = req.Wait; err == nil && a.State == "pending" && req.Wait != nil {
		a, err = hosts.Call(ctx, gate, req.Wait.AsDuration(), s.reviews.GetApproval, ask)
	}
	if err != nil {
		return nil, err
	}
	withhold(p, a)
	return a, nil
}

// withhold takes out what a labelled task's sandbox chose, unless the key is cleared for that.
func withhold(p *auth.Principal, a *v1.Approval) {
	if p.IsCleared(a.Labels) {
		return
	}
	if a.History != nil {
		a.History.Steps = nil
	}
	if a.Execution != nil {
		return // A key's holder wrote all of that.
	}
	a.Withheld, a.Request, a.Summary = true, nil, "a "+a.Kind+" of a task labelled "+strings.Join(a.Labels, ", ")
	if a.Promotion != nil {
		a.Promotion = &v1.Promotion{ArtifactId: a.Promotion.ArtifactId}
	}
	if a.Call != nil {
		a.Call = &v1.ToolCall{Pack: a.Call.Pack, Version: a.Call.Version, Digest: a.Call.Digest}
	}
}

// ReadBody returns a piece of a held request's body, or of a call's arguments.
func (s *Service) ReadBody(ctx context.Context, p *auth.Principal, req *v1.ReadApprovalBodyRequest) (*v1.ApprovalBody, error) {
	a, err := s.Get(ctx, p, &v1.GetApprovalRequest{Id: req.Id})
	if err != nil {
		return nil, err
	} else if a.Withheld {
		return nil, errNotCleared(a, "read it")
	}
	body, err := hosts.Call(ctx, gate, 0, s.reviews.ReadBody, &gatev1.ReadBodyRequest{Tenant: p.Tenant.Name, Id: req.Id, Offset: req.Offset})
	if err != nil {
		return nil, err
	}
	// The ledger takes the types approval.* from the gate alone.
	read := &v1.Event{Type: "body.read", Tenant: p.Tenant.Name, KeyId: p.KeyID, TaskId: a.TaskId, Details: map[string]string{"approval": a.Id}}
	if err := s.folder.CommitFirst(read, func(event []byte) error { return s.store.InsertEvent(ctx, event) }); err != nil {
		return nil, err
	}
	return body, nil
}

func errNotCleared(a *v1.Approval, act string) error {
	return fault.Denied("approval %s holds data labelled %s; only a key that is cleared for that may %s", a.Id, strings.Join(a.Labels, ", "), act)
}

// Decide records the caller's word on an approval.
func (s *Service) Decide(ctx context.Context, p *auth.Principal, id string, approve bool, comment string) (*v1.Approval, error) {
	if !p.Approves() {
		return nil, fault.Denied("deciding an approval needs an approver's key, or an admin's without a ceiling")
	}
	a, err := s.Get(ctx, p, &v1.GetApprovalRequest{Id: id})
	if err != nil {
		return nil, err
	}
	var coAskers []string
	if approve {
		if a.Withheld {
			return nil, errNotCleared(a, "approve it")
		}
		subject, stopped, err := s.subject(ctx, p.Tenant.Name, a.TaskId)
		if err != nil {
			return nil, err
		} else if stopped != "" {
			return nil, fault.Precondition("approval %s cannot be approved: %s", id, stopped)
		}
		coAskers = subject.CoAskers
	}
	a, err = hosts.Call(ctx, gate, 0, s.reviews.Decide, &gatev1.DecideRequest{
		Tenant: p.Tenant.Name, Id: id, TwoPerson: p.Tenant.TwoPerson, CoAskers: coAskers,
		Decision: &v1.Decision{Approved: approve, KeyId: p.KeyID, Owner: p.Owner, Comment: comment},
	})
	if err != nil {
		return nil, err
	}
	withhold(p, a)
	return a, nil
}

// PutRules replaces the tenant's standing rules.
func (s *Service) PutRules(ctx context.Context, p *auth.Principal, text string) (*v1.Rules, error) {
	return hosts.Call(ctx, gate, 0, s.reviews.PutRules, &gatev1.PutRulesRequest{Tenant: p.Tenant.Name, Rules: text, KeyId: p.KeyID, Owner: p.Owner})
}

// GetRules returns the tenant's standing rules.
func (s *Service) GetRules(ctx context.Context, p *auth.Principal) (*v1.Rules, error) {
	return hosts.Call(ctx, gate, 0, s.reviews.GetRules, &gatev1.GetRulesRequest{Tenant: p.Tenant.Name})
}
