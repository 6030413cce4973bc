package api

import (
	"context"
	"fmt"

	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/templates"
)

// TemplateLimits bound what is stored of templates.
type TemplateLimits = templates.Limits

func openTemplates(ctx context.Context, config Config, st *store.Store, log *events.Log, claims *idempotency.Records, fleet *hosts.Fleet) (*templates.Service, error) {
	layers, err := config.Templates.open(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the templates' bucket: %w", err)
	}
	return &templates.Service{Store: st, Events: log, Claims: claims, Fleet: fleet, Bucket: layers, Limits: config.TemplateLimits}, nil
}
