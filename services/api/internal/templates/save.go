package templates

import (
	"cmp"
	"context"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/manifest"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const defaultReadyTimeout = 30 * time.Second

// Import makes a template of uploaded layers.
func (s *Service) Import(ctx context.Context, p *auth.Principal, req *v1.ImportTemplateRequest, claim idempotency.Claim) (*v1.Template, error) {
	if err := CheckName(req.Name); err != nil {
		return nil, err
	}
	return s.Once(ctx, p, req.Name, claim, func() (*Stored, error) {
		m, err := s.FromImage(ctx, p.Tenant.Name, req.Image)
		if err == nil {
			err = SetStart(&m, req.Start)
		}
		if err != nil {
			return nil, err
		}
		return s.Publish(ctx, p, req.Name, m, claim, "template.imported", map[string]string{})
	})
}

// Once returns the template that an earlier call with the claim made, or else what create does.
func (s *Service) Once(ctx context.Context, p *auth.Principal, name string, claim idempotency.Claim, create func() (*Stored, error)) (*v1.Template, error) {
	var made *Stored
	earlier, err := s.Claims.Once(ctx, claim, func() (err error) {
		if err = s.Claims.Unused(ctx, claim); err == nil {
			made, err = create()
		}
		return err
	})
	if earlier != "" {
		if made, err = s.Find(ctx, p.Tenant.Name, name); err != nil || made.Digest != earlier {
			made, err = s.Find(ctx, p.Tenant.Name, earlier) // The name has moved on.
		}
	}
	if err != nil {
		return nil, err
	}
	return made.Message(), nil
}

// FromImage returns the manifest of an image whose layers the tenant has uploaded.
func (s *Service) FromImage(ctx context.Context, tenant string, image *v1.Image) (manifest.Manifest, error) {
	m := manifest.Manifest{
		Tenant: tenant, Architecture: cmp.Or(image.Architecture, runtime.GOARCH),
		Env: image.Env, Shell: image.Shell, Entrypoint: image.Entrypoint, Cmd: image.Cmd,
	}
	for _, variable := range image.Env {
		if name, _, ok := strings.Cut(variable, "="); !ok || name == "" {
			return m, fault.Invalid("image.env", "%.64q is not NAME=value", variable)
		}
	}
	if image.Workdir != "" {
		m.WorkDir = path.Join("/", image.Workdir)
	}
	for _, digest := range image.Layers {
		row, err := s.UseLayer(ctx, tenant, digest)
		if err != nil {
			return m, err
		}
		m.Layers = append(m.Layers, Described(row))
	}
	m.SetUser(image.User)
	return m, nil
}

// SetStart gives a manifest the start command that a request asks for, if it asks for one.
func SetStart(m *manifest.Manifest, start *v1.StartCommand) error {
	command := start.GetCommand()
	switch {
	case start.GetImageCommand() && len(command) > 0:
		return fault.Invalid("start.image_command", "cannot go with start.command; give one of them")
	case start.GetImageCommand():
		if command = slices.Concat(m.Entrypoint, m.Cmd); len(command) == 0 {
			return fault.Invalid("start.image_command", "the image has no ENTRYPOINT or CMD")
		}
	}
	if len(command) > 0 {
		m.Start = manifest.Start{Command: command}
	}
	if len(start.GetReady()) > 0 {
		if m.Start.Ready = start.Ready; len(m.Start.Command) == 0 {
			return fault.Invalid("start.ready", "needs a start command to wait for")
		}
	}
	if len(m.Start.Command) > 0 {
		m.Start.Timeout = cmp.Or(start.GetReadyTimeout().AsDuration(), m.Start.Timeout, defaultReadyTimeout)
	}
	return nil
}

// Check refuses a manifest that passes a limit, or that no host could use.
func (s *Service) Check(m manifest.Manifest) error {
	if err := m.Size().Within(s.Limits.Template()); err != nil {
		return fault.Invalid("template", "%v; make it smaller, or ask an operator to raise --max-template-mib", err)
	}
	texts := slices.Concat(m.Env, m.Shell, m.Entrypoint, m.Cmd, m.Start.Command, m.Start.Ready, []string{m.User, m.WorkDir, m.Architecture})
	switch encoded, _ := m.Encode(); {
	case len(m.Layers) > maxLayers:
		return fault.Invalid("template", "it has %d layers, and the limit is %d", len(m.Layers), maxLayers)
	case len(encoded) > maxManifestBytes:
		return fault.Invalid("template", "its variables, commands and list of layers take more than %d KiB, which is the limit", maxManifestBytes>>10)
	case slices.ContainsFunc(texts, func(text string) bool { return strings.ContainsRune(text, 0) }):
		return fault.Invalid("template", "its variables, commands, user and folder must not hold a NUL byte")
	}
	return nil
}

// Save stores a manifest without a name, so that sandboxes can start from its digest for a while.
func (s *Service) Save(ctx context.Context, m manifest.Manifest) (digest string, err error) {
	err = s.Store.Tx(ctx, func(q *db.Queries) error {
		digest, err = s.save(ctx, q, m)
		return err
	})
	return digest, err
}

// Discard deletes a template that has no name and no live sandbox. Its layers stay.
func (s *Service) Discard(ctx context.Context, tenant, digest string) error {
	return s.Store.Tx(ctx, func(q *db.Queries) error {
		if err := q.LockTenantStorage(ctx, tenant); err != nil {
			return err
		}
		_, err := q.DropTemplates(ctx, tenant, time.Time{}, digest)
		return err
	})
}

func (s *Service) save(ctx context.Context, q *db.Queries, m manifest.Manifest) (string, error) {
	if err := s.Check(m); err != nil {
		return "", err
	}
	if err := store.LockStorage(ctx, q, m.Tenant); err != nil {
		return "", err
	}
	layers := []string{}
	for _, l := range m.Layers {
		if l.Digest == "" {
			continue
		}
		if _, err := q.UseLayer(ctx, m.Tenant, l.Digest); store.NoRow(err) {
			return "", fault.Precondition("layer %s was deleted meanwhile, with another template; try again", l.Digest)
		} else if err != nil {
			return "", err
		}
		layers = append(layers, l.Digest)
	}
	encoded, digest := m.Encode()
	return digest, q.PutTemplate(ctx, db.PutTemplateParams{Digest: digest, Tenant: m.Tenant, Manifest: encoded, Layers: layers})
}

// Publish stores a manifest and points a name at it, with an event of a kind.
func (s *Service) Publish(ctx context.Context, p *auth.Principal, name string, m manifest.Manifest, claim idempotency.Claim, kind string, details map[string]string) (*Stored, error) {
	made := &Stored{Manifest: m, Name: name, NamedAt: time.Now().Truncate(time.Microsecond)}
	defer s.Events.Nudge()
	return made, s.Store.Tx(ctx, func(q *db.Queries) (err error) {
		if made.Digest, err = s.save(ctx, q, m); err != nil {
			return err
		}
		if others, err := q.CountOtherTemplateNames(ctx, m.Tenant, name); err != nil {
			return err
		} else if others >= maxNames {
			return exhausted("tenant %s has %d templates, which is the limit; delete some", m.Tenant, maxNames)
		}
		if err := q.PutTemplateName(ctx, db.PutTemplateNameParams{Tenant: m.Tenant, Name: name, Digest: made.Digest, CreatedAt: made.NamedAt}); err != nil {
			return err
		}
		if err := claim.Record(ctx, q, made.Digest); err != nil {
			return err
		}
		details["template"], details["digest"] = name, made.Digest
		return q.InsertEvent(ctx, event(kind, p, details))
	})
}
