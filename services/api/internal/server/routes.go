// Package server is the public port. It serves the handlers as Connect, gRPC
// and REST, and puts the same checks before each: the key, the tenant's rate,
// the key's role, the size of the request and its field rules, in that order.
package server

import (
	"context"
	"net/http"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/publicport"
	api "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/accounts"
	"github.com/glovebox-dev/glovebox/services/api/internal/approvals"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/builds"
	"github.com/glovebox-dev/glovebox/services/api/internal/calls"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/handler"
	"github.com/glovebox-dev/glovebox/services/api/internal/inputs"
	"github.com/glovebox-dev/glovebox/services/api/internal/ledger"
	"github.com/glovebox-dev/glovebox/services/api/internal/permits"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets"
	"github.com/glovebox-dev/glovebox/services/api/internal/sessions"
	"github.com/glovebox-dev/glovebox/services/api/internal/snapshots"
	"github.com/glovebox-dev/glovebox/services/api/internal/templates"
	"github.com/glovebox-dev/glovebox/services/api/internal/webhooks"
)

// maxFileMessageBytes holds an upload's largest piece, also as base64 in JSON.
const maxFileMessageBytes = 2 << 20

// Config is what the routes lead to.
type Config struct {
	Keyring   *auth.Keyring
	Accounts  *accounts.Service
	Compute   *compute.Service
	Events    *events.Log
	Folder    *events.Folder
	Secrets   *secrets.Service
	Permits   *permits.Service
	Inputs    *inputs.Service
	Artifacts *artifacts.Service
	Snapshots *snapshots.Service
	Webhooks  *webhooks.Service
	Approvals *approvals.Service
	Ledger    *ledger.Service
	Templates *templates.Service
	Calls     *calls.Service
	Sessions  *sessions.Service
	// More add services that bring their own handlers.
	More []func(*publicport.Routes)
	// ToolTokens let the tool layer act with a caller's key.
	ToolTokens auth.ToolTokens
	// Healthy returns an error when this replica cannot serve.
	Healthy func(context.Context) error
	// Ready answers /readyz.
	Ready           http.Handler
	OpenAPI         []byte
	MaxRequestBytes int
}

// Routes returns the handler of the public port.
func Routes(config Config) (http.Handler, error) {
	guard := guard{config.Keyring, config.ToolTokens, config.Folder, config.Sessions}
	mux, err := publicport.NewRoutes(publicport.Config{
		Package: "glovebox.v1", Errors: shown, Guard: guard.around, Authorize: authorize, Healthy: config.Healthy, OpenAPI: config.OpenAPI,
		MaxRequestBytes: config.MaxRequestBytes, TooLargeAdvice: "write large files to a sandbox instead",
		Ready: config.Ready, FromService: guard.fromTools,
	})
	if err != nil {
		return nil, err
	}
	add, options, checks := mux.Add, mux.Options(), mux.Validate
	files := handler.Files{Compute: config.Compute}
	add(api.NewRunServiceHandler(handler.Runs{Compute: config.Compute, Artifacts: config.Artifacts}, options))
	add(api.NewSandboxServiceHandler(handler.Sandboxes{Compute: config.Compute}, options))
	add(api.NewSnapshotServiceHandler(handler.Snapshots{Compute: config.Compute, Snapshots: config.Snapshots}, options))
	add(api.NewTaskServiceHandler(handler.Tasks{Compute: config.Compute}, options))
	add(api.NewPolicyServiceHandler(handler.Policies{Permits: config.Permits, Compute: config.Compute}, options))
	add(api.NewInputServiceHandler(handler.Inputs{Inputs: config.Inputs}, options))
	add(api.NewFileServiceHandler(files, options, connect.WithReadMaxBytes(maxFileMessageBytes)))
	gate := handler.Approvals{Approvals: config.Approvals, Compute: config.Compute}
	add(api.NewApprovalServiceHandler(gate, options))
	add(api.NewRuleServiceHandler(gate, options))
	add(api.NewCallServiceHandler(handler.Calls{Calls: config.Calls}, options))
	add(api.NewAuditServiceHandler(handler.Ledger{Ledger: config.Ledger}, options))
	add(api.NewUsageServiceHandler(handler.Ledger{Ledger: config.Ledger}, options))
	add(api.NewEventServiceHandler(handler.Events{Compute: config.Compute, Log: config.Events}, options))
	add(api.NewArtifactServiceHandler(handler.Artifacts{Artifacts: config.Artifacts}, options))
	add(api.NewWebhookServiceHandler(handler.Webhooks{Webhooks: config.Webhooks}, options))
	builder := &builds.Service{Templates: config.Templates, Compute: config.Compute, Permits: config.Permits}
	add(api.NewTemplateServiceHandler(handler.Templates{Templates: config.Templates, Builds: builder}, options))
	add(api.NewKeyServiceHandler(handler.Keys{Accounts: config.Accounts}, options))
	add(api.NewMemberServiceHandler(handler.Members{Accounts: config.Accounts}, options))
	add(api.NewSecretServiceHandler(handler.Secrets{Secrets: config.Secrets}, options))
	add(api.NewTenantServiceHandler(handler.Tenants{Accounts: config.Accounts}, options))
	for _, more := range config.More {
		more(mux)
	}

	plain := func(pattern, procedure string, route http.Handler) {
		mux.Handle(pattern, mux.Counted(procedure, guard.around(procedure, route)))
	}
	content := content{files, checks}
	plain("GET /v1/sandboxes/{id}/files/content", api.FileServiceReadFileProcedure, http.HandlerFunc(content.get))
	plain("PUT /v1/sandboxes/{id}/files/content", api.FileServiceWriteFileProcedure, http.HandlerFunc(content.put))
	plain("GET /v1/artifacts/{id}/content", api.ArtifactServiceReadArtifactProcedure, download{config.Artifacts, checks})
	plain("POST /v1/layers", api.TemplateServiceUploadLayerProcedure, layerUpload{config.Templates})
	books := ledgerFiles{config.Ledger, checks}
	plain("GET /v1/audit/export", api.AuditServiceExportAuditProcedure, http.HandlerFunc(books.export))
	plain("GET /v1/invoice.csv", api.UsageServiceGetInvoiceProcedure, http.HandlerFunc(books.invoice))
	return mux.Finish()
}
