package compute

import (
	"context"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/manifest"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
	"github.com/glovebox-dev/glovebox/services/api/internal/templates"
)

// resolveTemplate puts the digest of a tenant's template into a plan's shape, and its default user into the order.
func (s *Service) resolveTemplate(ctx context.Context, tenant string, o *order, plan admit.Plan) error {
	if o.from != nil {
		plan.Shape.Template = o.from.TemplateDigest // Whatever the name stands for by now.
		return nil
	}
	name := plan.Shape.Template
	if templates.IsBuiltIn(name) {
		// If no host has one of the others, the one that is chosen builds it, and says so.
		o.needs.Fetched = name != manifest.Base && !s.Templates.Spread(s.life, tenant, plan.Shape, admit.Dedicated(plan.Trust))
		return nil
	}
	o.needs.Fetched = true
	found, err := s.Templates.Find(ctx, tenant, name)
	if connect.CodeOf(err) == connect.CodeNotFound {
		return fault.New(connect.CodeNotFound, "template %q was not found; `glovebox template list` shows those there are", name)
	} else if err != nil {
		return err
	}
	if plan.Shape.Template = found.Digest; o.user == "" {
		o.user = found.DefaultUser()
	}
	return nil
}

// userIn is whom a command in a live sandbox runs as, if it asks for a user or for none.
func (s *Service) userIn(ctx context.Context, sandbox db.Sandbox, asked string) (string, error) {
	if asked != "" || templates.IsBuiltIn(sandbox.Template) {
		return asked, nil
	}
	found, err := s.Templates.Find(ctx, sandbox.Tenant, sandbox.TemplateDigest)
	if connect.CodeOf(err) == connect.CodeNotFound { // It was deleted while the sandbox started.
		return "", nil
	} else if err != nil {
		return "", err
	}
	return found.DefaultUser(), nil
}
