// Package artifacts keeps what sandboxes made in a staging bucket, and
// publishes it only with a grant of the gate.
//
// A row is committed before its bytes are written, and says that they are gone
// only after they are. Each change of state names the state that it leaves, so
// of racing calls and replicas one wins. Bytes are checked against the row's
// hash whenever they leave a bucket.
package artifacts

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/approvals"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts/bucket"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// The states of a row. The table's definition has the ways between them.
const (
	uploading  = "uploading"
	abandoned  = "abandoned"
	staged     = "staged"
	publishing = "publishing"
	promoted   = "promoted"
	rejected   = "rejected"
	expired    = "expired"
)

// Limits bound what is staged. A zero field takes its default.
type Limits struct {
	// KeepFor is how long an artifact may wait for its promotion. Default 7 days.
	KeepFor time.Duration
	// FileBytes bounds one artifact. Default 1 GiB.
	FileBytes int64
	// RunBytes bounds how much of /outputs is staged when a run ends. Default 2 GiB.
	RunBytes int64
	// TenantBytes bounds a tenant's staged artifacts. Default 10 GiB.
	TenantBytes int64
}

// Config is what a Service needs.
type Config struct {
	Store              *store.Store
	Events             *events.Log
	Folder             *events.Folder
	Approvals          *approvals.Service
	Staging, Published bucket.Bucket
	Limits             Limits
}

// Service is the domain of artifacts.
type Service struct {
	Config
	asked   chan struct{}
	copying singleflight.Group
	// lease is how long an upload outlives its replica.
	lease time.Duration
}

// New returns a Service. Call [Service.PublishApproved] and [Service.Purge] beside it.
func New(config Config) *Service {
	given := config.Limits
	config.Limits = Limits{
		KeepFor: cmp.Or(given.KeepFor, 7*24*time.Hour), FileBytes: cmp.Or(given.FileBytes, 1<<30),
		RunBytes: cmp.Or(given.RunBytes, 2<<30), TenantBytes: cmp.Or(given.TenantBytes, 10<<30),
	}
	return &Service{Config: config, asked: make(chan struct{}, 1), lease: 2 * time.Minute}
}

func stagedName(a db.Artifact) string { return a.Tenant + "/" + a.ID }

// end gives an artifact its last state and erases its staged bytes. If it has
// left the state that the caller knows, end changes nothing and returns no row.
func (s *Service) end(ctx context.Context, a db.Artifact, state, byKeyID, cause string) (ended db.Artifact, err error) {
	err = s.Store.Tx(ctx, func(q *db.Queries) (err error) {
		ended, err = q.MoveArtifact(ctx, db.MoveArtifactParams{Tenant: a.Tenant, ID: a.ID, Was: a.State, State: state})
		if err != nil || state == abandoned {
			return err
		}
		return q.InsertEvent(ctx, event(ended, byKeyID, cause))
	})
	if err != nil {
		return ended, err
	}
	s.Events.Nudge()
	_ = s.erase(ctx, ended, byKeyID) // Purge repeats it, and reports a failure.
	return ended, nil
}

// erase deletes the bytes that an ended artifact no longer needs, and withdraws its approval.
func (s *Service) erase(ctx context.Context, a db.Artifact, byKeyID string) error {
	if err := s.Staging.Delete(ctx, stagedName(a)); err != nil {
		return err
	}
	if a.State != promoted && a.PublishedAs != "" {
		if err := s.Published.Delete(ctx, a.PublishedAs); err != nil {
			return err
		}
	}
	if a.PublishedAs == "" {
		if err := s.withdraw(ctx, a, a.ApprovalID, byKeyID); err != nil {
			return err
		}
	}
	return s.Store.MarkArtifactErased(ctx, a.Tenant, a.ID)
}

// event announces an artifact's state. What a sandbox chose goes only to the audit log, and its path nowhere.
func event(a db.Artifact, byKeyID, cause string) []byte {
	details := map[string]string{"artifact": a.ID, "source": a.Source, events.Private + "sha256": a.Sha256}
	for name, value := range map[string]string{"labels": strings.Join(a.Labels, ","), "approval": a.ApprovalID, "cause": cause} {
		if value != "" {
			details[name] = value
		}
	}
	return events.Encode(&v1.Event{
		Type: "artifact." + a.State, Tenant: a.Tenant, KeyId: byKeyID,
		TaskId: a.TaskID, SandboxId: a.SandboxID, RunId: a.RunID, Details: details,
	})
}

// bucketFault keeps a bucket's address and answer from the caller.
func bucketFault(ctx context.Context, which string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	slog.Error("a bucket failed", "bucket", which, "error", err)
	return fault.Unavailable("the %s bucket failed; an operator finds the reason in the API's log", which)
}
