// Package ledger is the API's side of the ledger, which it can only read. It
// shows each key what it may see of its tenant's audit log and usage.
package ledger

import (
	"context"
	"crypto/tls"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1"
	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1/ledgerv1connect"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

var ledger = hosts.Peer{Name: "the ledger", Restart: 3 * time.Second, Silence: 15 * time.Second}

// Service is the domain of the audit log and usage.
type Service struct {
	store   *store.Store
	events  *events.Log
	folder  *events.Folder
	log     ledgerv1connect.LogServiceClient
	billing ledgerv1connect.BillingServiceClient
}

// New returns a client of the ledger at address. It dials nothing yet.
func New(st *store.Store, log *events.Log, folder *events.Folder, address string, peerTLS *tls.Config) *Service {
	client := rpc.Replicas(address, peerTLS)
	return &Service{
		store: st, events: log, folder: folder,
		log:     ledgerv1connect.NewLogServiceClient(client, rpc.BaseURL, rpc.Options()),
		billing: ledgerv1connect.NewBillingServiceClient(client, rpc.BaseURL, rpc.Options()),
	}
}

// Status counts the events that are in no log.
func (s *Service) Status(ctx context.Context) (*v1.LedgerStatus, error) {
	return hosts.Call(ctx, ledger, 0, s.log.GetStatus, &ledgerv1.GetStatusRequest{})
}
