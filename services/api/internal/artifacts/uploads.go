package artifacts

import (
	"context"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// maxUploads bounds a tenant's uploads that are under way. Each source has slots of its own:
// a stream keeps one until its run has a result, and that waits for the run's /outputs.
var maxUploads = map[string]int64{SourceOutputs: 8, SourceStream: 32, SourceFile: 4, SourceFolder: 4, SourceResult: 8}

// begin records an upload. Without a free slot, one from /outputs or of a call's result waits and any other is refused.
func (s *Service) begin(ctx context.Context, from Origin) (upload db.Artifact, err error) {
	for retry := (hosts.Retry{For: outputsPatience}); ; {
		err = s.Store.Tx(ctx, func(q *db.Queries) error {
			if err := q.LockTenantStorage(ctx, from.Tenant); err != nil {
				return err
			}
			if count, err := q.CountUploads(ctx, from.Tenant, from.Source); err != nil || count >= maxUploads[from.Source] {
				return err
			}
			upload, err = q.BeginArtifact(ctx, db.BeginArtifactParams{
				Tenant: from.Tenant, ID: ids.Artifact.New(), TaskID: from.TaskID, OwnerKeyID: from.OwnerKeyID,
				SandboxID: from.SandboxID, RunID: from.RunID, Source: from.Source, Path: from.Path,
				StreamOffset: from.Offset, ExpiresAt: time.Now().Add(s.lease),
			})
			return err
		})
		if err != nil || upload.ID != "" {
			return upload, err
		}
		if from.Source != SourceOutputs && from.Source != SourceResult || !retry.Wait(ctx) {
			if ctx.Err() != nil {
				return upload, ctx.Err()
			}
			return upload, fault.New(connect.CodeResourceExhausted,
				"the tenant may have %d %s uploads under way, so try again when one has ended", maxUploads[from.Source], from.Source)
		}
	}
}

// renew keeps Purge from taking an upload for one that crashed, until ctx ends.
func (s *Service) renew(ctx context.Context, upload db.Artifact) {
	for began := time.Now(); upload.Source == SourceStream || time.Since(began) < uploadPatience; {
		if pace.Pause(ctx, s.lease/8) != nil {
			return
		}
		_ = s.Store.RenewUpload(ctx, upload.Tenant, upload.ID, time.Now().Add(s.lease)) // The next may get through.
	}
}
