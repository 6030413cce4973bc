package handler

import (
	"context"

	"connectrpc.com/connect"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/ledger"
)

// Ledger is glovebox.v1.AuditService and glovebox.v1.UsageService.
type Ledger struct{ Ledger *ledger.Service }

func (h Ledger) ListEntries(ctx context.Context, req *v1.ListEntriesRequest) (*v1.ListEntriesResponse, error) {
	return h.Ledger.ListEntries(ctx, auth.From(ctx), req)
}

func (h Ledger) FollowEntries(ctx context.Context, req *v1.FollowEntriesRequest, stream *connect.ServerStream[v1.Entry]) error {
	return h.Ledger.FollowEntries(ctx, auth.From(ctx), req, stream.Send)
}

func (h Ledger) GetEntryCounts(ctx context.Context, req *v1.GetEntryCountsRequest) (*v1.EntryCounts, error) {
	return h.Ledger.EntryCounts(ctx, auth.From(ctx), req)
}

func (h Ledger) GetProofs(ctx context.Context, req *v1.GetProofsRequest) (*v1.Proofs, error) {
	return h.Ledger.Proofs(ctx, auth.From(ctx), req.Numbers)
}

func (h Ledger) GetAuditKey(ctx context.Context, _ *v1.GetAuditKeyRequest) (*v1.AuditKey, error) {
	return h.Ledger.AuditKey(ctx)
}

func (h Ledger) GetCheckpoint(ctx context.Context, _ *v1.GetCheckpointRequest) (*v1.Checkpoint, error) {
	return h.Ledger.Checkpoint(ctx, auth.From(ctx))
}

func (h Ledger) ExportAudit(ctx context.Context, req *v1.ExportAuditRequest, stream *connect.ServerStream[v1.AuditChunk]) error {
	return h.Ledger.Export(ctx, auth.From(ctx), req, stream.Send)
}

func (h Ledger) GetReceipt(ctx context.Context, req *v1.GetReceiptRequest) (*v1.Receipt, error) {
	return h.Ledger.Receipt(ctx, auth.From(ctx), req.RunId)
}

func (h Ledger) GetUsage(ctx context.Context, req *v1.GetUsageRequest) (*v1.Usage, error) {
	return h.Ledger.Usage(ctx, auth.From(ctx), req)
}

func (h Ledger) GetInvoice(ctx context.Context, req *v1.GetInvoiceRequest) (*v1.Invoice, error) {
	return h.Ledger.Invoice(ctx, auth.From(ctx), req)
}

func (h Ledger) GetPriceBook(ctx context.Context, _ *v1.GetPriceBookRequest) (*v1.PriceBook, error) {
	return h.Ledger.PriceBook(ctx)
}

func (h Ledger) GetLedgerStatus(ctx context.Context, _ *v1.GetLedgerStatusRequest) (*v1.LedgerStatus, error) {
	return h.Ledger.Status(ctx)
}
