package ledger

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/glovebox-dev/glovebox/internal/audit"
	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/ledger/internal/store/db"
)

const (
	chunkBytes = 256 << 10
	// maxInReceipt is how many of a sandbox's latest approvals, and of its task's changes of policy, a receipt has.
	maxInReceipt = 1000
)

// storedLog is one tenant's [audit.Log], for the length of a call.
type storedLog struct {
	ctx     context.Context
	queries *db.Queries
	tenant  string
}

// readError is a failure of the database, which says nothing of the log in it.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

func (l storedLog) Records(from int64, count int) ([]audit.Record, error) {
	rows, err := l.queries.GetRecords(l.ctx, l.tenant, from, int32(count))
	if err != nil {
		return nil, readError{err}
	}
	records := make([]audit.Record, len(rows))
	for i, row := range rows {
		records[i] = record(row.Number, row.Payload, row.Hashes)
	}
	return records, nil
}

func record(number int64, payload, hashes []byte) audit.Record {
	r := audit.Record{Number: number, Payload: payload}
	for ; len(hashes) >= tlog.HashSize; hashes = hashes[tlog.HashSize:] {
		r.Hashes = append(r.Hashes, tlog.Hash(hashes))
	}
	return r
}

func (l storedLog) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	wanted := make([]hashAt, len(indexes))
	for i, index := range indexes {
		wanted[i].tenant = l.tenant
		wanted[i].number, wanted[i].level = audit.Locate(index)
	}
	return readHashes(l.ctx, l.queries, wanted)
}

// checkpoint signs a log as it is now.
func (s *service) checkpoint(log storedLog) (c audit.Checkpoint, signed string, err error) {
	head, err := s.queries.GetLog(log.ctx, log.tenant)
	if err != nil {
		return c, "", err
	}
	c = audit.Checkpoint{Tenant: log.tenant, Size: head.Size, Dropped: head.Dropped, Time: time.Now()}
	if c.Root, err = tlog.TreeHash(c.Size, log); err != nil {
		return c, "", err
	}
	signed, err = c.Sign(s.key.signer)
	return c, signed, err
}

func (s *service) GetAuditKey(context.Context, *ledgerv1.GetAuditKeyRequest) (*v1.AuditKey, error) {
	return &v1.AuditKey{Key: s.key.verifier}, nil
}

func (s *service) GetCheckpoint(ctx context.Context, req *ledgerv1.GetCheckpointRequest) (*v1.Checkpoint, error) {
	c, signed, err := s.checkpoint(storedLog{ctx, s.queries, req.Tenant})
	return &v1.Checkpoint{Note: signed, Size: c.Size}, err
}

func (s *service) GetProofs(ctx context.Context, req *ledgerv1.GetProofsRequest) (*v1.Proofs, error) {
	rows, err := s.queries.PickRecords(ctx, req.Numbers, req.Tenant)
	if err != nil {
		return nil, err
	}
	var records []audit.Record
	for _, row := range rows {
		if row.Payload != nil {
			records = append(records, audit.Record{Number: row.Number, Payload: row.Payload})
		}
	}
	for _, number := range req.Numbers {
		if !slices.ContainsFunc(rows, func(row db.PickRecordsRow) bool { return row.Number == number }) {
			return nil, connect.NewError(connect.CodeNotFound, fmt.Errorf("the log has no entry %d", number))
		}
	}
	// Signed after they were read, it includes them all.
	log := storedLog{ctx, s.queries, req.Tenant}
	c, signed, err := s.checkpoint(log)
	if err != nil {
		return nil, err
	}
	proven, err := audit.Prove(log, c.Size, records)
	return &v1.Proofs{Checkpoint: signed, Entries: proven}, explainRead(ctx, err)
}

func (s *service) ExportAudit(ctx context.Context, req *ledgerv1.ExportAuditRequest, stream *connect.ServerStream[v1.AuditChunk]) error {
	log := &heldLog{storedLog: storedLog{ctx, s.queries, req.Tenant}}
	if err := log.hold(); err != nil {
		return err
	}
	c, signed, err := s.checkpoint(log.storedLog)
	if err != nil {
		return err
	}
	chunks := bufio.NewWriterSize(chunkWriter{stream}, chunkBytes)
	if err := audit.Export(chunks, req.Format, log, c, signed); err != nil {
		return explainRead(ctx, err)
	}
	return chunks.Flush()
}

// explainRead tells a database that fails, which may pass, from one that does not hold a whole log.
func explainRead(ctx context.Context, err error) error {
	if _, failed := errors.AsType[readError](err); failed || err == nil || ctx.Err() != nil || connect.CodeOf(err) == connect.CodeDataLoss {
		return err
	}
	return connect.NewError(connect.CodeDataLoss, err)
}

// heldLog keeps retention from dropping what a checkpoint has promised, for as long as it is being read.
type heldLog struct {
	storedLog
	heldAt time.Time
}

func (l *heldLog) hold() error {
	if time.Since(l.heldAt) < time.Minute {
		return nil
	}
	l.heldAt = time.Now()
	return l.queries.HoldLog(l.ctx, l.tenant)
}

func (l *heldLog) Records(from int64, count int) ([]audit.Record, error) {
	if err := l.hold(); err != nil {
		return nil, readError{err}
	}
	return l.storedLog.Records(from, count)
}

type chunkWriter struct {
	stream *connect.ServerStream[v1.AuditChunk]
}

func (w chunkWriter) Write(p []byte) (sent int, _ error) {
	for chunk := range slices.Chunk(p, chunkBytes) {
		if err := w.stream.Send(&v1.AuditChunk{Data: chunk}); err != nil {
			return sent, err
		}
		sent += len(chunk)
	}
	return sent, nil
}

func (s *service) GetReceipt(ctx context.Context, req *ledgerv1.GetReceiptRequest) (*v1.Receipt, error) {
	rows, err := s.receiptEntries(ctx, req.Tenant, req.RunId)
	if err != nil {
		return nil, err
	}
	var records []audit.Record
	for _, row := range rows {
		if row.Payload == nil {
			return nil, connect.NewError(connect.CodeFailedPrecondition, fmt.Errorf("retention has dropped entry %d, which the receipt of run %s needs", row.Number, req.RunId))
		}
		records = append(records, record(row.Number, row.Payload, row.Hashes))
	}
	slices.SortFunc(records, func(a, b audit.Record) int { return cmp.Compare(a.Number, b.Number) })
	// Signed after they were read, it includes them all.
	log := storedLog{ctx, s.queries, req.Tenant}
	c, signed, err := s.checkpoint(log)
	if err != nil {
		return nil, err
	}
	receipt, err := audit.NewReceipt(log, c, signed, req.RunId, records)
	if errors.Is(err, audit.ErrUnfinished) {
		return nil, connect.NewError(connect.CodeFailedPrecondition, err)
	}
	return receipt, explainRead(ctx, err)
}

func (s *service) receiptEntries(ctx context.Context, tenant, runID string) ([]db.RunEntriesRow, error) {
	rows, err := s.queries.RunEntries(ctx, runID, tenant)
	if err != nil {
		return nil, err
	}
	last := slices.IndexFunc(rows, func(row db.RunEntriesRow) bool { return row.Type == "run.finished" })
	if last < 0 {
		return nil, connect.NewError(connect.CodeNotFound, fmt.Errorf("the log has no end of run %q", runID))
	}
	// By time, not by number: the gate's events and the API's reach the log apart.
	end := rows[last]
	ofSandbox, err := s.queries.SandboxEntries(ctx, db.SandboxEntriesParams{Tenant: tenant, SandboxID: end.SandboxID, Until: end.Time, Count: maxInReceipt + 1})
	if err != nil {
		return nil, err
	}
	began := end.Time
	for _, row := range ofSandbox {
		if rows = append(rows, db.RunEntriesRow(row)); row.Type == typeCreated {
			began = row.Time
		}
	}
	ofTask, err := s.queries.PolicyEntries(ctx, db.PolicyEntriesParams{Tenant: tenant, TaskID: end.TaskID, Since: began, Until: end.Time, Count: maxInReceipt})
	for _, row := range ofTask {
		rows = append(rows, db.RunEntriesRow(row))
	}
	return rows, err
}
