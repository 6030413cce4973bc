// Package approvals is the API's side of the gate, whose only client it is. It
// tells the gate whom each act is for, and shows each key only what it may see.
package approvals

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1/gatev1connect"
	"github.com/glovebox-dev/glovebox/internal/grant"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

var gate = hosts.Peer{Name: "the gate", Restart: 3 * time.Second, Silence: 10 * time.Second}

// Service is the domain of approvals and standing rules.
type Service struct {
	store    *store.Store
	folder   *events.Folder
	parse    func(policy string) (*policy.Policy, error)
	acts     gatev1connect.ActServiceClient
	reviews  gatev1connect.ReviewServiceClient
	verifier *grant.Verifier
}

// New returns a client of the gate at address. It dials nothing yet.
func New(st *store.Store, folder *events.Folder, parse func(string) (*policy.Policy, error), address string, peerTLS *tls.Config) *Service {
	client := rpc.Replicas(address, peerTLS)
	s := &Service{
		store: st, folder: folder, parse: parse,
		acts:    gatev1connect.NewActServiceClient(client, rpc.BaseURL, rpc.Options()),
		reviews: gatev1connect.NewReviewServiceClient(client, rpc.BaseURL, rpc.Options()),
	}
	s.verifier = &grant.Verifier{ListKeys: s.ListKeys}
	return s
}

// ListKeys returns the keys that grants are signed with.
func (s *Service) ListKeys(ctx context.Context, req *gatev1.ListKeysRequest) (*gatev1.ListKeysResponse, error) {
	return hosts.Call(ctx, gate, 0, s.acts.ListKeys, req)
}

// subject describes a task to the gate. stopped says why it may not act, if it may not.
func (s *Service) subject(ctx context.Context, tenant, taskID string) (subject *gatev1.Subject, stopped string, err error) {
	row, err := s.store.GetTaskSubject(ctx, tenant, taskID)
	if err != nil {
		return nil, "", fmt.Errorf("look up task %s: %w", taskID, err)
	}
	parsed, err := s.parse(row.Policy)
	if err != nil {
		return nil, "", err
	}
	limits, digest := parsed.Limits(), sha256.Sum256([]byte(row.Policy))
	return &gatev1.Subject{
		Tenant: tenant, TaskId: taskID, KeyId: row.KeyID, Owner: row.Owner, CoAskers: row.CoAskers, Labels: row.Labels, PolicyDigest: digest[:],
		MaxWrites: limits.Writes, MaxRequests: limits.Requests, MaxUploadBytes: limits.UploadBytes,
		Hourly: row.ForCalls, KeyWritesPerHour: uint32(row.KeyWritesPerHour),
	}, row.Stopped, nil
}

// Stop denies what is pending, and voids grants.
func (s *Service) Stop(ctx context.Context, req *gatev1.StopRequest) error {
	_, err := hosts.Call(ctx, gate, 0, s.reviews.Stop, req)
	return err
}

// EraseTenant has the gate forget a tenant that was deleted.
func (s *Service) EraseTenant(ctx context.Context, tenant string) error {
	_, err := hosts.Call(ctx, gate, 0, s.reviews.EraseTenant, &gatev1.EraseTenantRequest{Tenant: tenant})
	return err
}
