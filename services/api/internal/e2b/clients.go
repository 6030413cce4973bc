package e2b

import (
	"context"
	"net/http"

	"connectrpc.com/connect"

	api "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/server"
)

// clients call the public API in this process. A call acts as the key in its
// context, which [actAs] puts there, and without one it is unauthenticated.
type clients struct {
	Sandboxes   api.SandboxServiceClient
	Snapshots   api.SnapshotServiceClient
	Runs        api.RunServiceClient
	Files       api.FileServiceClient
	Interpreter api.InterpreterServiceClient
	Metrics     api.MetricServiceClient
	Tasks       api.TaskServiceClient
	Policies    api.PolicyServiceClient
	Templates   api.TemplateServiceClient
}

func newClients(handler http.Handler) *clients {
	const url = "http://api"
	t, plain := transport{handler}, connect.WithAcceptCompression("gzip", nil, nil)
	return &clients{
		Sandboxes:   api.NewSandboxServiceClient(t, url, plain),
		Snapshots:   api.NewSnapshotServiceClient(t, url, plain),
		Runs:        api.NewRunServiceClient(t, url, plain),
		Files:       api.NewFileServiceClient(t, url, plain),
		Interpreter: api.NewInterpreterServiceClient(t, url, plain),
		Metrics:     api.NewMetricServiceClient(t, url, plain),
		Tasks:       api.NewTaskServiceClient(t, url, plain),
		Policies:    api.NewPolicyServiceClient(t, url, plain),
		Templates:   api.NewTemplateServiceClient(t, url, plain),
	}
}

// peerKey holds the address of the client that a call is made for, for the audit log.
type peerKey struct{}

// actAs returns a context whose calls are a key's, made for the client of r.
func actAs(ctx context.Context, r *http.Request, keyID string) context.Context {
	return server.AsKey(context.WithValue(ctx, peerKey{}, r.RemoteAddr), keyID)
}
