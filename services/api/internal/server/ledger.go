package server

import (
	"net/http"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	api "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/ledger"
)

// ledgerFiles serves an export and an invoice as plain HTTP bodies.
type ledgerFiles struct {
	ledger *ledger.Service
	checks checks
}

func (l ledgerFiles) export(w http.ResponseWriter, r *http.Request) {
	query, err := authorizedQuery(r, api.AuditServiceExportAuditProcedure, "format", "tenant")
	req := &v1.ExportAuditRequest{Format: query.Get("format"), Tenant: query.Get("tenant")}
	if err == nil {
		err = l.checks(req)
	}
	body := &contentBody{w: w, kind: "application/jsonl"}
	if err == nil {
		err = l.ledger.Export(r.Context(), auth.From(r.Context()), req, func(chunk *v1.AuditChunk) error {
			_, err := body.Write(chunk.Data)
			return err
		})
	}
	body.end(r, err)
}

func (l ledgerFiles) invoice(w http.ResponseWriter, r *http.Request) {
	query, err := authorizedQuery(r, api.UsageServiceGetInvoiceProcedure, "tenant", "month")
	req := &v1.GetInvoiceRequest{Tenant: query.Get("tenant"), Month: query.Get("month")}
	if err == nil {
		err = l.checks(req)
	}
	var invoice *v1.Invoice
	if err == nil {
		invoice, err = l.ledger.Invoice(r.Context(), auth.From(r.Context()), req)
	}
	body := &contentBody{w: w, kind: "text/csv; charset=utf-8"}
	if err == nil {
		err = ledger.WriteCSV(body, invoice)
	}
	body.end(r, err)
}
