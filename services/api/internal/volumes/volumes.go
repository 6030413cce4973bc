// Package volumes keeps a tenant's named storage between sandboxes.
//
// A sandbox works on a copy, which its host fetches at the start. Each save stores all of that
// copy as a new sealed object, and then points the volume's row at it. The row names its
// writer until that one's last save has been made or given up, and a mount waits for that.
package volumes

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/page"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts/bucket"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/sealed"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	defaultMiB = 1024
	// maxMiB keeps the time within bounds that each start and each save takes.
	maxMiB = 64 << 10
)

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`).MatchString

// Limits bound each tenant's volumes. A zero field takes its default.
type Limits struct {
	// TenantVolumes defaults to 100, and TenantMiB, the sum of their sizes, to 100 GiB.
	TenantVolumes, TenantMiB int64
}

// Config is what a Service is made from.
type Config struct {
	Store  *store.Store
	Events *events.Log
	Claims *idempotency.Records
	Fleet  *hosts.Fleet
	Bucket bucket.Bucket
	// Keys is nil for an API without a secret store, which makes no volumes.
	Keys secretstore.Store
	Limits
}

// Service is the domain of volumes.
type Service struct {
	Config
	objects sealed.Store
	// life is the context of the last saves, which outlive their callers.
	life context.Context
	// closings holds a channel for each sandbox whose last saves this replica is making, by id.
	closings sync.Map
}

// New returns a Service that works until life ends. Call [Service.Tend] beside it.
func New(life context.Context, config Config) *Service {
	config.TenantVolumes, config.TenantMiB = cmp.Or(config.TenantVolumes, 100), cmp.Or(config.TenantMiB, 100<<10)
	return &Service{Config: config, life: life, objects: sealed.Store{Kind: sealed.Volume, Bucket: config.Bucket, Keys: config.Keys}}
}

// Create makes an empty volume.
func (s *Service) Create(ctx context.Context, p *auth.Principal, req *v1.CreateVolumeRequest, claim idempotency.Claim) (row db.Volume, err error) {
	mib := cmp.Or(req.SizeMib, uint32(min(defaultMiB, s.TenantMiB)))
	if !validName(req.Name) {
		return row, fault.Invalid("name", "%q must be lower-case letters, digits and hyphens, and not begin with a hyphen", req.Name)
	} else if mib > maxMiB {
		return row, fault.Invalid("size_mib", "%d is above the limit of %d", mib, maxMiB)
	} else if _, err := s.objects.KeyStore(); err != nil {
		return row, err
	}
	defer s.Events.Nudge()
	earlier, err := s.Claims.Once(ctx, claim, func() error {
		return s.Store.Tx(ctx, func(q *db.Queries) (err error) {
			if err := store.LockStorage(ctx, q, p.Tenant.Name); err != nil {
				return err
			}
			row, err = q.InsertVolume(ctx, db.InsertVolumeParams{Tenant: p.Tenant.Name, Name: req.Name, ID: ids.Volume.New(), OwnerKeyID: p.KeyID, SizeMib: int32(mib)})
			if store.NoRow(err) {
				return fault.New(connect.CodeAlreadyExists, "volume %s already exists; use it, delete it, or choose another name", req.Name)
			} else if err != nil {
				return err
			}
			if err := s.checkLimits(ctx, q, row); err != nil {
				return err
			}
			if err := claim.Record(ctx, q, row.ID); err != nil {
				return err
			}
			return q.InsertEvent(ctx, event("volume.created", row, db.Sandbox{}, p.KeyID, map[string]string{"size_mib": strconv.Itoa(int(mib))}))
		})
	})
	if earlier != "" {
		if row, err = s.Get(ctx, p, req.Name); err == nil && row.ID != earlier {
			return db.Volume{}, fault.New(connect.CodeAlreadyExists, "this %s made a volume %s that was deleted, and another has its name now", idempotency.Header, req.Name)
		}
	}
	return row, err
}

// checkLimits comes after the insert of a new volume.
func (s *Service) checkLimits(ctx context.Context, q *db.Queries, made db.Volume) error {
	use, err := q.VolumeUse(ctx, made.Tenant)
	switch {
	case err != nil:
		return err
	case use.Volumes > s.TenantVolumes:
		return fault.New(connect.CodeResourceExhausted, "tenant %s has %d volumes, which is the limit (--max-volumes); delete one", made.Tenant, use.Volumes-1)
	case use.Mib > s.TenantMiB:
		return fault.New(connect.CodeResourceExhausted, "size_mib: the volumes of tenant %s have room for %d MiB more within the limit of %d (--max-volumes-mib); ask for less, or delete one",
			made.Tenant, max(0, s.TenantMiB-use.Mib+int64(made.SizeMib)), s.TenantMiB)
	}
	return nil
}

func (s *Service) find(ctx context.Context, tenant, name string) (db.Volume, error) {
	return store.Find(ctx, s.Store.GetVolume, validName, "volume", tenant, name)
}

// Get returns a volume as the caller may see it.
func (s *Service) Get(ctx context.Context, p *auth.Principal, name string) (db.Volume, error) {
	row, err := s.find(ctx, p.Tenant.Name, name)
	return shown(p, row), err
}

// shown hides a size that a sandbox chose from a key that may not read its output.
func shown(p *auth.Principal, row db.Volume) db.Volume {
	if !p.IsCleared(row.Labels) {
		row.UsedBytes = 0
	}
	return row
}

// List lists the tenant's volumes by name.
func (s *Service) List(ctx context.Context, p *auth.Principal, req *v1.ListVolumesRequest) ([]db.Volume, string, error) {
	return page.List[db.Volume]{
		Valid: validName,
		Key:   func(row db.Volume) string { return row.Name },
		Fetch: func(after string, count int32) ([]db.Volume, error) {
			rows, err := s.Store.ListVolumes(ctx, p.Tenant.Name, after, count)
			for i := range rows {
				rows[i] = shown(p, rows[i])
			}
			return rows, err
		},
	}.Page(req)
}

// usable returns a volume that the caller may mount, save and delete.
func (s *Service) usable(ctx context.Context, p *auth.Principal, name string) (db.Volume, error) {
	row, err := s.find(ctx, p.Tenant.Name, name)
	if err == nil && p.Ceiling != nil && row.OwnerKeyID != p.KeyID {
		err = fault.Denied("volume %s belongs to key %s, and a key with a ceiling uses only its own volumes", name, row.OwnerKeyID)
	}
	return row, err
}

// Delete makes a volume unusable at once. [Service.Tend] erases its content. It waits for no last save.
func (s *Service) Delete(ctx context.Context, p *auth.Principal, name string) error {
	row, err := s.usable(ctx, p, name)
	if err != nil {
		return err
	}
	defer s.Events.Nudge()
	return s.Store.Tx(ctx, func(q *db.Queries) error {
		switch locked, err := q.LockVolume(ctx, row.Tenant, name); {
		case store.NoRow(err), err == nil && locked.ID != row.ID:
			return fault.NotFound("volume", name)
		case err != nil:
			return err
		case locked.SandboxID != "":
			if writer, err := q.GetSandbox(ctx, row.Tenant, locked.SandboxID); err != nil || writer.EndedAt == nil {
				return cmp.Or(err, fault.Precondition("sandbox %s writes to volume %s; kill it first", locked.SandboxID, name))
			}
		}
		if err := q.DeleteVolume(ctx, row.ID); err != nil {
			return err
		}
		return q.InsertEvent(ctx, event("volume.deleted", row, db.Sandbox{}, p.KeyID, map[string]string{}))
	})
}

func event(kind string, row db.Volume, sandbox db.Sandbox, byKeyID string, details map[string]string) []byte {
	details["volume"], details["labels"] = row.Name, strings.Join(row.Labels, ",")
	return events.Encode(&v1.Event{Type: kind, Tenant: row.Tenant, KeyId: byKeyID, TaskId: sandbox.TaskID, SandboxId: sandbox.ID, Details: details})
}
