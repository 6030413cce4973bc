// Package e2b lets E2B's clients use Glovebox. It serves their control plane under
// /e2b on the API's port, and what they expect inside a sandbox on the preview port.
//
// It only translates. Whatever it does to a sandbox is a call to the public API's own
// handler, as the caller's key, so roles, rates, policy, the gate and the ledger apply as ever.
package e2b

import (
	"context"
	"net/http"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

const (
	// envdVersion is the version of E2B's in-sandbox daemon by which clients choose their features.
	envdVersion = "0.6.4"
	// home is the working folder of each sandbox that the adapter makes.
	home = "/home/user"

	purgeEvery = time.Minute
)

// Config is what the adapter stands on.
type Config struct {
	// API is the public API's handler.
	API http.Handler
	// Signin admits a request by its key's secret.
	Signin func(r *http.Request, secret string) (_ context.Context, leave func(), _ error)
	// Proxy carries a request to a sandbox's port, as a key. The server there sees host, unless
	// that is empty. It returns an error only if it has written nothing.
	Proxy func(w http.ResponseWriter, r *http.Request, keyID, sandboxID string, port uint16, host string) error
	// Store has the adapter's own table.
	Store *store.Store
	// Secret is what tokens are made from. Without it, no sandbox can be made or reached.
	Secret Secret
	// Domain is that of previews. It may have a port.
	Domain string
}

// Adapter is one replica's. Replicas share nothing but the store and the secret.
type Adapter struct {
	config  Config
	api     *clients
	tokens  *mint
	signers signers
}

// New returns an adapter. It makes no call.
func New(config Config) *Adapter {
	return &Adapter{config: config, api: newClients(config.API), tokens: &mint{source: config.Secret}}
}

// Purge, until ctx ends, forgets the sandboxes that have ended.
func (a *Adapter) Purge(ctx context.Context) {
	pace.Repeat(ctx, purgeEvery, "ended E2B sandboxes could not be forgotten", a.config.Store.PurgeE2BSandboxes)
}
