package ledger

import (
	"cmp"
	"context"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1"
	"github.com/glovebox-dev/glovebox/internal/ledgerlink"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

const (
	// receiptPatience is how long a finished run's end may take to reach the log.
	receiptPatience = 5 * time.Second
	// exportSilence is how long the ledger may take over one piece of an export.
	exportSilence = time.Minute
)

// AuditKey returns the key that verifies checkpoints.
func (s *Service) AuditKey(ctx context.Context) (*v1.AuditKey, error) {
	return hosts.Call(ctx, ledger, 0, s.log.GetAuditKey, &ledgerv1.GetAuditKeyRequest{})
}

// Checkpoint has the tenant's log signed as it is now.
func (s *Service) Checkpoint(ctx context.Context, p *auth.Principal) (*v1.Checkpoint, error) {
	return hosts.Call(ctx, ledger, 0, s.log.GetCheckpoint, &ledgerv1.GetCheckpointRequest{Tenant: p.Tenant.Name})
}

// Proofs shows that a new checkpoint includes the entries with these numbers.
func (s *Service) Proofs(ctx context.Context, p *auth.Principal, numbers []int64) (*v1.Proofs, error) {
	return hosts.Call(ctx, ledger, 0, s.log.GetProofs, &ledgerv1.GetProofsRequest{Tenant: p.Tenant.Name, Numbers: numbers})
}

// Export sends the tenant's log. That it does is committed before the first piece leaves.
func (s *Service) Export(ctx context.Context, p *auth.Principal, req *v1.ExportAuditRequest, send func(*v1.AuditChunk) error) error {
	tenant, err := s.exportable(ctx, p, req.Tenant)
	if err != nil {
		return err
	}
	details := map[string]string{"format": cmp.Or(req.Format, "jsonl")}
	if tenant != p.Tenant.Name { // A deleted tenant has no watcher, and its part of the stream stays empty.
		details[ledgerlink.OnlyLogged] = "true"
	}
	begun := false
	logAndSend := func(chunk *v1.AuditChunk) error {
		if !begun {
			begun = true
			err := s.folder.CommitFirst(&v1.Event{
				Type: "audit.exported", Tenant: tenant, KeyId: p.KeyID, Details: details,
			}, func(event []byte) error { return s.store.InsertEvent(ctx, event) })
			if err != nil {
				return err
			}
			s.events.Nudge()
		}
		return send(chunk)
	}
	for retry := (hosts.Retry{For: ledger.Restart}); ; {
		ledgerErr, sendErr := s.export(ctx, &ledgerv1.ExportAuditRequest{Tenant: tenant, Format: req.Format}, logAndSend)
		if begun || !hosts.Undelivered(ledgerErr) || !retry.Wait(ctx) {
			return cmp.Or(sendErr, ledger.Explain(ledgerErr))
		}
	}
}

// exportable returns the caller's tenant, or for an operator one that was deleted.
func (s *Service) exportable(ctx context.Context, p *auth.Principal, name string) (string, error) {
	tenant, err := s.tenantFor(ctx, p, name)
	if err != nil || tenant == p.Tenant.Name {
		return tenant, err
	}
	if _, err = s.store.GetTenant(ctx, tenant); store.NoRow(err) {
		return tenant, nil
	}
	return "", cmp.Or(err, fault.Precondition("tenant %s has not been deleted, so only a key of its own exports its log", tenant))
}

func (s *Service) export(ctx context.Context, req *ledgerv1.ExportAuditRequest, send func(*v1.AuditChunk) error) (ledgerErr, sendErr error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(exportSilence, cancel)
	defer silence.Stop()
	stream, err := s.log.ExportAudit(ctx, req)
	if err != nil {
		return err, nil
	}
	defer stream.Close()
	defer cancel() // Close would wait for the rest of the stream.
	for stream.Receive() {
		silence.Stop() // A slow reader is not the ledger's fault.
		if err := send(stream.Msg()); err != nil {
			return nil, err
		}
		silence.Reset(exportSilence)
	}
	return stream.Err(), nil
}

// Receipt proves what the log says of a run that has finished.
func (s *Service) Receipt(ctx context.Context, p *auth.Principal, runID string) (*v1.Receipt, error) {
	tenant := p.Tenant.Name
	if err := s.checkFilter(ctx, tenant, &v1.ListEntriesRequest{RunId: runID}); err != nil {
		return nil, err
	}
	run, err := s.store.GetRun(ctx, tenant, runID)
	switch {
	case store.NoRow(err):
		return nil, fault.Precondition("run %s has not started, so it has no receipt; `glovebox audit list --run %[1]s` shows what became of it", runID)
	case err != nil:
		return nil, err
	case run.FinishedAt == nil:
		return nil, fault.Precondition("run %s has not finished; ask for its receipt when it has", runID)
	}
	for retry := (hosts.Retry{For: receiptPatience}); ; {
		receipt, err := hosts.Call(ctx, ledger, 0, s.log.GetReceipt, &ledgerv1.GetReceiptRequest{Tenant: tenant, RunId: runID})
		if connect.CodeOf(err) != connect.CodeNotFound {
			return receipt, err
		}
		if !retry.Wait(ctx) {
			return nil, fault.Unavailable("run %s has finished, but its end has not reached the audit log; try again shortly", runID)
		}
	}
}
