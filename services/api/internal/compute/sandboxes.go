package compute

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/page"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// GetSandbox returns one of the tenant's sandboxes, live or ended.
func (s *Service) GetSandbox(ctx context.Context, p *auth.Principal, id string) (db.Sandbox, error) {
	return store.Find(ctx, s.store.GetSandbox, ids.Sandbox.Valid, "sandbox", p.Tenant.Name, id)
}

// ownSandbox returns a sandbox that the caller may act on.
func (s *Service) ownSandbox(ctx context.Context, p *auth.Principal, id string) (db.Sandbox, error) {
	sandbox, err := s.GetSandbox(ctx, p, id)
	if err != nil {
		return sandbox, err
	}
	return sandbox, p.MustOwn(sandbox.TaskID, sandbox.OwnerKeyID)
}

// liveSandbox is ownSandbox for one that has not ended, and that no stop has doomed.
func (s *Service) liveSandbox(ctx context.Context, p *auth.Principal, id string) (db.Sandbox, error) {
	row, err := s.standing(ctx, p, id)
	return row.Sandbox, err
}

// standingNow returns a sandbox that has not ended and that no stop has doomed, paused or not, with the task's labels and the budgets.
func (s *Service) standingNow(ctx context.Context, p *auth.Principal, id string) (db.GetSandboxStandingRow, error) {
	row, err := store.Find(ctx, s.store.GetSandboxStanding, ids.Sandbox.Valid, "sandbox", p.Tenant.Name, id)
	if err != nil {
		return row, err
	}
	sandbox := &row.Sandbox
	budget, spent := spentBudget(&row)
	switch err := p.MustOwn(sandbox.TaskID, sandbox.OwnerKeyID); {
	case err != nil:
		return row, err
	case spent:
		return row, budget.Refusal()
	case sandbox.EndedAt != nil:
		return row, fault.Precondition("%s (%s); create another", phrase.SandboxEnded(id), sandbox.Ending)
	case row.TaskStoppedAt != nil:
		return row, errTaskStopped(sandbox.TaskID)
	case isSealed(p, *sandbox):
		return row, errSealed(*sandbox)
	}
	tenant := db.Tenant{Name: sandbox.Tenant, StoppedAt: row.TenantStoppedAt, StoppedKeys: row.StoppedKeys}
	return row, store.Stopped(&tenant, p.KeyID, sandbox.OwnerKeyID)
}

// sharedSandbox is liveSandbox for one that is not tied to a single run, and whose budgets admit more work.
func (s *Service) sharedSandbox(ctx context.Context, p *auth.Principal, id string) (db.Sandbox, error) {
	row, err := s.standing(ctx, p, id)
	switch {
	case err != nil:
		return row.Sandbox, err
	case row.Sandbox.SingleRun:
		return row.Sandbox, errSingleRun(id)
	}
	return row.Sandbox, s.budgets.Admit(budgetsOf(&row)...)
}

func errSingleRun(id string) error {
	return fault.Precondition("sandbox %s was made for one run and ends with it; create a sandbox for anything more", id)
}

func (s *Service) hostOf(sandbox db.Sandbox) *hosts.Client {
	return s.fleet.Client(sandbox.HostID, sandbox.HostAddress)
}

// CheckFilter returns not_found unless each id that is set names one of the tenant's objects.
func (s *Service) CheckFilter(ctx context.Context, p *auth.Principal, taskID, sandboxID string) (err error) {
	if taskID != "" {
		_, err = s.GetTask(ctx, p, taskID)
	}
	if sandboxID != "" && err == nil {
		_, err = s.GetSandbox(ctx, p, sandboxID)
	}
	return err
}

// ListSandboxes lists the tenant's sandboxes, newest first.
func (s *Service) ListSandboxes(ctx context.Context, p *auth.Principal, req *v1.ListSandboxesRequest) ([]db.Sandbox, string, error) {
	if err := s.CheckFilter(ctx, p, req.TaskId, ""); err != nil {
		return nil, "", err
	}
	if err := admit.MetadataFilter(req.Metadata); err != nil {
		return nil, "", err
	}
	withLive, withEnded := req.State != "ended", req.State == "ended" || req.State == "all"
	return page.List[db.Sandbox]{
		Start: page.Newest,
		Valid: ids.Sandbox.Valid,
		Key:   func(sandbox db.Sandbox) string { return sandbox.ID },
		Fetch: func(before string, count int32) ([]db.Sandbox, error) {
			switch {
			case req.TaskId != "":
				return s.store.ListTaskSandboxes(ctx, db.ListTaskSandboxesParams{
					TaskID: req.TaskId, Before: before, WithLive: withLive, WithEnded: withEnded, Metadata: req.Metadata, Count: count,
				})
			case withEnded:
				return s.store.ListSandboxes(ctx, db.ListSandboxesParams{Tenant: p.Tenant.Name, Before: before, WithLive: withLive, Metadata: req.Metadata, Count: count})
			default:
				return s.store.ListLiveSandboxes(ctx, db.ListLiveSandboxesParams{Tenant: p.Tenant.Name, Before: before, Metadata: req.Metadata, Count: count})
			}
		},
	}.Page(req)
}

// ExtendSandbox makes a sandbox live at least, or exactly, a given time from now.
func (s *Service) ExtendSandbox(ctx context.Context, p *auth.Principal, req *v1.ExtendSandboxRequest) (db.Sandbox, error) {
	sandbox, err := s.sharedSandbox(ctx, p, req.Id)
	if err != nil {
		return sandbox, err
	}
	ttl, err := admit.Lifetime("ttl", req.Ttl, admit.DefaultTTL, &p.Tenant)
	if err != nil {
		return sandbox, err
	}
	extended, err := s.hostOf(sandbox).ExtendSandbox(ctx, &hostv1.ExtendSandboxRequest{SandboxId: sandbox.ID, Ttl: durationpb.New(ttl), Exact: req.Exact})
	if err != nil {
		return sandbox, hosts.Explain(err)
	}
	return s.store.ExtendSandbox(s.life, db.ExtendSandboxParams{
		Tenant: sandbox.Tenant, ID: sandbox.ID, ExpiresAt: extended.ExpiresAt.AsTime(), Exact: req.Exact, ExtendedAt: now(),
	})
}

// correctExpiry records the deadline that a host gave when it was asked.
func (s *Service) correctExpiry(ctx context.Context, sandbox db.Sandbox, told *hostv1.Started, asked time.Time) error {
	return s.store.CorrectExpiry(ctx, db.CorrectExpiryParams{
		Tenant: sandbox.Tenant, ID: sandbox.ID, Turn: sandbox.Turn, ExpiresAt: told.GetExpiresAt().AsTime(), AskedAt: asked,
	})
}
