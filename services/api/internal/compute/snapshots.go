package compute

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/snapshots"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
	"github.com/glovebox-dev/glovebox/services/api/internal/templates"
)

// CreateSnapshot returns once a running sandbox's state is stored.
func (s *Service) CreateSnapshot(ctx context.Context, p *auth.Principal, req *v1.CreateSnapshotRequest, claim idempotency.Claim) (db.Snapshot, error) {
	ttl := cmp.Or(req.Ttl.AsDuration(), s.snapshots.KeepFor)
	if ttl > s.snapshots.KeepFor {
		return db.Snapshot{}, fault.Invalid("ttl", "%s is above the limit of %s; ask for less, or ask an operator to raise --snapshot-ttl", ttl, s.snapshots.KeepFor)
	}
	id, err := s.snapshotOnce(ctx, p, req.SandboxId, claim, snapshots.Order{Purpose: snapshots.Kept, Name: req.Name, TTL: ttl}, nil)
	if err != nil {
		return db.Snapshot{}, err
	}
	return s.snapshots.Get(ctx, p, id)
}

// snapshotOnce completes o and takes it, unless an earlier call with the claim has. A check comes before the work.
func (s *Service) snapshotOnce(ctx context.Context, p *auth.Principal, sandboxID string, claim idempotency.Claim, o snapshots.Order, check func(db.Sandbox) error) (id string, err error) {
	earlier, err := s.claims.Once(ctx, claim, func() (err error) {
		if err := s.claims.Unused(ctx, claim); err != nil {
			return err
		}
		if o.Sandbox, err = s.sharedSandbox(ctx, p, sandboxID); err != nil {
			return err
		} else if !o.Sandbox.Started {
			return errStarting(sandboxID)
		} else if o.Sandbox.CallID != "" {
			return fault.Precondition("sandbox %s runs under the policy of a tool call, which a copy would not, so it cannot be copied", sandboxID)
		} else if o.Sandbox.Volumes != nil {
			return fault.Precondition("sandbox %s has a volume, so it cannot be copied; pause it instead, or give a new sandbox the volume", sandboxID)
		}
		if check != nil {
			if err := check(o.Sandbox); err != nil {
				return err
			}
		}
		o.Host, o.ByKeyID = s.hostOf(o.Sandbox), p.KeyID
		o.Commit = func(ctx context.Context, q *db.Queries, row db.Snapshot) error { return claim.Record(ctx, q, row.ID) }
		id, err = apart(ctx, s, sandboxID, func() (string, error) {
			row, err := s.snapshots.Take(s.life, o)
			return row.ID, err
		})
		return err
	})
	return cmp.Or(earlier, id), err
}

// fromSnapshot returns the snapshot that a request names, and a copy of the request with all that the snapshot settles.
func (s *Service) fromSnapshot(ctx context.Context, p *auth.Principal, asked *v1.CreateSandboxRequest) (*v1.CreateSandboxRequest, *db.Snapshot, error) {
	from, err := s.snapshots.Find(ctx, p.Tenant.Name, asked.SnapshotId)
	if err == nil && from.Purpose == snapshots.ForPause {
		err = fault.NotFound("snapshot", from.ID)
	}
	if err != nil {
		return nil, nil, err
	}
	req := proto.CloneOf(asked)
	if req.TaskId == "" && req.Policy == "" && req.PolicyName == "" {
		req.TaskId = from.TaskID
	}
	req.Metadata, req.Cwd = admit.MetadataOf(from.Metadata), cmp.Or(asked.Cwd, from.Cwd)
	maps.Copy(req.Metadata, asked.Metadata)
	return req, &from, cmp.Or(
		p.MustOwn(from.TaskID, from.OwnerKeyID),
		settleField("trust", &req.Trust, from.Trust), settleField("isolation", &req.Isolation, from.Isolation),
		settleField("template", &req.Template, from.Template), settleField("cpus", &req.Cpus, float64(from.MilliCpus)/1000),
		settleField("memory_mib", &req.MemoryMib, uint32(from.MemoryMib)), settleField("disk_mib", &req.DiskMib, uint32(from.DiskMib)),
		settleField("max_processes", &req.MaxProcesses, uint32(from.MaxProcesses)),
	)
}

func settleField[T comparable](field string, asked *T, fixed T) error {
	if cmp.Or(*asked, fixed) != fixed {
		return fault.Invalid(field, "a sandbox from a snapshot keeps what that has, here `%v`; leave it out", fixed)
	}
	*asked = fixed
	return nil
}

// admitSnapshot adds a snapshot's labels to those that a task is about to get, and refuses a task with looser rules than the snapshot's.
func (s *Service) admitSnapshot(ctx context.Context, from *db.Snapshot, task db.Task, labels []string) ([]string, error) {
	if from == nil {
		return labels, nil
	}
	if err := s.sameRules(ctx, from.Tenant, from.TaskID, task); err != nil {
		return nil, err
	}
	return admit.AddLabels("snapshot_id", labels, from.Labels...)
}

func (s *Service) sameRules(ctx context.Context, tenant, sourceID string, task db.Task) error {
	if task.ID == sourceID {
		return nil
	}
	source, err := s.store.GetTask(ctx, tenant, sourceID)
	if err == nil && admit.Replacement(source.Policy, task.Policy) != nil {
		return fault.Invalid("policy", "a copy of a sandbox keeps the `files`, `syscalls`, `risk` and `limits` of task %s; only `egress` may differ", sourceID)
	}
	return err
}

// noteOrigin completes a new sandbox's row with its settings, its snapshot and its call.
func noteOrigin(sandbox *db.Sandbox, o order) {
	sandbox.IdlePauseMs = int64(o.idlePause / time.Millisecond)
	sandbox.Metadata, sandbox.Cwd, sandbox.RenewalMs = o.settings.metadata, o.settings.cwd, o.settings.renewal.Milliseconds()
	if o.from != nil {
		sandbox.SnapshotID = o.from.ID
	}
	if o.call != nil {
		sandbox.CallID, sandbox.CallApprovalID, sandbox.CallPolicy = o.call.id, o.call.approvalID, o.call.policy
	}
}

// needsOf says which hosts a snapshot opens on.
func needsOf(from *db.Snapshot) Needs {
	if !templates.IsBuiltIn(from.Template) {
		return Needs{SnapshotFormat: from.Format, Fetched: true}
	}
	return Needs{SnapshotFormat: from.Format, TemplateDigest: from.TemplateDigest}
}

// withSnapshot names the snapshot in the refusal that no host could ever take it.
func withSnapshot(err error, from *db.Snapshot) error {
	if refusal, ok := errors.AsType[*connect.Error](err); ok && refusal.Code() == connect.CodeFailedPrecondition {
		return fault.Precondition("no host can open snapshot %s: %s", from.ID, refusal.Message())
	}
	return err
}
