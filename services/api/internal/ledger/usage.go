package ledger

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
)

// Usage sums a tenant's meters or, for a key that may not read the audit log, that key's.
func (s *Service) Usage(ctx context.Context, p *auth.Principal, asked *v1.GetUsageRequest) (_ *v1.Usage, err error) {
	req := proto.CloneOf(asked)
	if req.Tenant, err = s.tenantFor(ctx, p, req.Tenant); err != nil {
		return nil, err
	}
	if err := s.checkFilter(ctx, req.Tenant, &v1.ListEntriesRequest{TaskId: req.TaskId, KeyId: req.KeyId}); err != nil {
		return nil, err
	}
	if !p.Audits() {
		if req.KeyId != "" && req.KeyId != p.KeyID {
			return nil, fault.Denied("this key sees only its own usage; that of key %s needs an admin's or an auditor's", req.KeyId)
		}
		req.KeyId = p.KeyID
	}
	usage, err := hosts.Call(ctx, ledger, 0, s.billing.GetUsage, req)
	if err != nil {
		return nil, err
	}
	namesOf := s.namesOfKeys
	switch {
	case req.By == "task" && req.Tenant == p.Tenant.Name: // An operator does not see other tenants' tasks.
		namesOf = s.namesOfTasks
	case req.By != "key":
		return usage, nil
	}
	var ids []string
	for _, item := range usage.Items {
		ids = append(ids, cmp.Or(item.KeyId, item.TaskId))
	}
	names, err := namesOf(ctx, req.Tenant, ids)
	if err != nil {
		return nil, err
	}
	for i, item := range usage.Items {
		item.Name = names[ids[i]]
	}
	return usage, nil
}

func (s *Service) namesOfKeys(ctx context.Context, tenant string, ids []string) (map[string]string, error) {
	keys, err := s.store.NamesOfKeys(ctx, tenant, ids)
	names := map[string]string{}
	for _, key := range keys {
		names[key.ID] = key.Name
	}
	return names, err
}

func (s *Service) namesOfTasks(ctx context.Context, tenant string, ids []string) (map[string]string, error) {
	tasks, err := s.store.NamesOfTasks(ctx, tenant, ids)
	names := map[string]string{}
	for _, task := range tasks {
		names[task.ID] = task.Name
	}
	return names, err
}

// Invoice prices a tenant's month, and names its keys.
func (s *Service) Invoice(ctx context.Context, p *auth.Principal, req *v1.GetInvoiceRequest) (*v1.Invoice, error) {
	tenant, err := s.tenantFor(ctx, p, req.Tenant)
	if err != nil {
		return nil, err
	}
	invoice, err := hosts.Call(ctx, ledger, 0, s.billing.GetInvoice, &v1.GetInvoiceRequest{Tenant: tenant, Month: req.Month})
	if err != nil {
		return nil, err
	}
	var keyIDs []string
	for _, line := range invoice.Lines {
		keyIDs = append(keyIDs, line.KeyId)
	}
	names, err := s.namesOfKeys(ctx, tenant, keyIDs)
	if err != nil {
		return nil, err
	}
	for _, line := range invoice.Lines {
		line.KeyName = names[line.KeyId]
	}
	return invoice, nil
}

// PriceBook returns every price.
func (s *Service) PriceBook(ctx context.Context) (*v1.PriceBook, error) {
	return hosts.Call(ctx, ledger, 0, s.billing.GetPriceBook, &v1.GetPriceBookRequest{})
}

// ListBudgets returns the budgets that have changed since a cursor.
func (s *Service) ListBudgets(ctx context.Context, cursor string) (*ledgerv1.ListBudgetsResponse, error) {
	return hosts.Call(ctx, ledger, 0, s.billing.ListBudgets, &ledgerv1.ListBudgetsRequest{Cursor: cursor})
}

// tenantFor returns the tenant that a request is about. An operator may name any, also one that was deleted.
func (s *Service) tenantFor(ctx context.Context, p *auth.Principal, name string) (string, error) {
	if name == "" || name == p.Tenant.Name {
		return p.Tenant.Name, nil
	}
	if p.Operator && !strings.ContainsRune(name, 0) {
		if existed, err := s.store.TenantEverExisted(ctx, name); existed || err != nil {
			return name, err
		}
	}
	return "", fault.NotFound("tenant", name)
}
