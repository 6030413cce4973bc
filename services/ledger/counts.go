package ledger

import (
	"context"

	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/ledger/internal/store/db"
)

func (s *service) GetEntryCounts(ctx context.Context, req *ledgerv1.GetEntryCountsRequest) (*v1.EntryCounts, error) {
	log, err := s.queries.GetLog(ctx, req.Tenant)
	if err != nil {
		return nil, err
	}
	rows, err := s.countTypes(ctx, req, log.Size-1)
	if err != nil {
		return nil, err
	}
	counts := &v1.EntryCounts{Next: max(req.Start, log.Size)}
	var total, last int64
	for _, row := range rows {
		counts.Types = append(counts.Types, &v1.TypeCount{Type: row.Type, Count: row.Count, First: row.First, Last: row.Last})
		total, last = total+row.Count, max(last, row.Last)
	}
	if total == maxScanned && last+1 < log.Size {
		counts.Next, counts.More = last+1, true
	}
	return counts, nil
}

func (s *service) countTypes(ctx context.Context, req *ledgerv1.GetEntryCountsRequest, high int64) ([]db.CountOfLogRow, error) {
	if req.TaskId == "" {
		return s.queries.CountOfLog(ctx, db.CountOfLogParams{Tenant: req.Tenant, Low: req.Start, High: high, Most: maxScanned})
	}
	ofTask, err := s.queries.CountOfTask(ctx, db.CountOfTaskParams{Tenant: req.Tenant, TaskID: req.TaskId, Low: req.Start, High: high, Most: maxScanned})
	rows := make([]db.CountOfLogRow, len(ofTask))
	for i, row := range ofTask {
		rows[i] = db.CountOfLogRow(row)
	}
	return rows, err
}
