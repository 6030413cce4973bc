package tools

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/internal/replicas"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	"github.com/glovebox-dev/glovebox/services/tools/internal/callers"
	"github.com/glovebox-dev/glovebox/services/tools/internal/connector"
	"github.com/glovebox-dev/glovebox/services/tools/internal/dispatch"
	"github.com/glovebox-dev/glovebox/services/tools/internal/erasure"
	"github.com/glovebox-dev/glovebox/services/tools/internal/handler"
	"github.com/glovebox-dev/glovebox/services/tools/internal/mcpserver"
	"github.com/glovebox-dev/glovebox/services/tools/internal/registry"
	"github.com/glovebox-dev/glovebox/services/tools/internal/sandboxed"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store"
	"github.com/glovebox-dev/glovebox/services/tools/packs"
)

//go:embed openapi/openapi.yaml
var openAPI []byte

// DrainFor is how long a stop waits for risky calls, which go on without their callers.
const DrainFor = 10 * time.Second

// Migrations has those of the tool layer's database, in the folder `migrations`.
func Migrations() fs.FS { return store.Migrations() }

// Run serves the tool layer until ctx ends, and then returns nil.
func Run(ctx context.Context, config Config) error {
	st, err := store.Open(ctx, config.DatabaseURL)
	if err != nil {
		return err
	}
	defer st.Close()
	approved, err := registry.New(st, packs.FS)
	if err != nil {
		return err
	}
	secrets, loops, err := openCredentials(ctx, config, st)
	if err != nil {
		return err
	}
	client, apiURL, err := apiClient(config)
	if err != nil {
		return err
	}
	defer client.CloseIdleConnections()
	database.Monitor(ctx, st.Pool())
	telemetry.Need(ctx, "api", replicas.Check(client, apiURL))
	keys := callers.New(apiURL, config.Token, &http.Client{Transport: tracing{client.Transport}})
	dispatcher := &dispatch.Dispatcher{
		Registry: approved, Sandboxed: sandboxed.New(st), Connector: connector.New(secrets, cmp.Or(config.Dialer, new(netguard.Dialer))),
	}
	eraser := &erasure.Service{DB: st, Registry: approved, Credentials: secrets, Client: client, APIURL: apiURL, Token: config.Token}
	mcp := mcpserver.New(keys, approved, dispatcher, config.Version)
	defer mcp.Close()
	routes, err := handler.Routes(handler.Config{
		Callers: keys, Registry: approved, Credentials: secrets, Dispatcher: dispatcher, MCP: mcp, Healthy: st.Ping, OpenAPI: openAPI,
		Ready: telemetry.Readiness(ctx), Erasure: eraser,
	})
	if err != nil {
		return err
	}

	// The loops outlast the port, whose last calls may need Vault's login.
	looping, stopLoops := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	defer running.Wait()
	defer stopLoops()
	for _, loop := range append(loops, approved.Run, eraser.Run) {
		running.Go(func() { loop(looping) })
	}
	port := publicport.Start(callers.Errors.Service, config.Listener, config.TLS, routes)
	if config.Ready != nil {
		config.Ready()
	}
	select {
	case <-ctx.Done():
	case failure := <-port.Failed():
		err = fmt.Errorf("serve the tool layer: %w", failure)
	}
	port.Stop(mcp.Close)
	draining, cancel := context.WithTimeout(context.Background(), DrainFor)
	defer cancel()
	dispatcher.Wait(draining)
	return err
}
