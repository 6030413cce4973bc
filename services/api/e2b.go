package api

import (
	"net/http"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/e2b"
	"github.com/glovebox-dev/glovebox/services/api/internal/server"
)

// addE2B returns the handler of the public port: the adapter, which calls api, beside the rest.
func (p *parts) addE2B(api, rest http.Handler) http.Handler {
	config := e2b.Config{
		API: api, Signin: server.Signin(p.keyring, p.folder), Proxy: p.ports.ServeAt, Store: p.store, Domain: p.config.PreviewSite.Domain(),
	}
	switch {
	case p.config.Vault != nil:
		config.Secret = e2b.StoredSecret(p.secrets.Values)
	case p.config.SecretKey != "":
		config.Secret = e2b.DerivedSecret(secretstore.NewValue(p.config.SecretKey))
	}
	adapter := e2b.New(config)
	p.unclaimed = adapter.Inside()
	p.loops = append(p.loops, adapter.Purge)
	return adapter.Beside(rest)
}
