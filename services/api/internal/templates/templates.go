// Package templates keeps tenants' templates: their layers in a bucket, and
// their manifests and names in the database. It unpacks and runs nothing.
//
// A layer's row is written before its object and deleted after it. All that
// gives up or takes up a layer does so under the tenant's storage lock.
package templates

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/layer"
	"github.com/glovebox-dev/glovebox/internal/manifest"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts/bucket"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// maxEntries and maxLayers bound one template, and maxManifestBytes its settings.
	maxEntries       = 1_000_000
	maxLayers        = 512
	maxManifestBytes = 120 << 10
	// These bound what one tenant has.
	maxNames, maxStoredLayers, maxUploads = 200, 10_000, 16
)

// Limits are in bytes. Zero is the default.
type Limits struct {
	// Unpacked bounds all layers of one template. Default 8 GiB.
	Unpacked int64
	// Tenant bounds a tenant's layers as they are stored, compressed. Default 20 GiB.
	Tenant int64
}

// Template is the most that one template may unpack to.
func (l Limits) Template() layer.Size {
	return layer.Size{Bytes: cmp.Or(l.Unpacked, 8<<30), Entries: maxEntries}
}

func (l Limits) tenant() int64 { return cmp.Or(l.Tenant, 20<<30) }

// Service is the domain of templates.
type Service struct {
	Store  *store.Store
	Events *events.Log
	Claims *idempotency.Records
	Fleet  *hosts.Fleet
	Bucket bucket.Bucket
	Limits Limits

	// building holds each host and built-in template for which a build was lately asked.
	building sync.Map
}

// Stored is one of a tenant's templates.
type Stored struct {
	manifest.Manifest
	// Name and NamedAt are unset if it was asked for by digest.
	Name    string
	NamedAt time.Time
	Digest  string
}

// DefaultUser is whom its commands run as unless they say otherwise.
func (t *Stored) DefaultUser() string {
	if t.AsRoot() {
		return "root"
	}
	return "user"
}

// Message describes it.
func (t *Stored) Message() *v1.Template {
	message := &v1.Template{
		Name: t.Name, Digest: t.Digest, Architecture: t.Architecture, SizeMib: mib(t.Size().Bytes),
		Env: t.Env, User: t.DefaultUser(), Workdir: cmp.Or(t.WorkDir, "/workspace"),
	}
	if len(t.Start.Command) > 0 {
		message.Start = &v1.StartCommand{Command: t.Start.Command, Ready: t.Start.Ready, ReadyTimeout: durationpb.New(t.Start.Timeout)}
	}
	if t.Name != "" {
		message.CreatedAt = timestamppb.New(t.NamedAt)
	}
	return message
}

func mib(bytes int64) uint32 { return uint32((bytes + 1<<20 - 1) >> 20) }

// IsBuiltIn reports whether hosts build the template of a name for themselves.
func IsBuiltIn(name string) bool { return slices.Contains(manifest.BuiltIn, name) }

func named(row db.GetNamedTemplateRow) (*Stored, error) {
	m, err := manifest.Decode(row.Manifest, row.Digest)
	return &Stored{Manifest: m, Name: row.Name, NamedAt: row.CreatedAt, Digest: row.Digest}, err
}

// Find returns a tenant's template by its name or digest.
func (s *Service) Find(ctx context.Context, tenant, name string) (_ *Stored, err error) {
	row := db.GetNamedTemplateRow{Digest: name}
	if manifest.IsDigest(name) {
		row.Manifest, err = store.Find(ctx, s.Store.GetManifest, manifest.IsDigest, "template", tenant, name)
	} else {
		row, err = store.Find(ctx, s.Store.GetNamedTemplate, manifest.IsName, "template", tenant, name)
	}
	if err != nil {
		return nil, err
	}
	return named(row)
}

// builtIn describes a built-in template with the least of its digests on the live hosts, and returns a host that has that.
func (s *Service) builtIn(name string) (message *v1.Template, host *hostv1.Heartbeat) {
	message = &v1.Template{Name: name, BuiltIn: true, Architecture: runtime.GOARCH, User: "user", Workdir: "/workspace"}
	for _, heartbeat := range s.Fleet.Live() {
		for _, t := range heartbeat.GetHost().GetTemplates() {
			if t.Name == name && (message.Digest == "" || cmp.Or(cmp.Compare(t.Digest, message.Digest), cmp.Compare(heartbeat.Host.Id, host.Host.Id)) < 0) {
				message.Digest, host = t.Digest, heartbeat
			}
		}
	}
	return message, host
}

// Get returns a built-in template, or one of the caller's tenant.
func (s *Service) Get(ctx context.Context, p *auth.Principal, name string) (*v1.Template, error) {
	if IsBuiltIn(name) {
		message, _ := s.builtIn(name)
		return message, nil
	}
	found, err := s.Find(ctx, p.Tenant.Name, name)
	if err != nil {
		return nil, err
	}
	return found.Message(), nil
}

// List returns all that [Service.Get] finds by name, in that order.
func (s *Service) List(ctx context.Context, p *auth.Principal) (all []*v1.Template, _ error) {
	rows, err := s.Store.ListNamedTemplates(ctx, p.Tenant.Name)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		found, err := named(db.GetNamedTemplateRow(row))
		if err != nil {
			return nil, err
		}
		all = append(all, found.Message())
	}
	for _, name := range manifest.BuiltIn {
		message, _ := s.builtIn(name)
		all = append(all, message)
	}
	slices.SortFunc(all, func(a, b *v1.Template) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

// CheckName refuses a name that no template of a tenant may have.
func CheckName(name string) error {
	switch {
	case IsBuiltIn(name):
		return fault.Invalid("name", "%s is a built-in template; choose another name", name)
	case !manifest.IsName(name):
		return fault.Invalid("name", "must be lower-case letters, digits, dots, dashes and underscores, and start with a letter or digit")
	}
	return nil
}

// Delete removes a name, and at once frees what only that needed.
func (s *Service) Delete(ctx context.Context, p *auth.Principal, name string) error {
	switch {
	case IsBuiltIn(name):
		return fault.Precondition("template %s is built in, and cannot be deleted", name)
	case manifest.IsDigest(name):
		return fault.Invalid("name", "give a name, not a digest; a template goes with its last name")
	}
	defer s.Events.Nudge()
	return s.Store.Tx(ctx, func(q *db.Queries) error {
		if err := store.LockStorage(ctx, q, p.Tenant.Name); err != nil {
			return err
		}
		digest, err := store.Find(ctx, q.DeleteTemplateName, manifest.IsName, "template", p.Tenant.Name, name)
		if err != nil {
			return err
		}
		dropped, err := q.DropTemplates(ctx, p.Tenant.Name, time.Time{}, digest)
		if err != nil {
			return err
		}
		if err := q.DropLayers(ctx, p.Tenant.Name, time.Time{}, slices.Concat(dropped...)); err != nil {
			return err
		}
		return q.InsertEvent(ctx, event("template.deleted", p, map[string]string{"template": name, "digest": digest}))
	})
}

func event(kind string, by *auth.Principal, details map[string]string) []byte {
	return events.Encode(&v1.Event{Type: kind, Tenant: by.Tenant.Name, KeyId: by.KeyID, Details: details})
}

func exhausted(format string, args ...any) error {
	return fault.New(connect.CodeResourceExhausted, format, args...)
}
