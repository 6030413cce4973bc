package api

import (
	"context"
	"net/http"

	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/joins"
	"github.com/glovebox-dev/glovebox/services/api/internal/previews"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets"
	"github.com/glovebox-dev/glovebox/services/api/internal/sessions"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// parts is what the services that stand on sandboxes are built from, and what they add to the replica.
type parts struct {
	config    Config
	store     *store.Store
	nc        *nats.Conn
	keyring   *auth.Keyring
	events    *events.Log
	folder    *events.Folder
	fleet     *hosts.Fleet
	claims    *idempotency.Records
	secrets   *secrets.Service
	artifacts *artifacts.Service
	compute   *compute.Service

	joins    *joins.Service
	sessions *sessions.Service
	previews *previews.Service
	// ports answers HTTP requests from the servers in sandboxes.
	ports *previews.Proxy

	routes []func(*publicport.Routes)
	loops  []func(context.Context)
	// unclaimed serves the requests to the preview port that are for no preview.
	unclaimed http.Handler
}
