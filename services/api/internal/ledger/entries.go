package ledger

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
)

const (
	defaultPageSize = 100
	// A page ends early once it is this large, or has been searched for this long.
	maxPageBytes, maxSearch = 4 << 20, 5 * time.Second

	followBatch = 256
	followWait  = 25 * time.Second
)

// ListEntries returns a page of the tenant's log. Its token is the number to go on from.
func (s *Service) ListEntries(ctx context.Context, p *auth.Principal, req *v1.ListEntriesRequest) (*v1.ListEntriesResponse, error) {
	query := &ledgerv1.ListEntriesRequest{Tenant: p.Tenant.Name, Filter: req, From: req.Start}
	if req.PageToken != "" {
		from, err := strconv.ParseUint(req.PageToken, 10, 62)
		if err != nil {
			return nil, fault.Invalid("page_token", "this is not a next_page_token of this list")
		}
		query.From = new(int64(from))
	}
	if err := s.checkFilter(ctx, p.Tenant.Name, req); err != nil {
		return nil, err
	}
	return s.search(ctx, query, int(cmp.Or(req.PageSize, defaultPageSize)))
}

// search fills a page from the ledger's replies, which may be short.
func (s *Service) search(ctx context.Context, query *ledgerv1.ListEntriesRequest, size int) (*v1.ListEntriesResponse, error) {
	page := new(v1.ListEntriesResponse)
	for began, bytes := time.Now(), 0; ; {
		query.Count = int32(size - len(page.Items))
		found, err := hosts.Call(ctx, ledger, 0, s.log.ListEntries, query)
		if err != nil {
			return nil, err
		}
		page.Items, bytes = append(page.Items, found.Items...), bytes+proto.Size(found)
		if !found.More || found.Next < 0 {
			return page, nil
		}
		if len(page.Items) >= size || bytes >= maxPageBytes || time.Since(began) > maxSearch {
			page.NextPageToken = strconv.FormatInt(found.Next, 10)
			return page, nil
		}
		query.From = &found.Next
	}
}

// FollowEntries sends the entries that the log has, and each new one, until ctx ends.
func (s *Service) FollowEntries(ctx context.Context, p *auth.Principal, req *v1.FollowEntriesRequest, send func(*v1.Entry) error) error {
	filter := &v1.ListEntriesRequest{
		TaskId: req.TaskId, SandboxId: req.SandboxId, RunId: req.RunId, KeyId: req.KeyId,
		Type: req.Type, Types: req.Types, ExceptTypes: req.ExceptTypes, Search: req.Search,
	}
	if err := s.checkFilter(ctx, p.Tenant.Name, filter); err != nil {
		return err
	}
	query := &ledgerv1.ListEntriesRequest{Tenant: p.Tenant.Name, Filter: filter, From: &req.From, Count: followBatch, Wait: durationpb.New(followWait)}
	for {
		found, err := hosts.Call(ctx, ledger, followWait, s.log.ListEntries, query)
		if err != nil {
			return err
		}
		for _, entry := range found.Items {
			if err := send(entry); err != nil {
				return err
			}
		}
		query.From = new(max(found.Next, *query.From))
	}
}

// EntryCounts counts a task's entries, or all of the tenant's, by type.
func (s *Service) EntryCounts(ctx context.Context, p *auth.Principal, req *v1.GetEntryCountsRequest) (*v1.EntryCounts, error) {
	if err := s.checkFilter(ctx, p.Tenant.Name, &v1.ListEntriesRequest{TaskId: req.TaskId}); err != nil {
		return nil, err
	}
	return hosts.Call(ctx, ledger, 0, s.log.GetEntryCounts, &ledgerv1.GetEntryCountsRequest{Tenant: p.Tenant.Name, TaskId: req.TaskId, Start: req.Start})
}

// checkFilter returns not_found unless each id that is set is one of the tenant's.
func (s *Service) checkFilter(ctx context.Context, tenant string, filter *v1.ListEntriesRequest) error {
	for _, by := range []struct {
		noun, id string
		kind     ids.Kind
		alone    *v1.ListEntriesRequest
	}{
		{"task", filter.TaskId, ids.Task, &v1.ListEntriesRequest{TaskId: filter.TaskId}},
		{"sandbox", filter.SandboxId, ids.Sandbox, &v1.ListEntriesRequest{SandboxId: filter.SandboxId}},
		{"run", filter.RunId, ids.Run, &v1.ListEntriesRequest{RunId: filter.RunId}},
		{"key", filter.KeyId, ids.Key, &v1.ListEntriesRequest{KeyId: filter.KeyId}},
	} {
		if by.id == "" {
			continue
		} else if !by.kind.Valid(by.id) {
			return fault.NotFound(by.noun, by.id)
		}
		if stored, err := s.store.TenantHasID(ctx, tenant, by.id); err != nil {
			return err
		} else if stored {
			continue
		}
		// The log also names what the tenant has no row for, such as a refused run or the operator's key.
		logged, err := s.search(ctx, &ledgerv1.ListEntriesRequest{Tenant: tenant, Filter: by.alone}, 1)
		if err != nil {
			return err
		} else if len(logged.Items) == 0 && logged.NextPageToken == "" {
			return fault.NotFound(by.noun, by.id)
		}
	}
	return nil
}
