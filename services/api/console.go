package api

import (
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/accounts"
	"github.com/glovebox-dev/glovebox/services/api/internal/console"
	"github.com/glovebox-dev/glovebox/services/api/internal/handler"
	"github.com/glovebox-dev/glovebox/services/api/internal/provider"
	"github.com/glovebox-dev/glovebox/services/api/internal/sessions"
	"github.com/glovebox-dev/glovebox/web"
)

// ConsoleConfig is how browsers are let in.
type ConsoleConfig struct {
	// URL is the scheme and host at which browsers find the public port. Default: where each request says that it went.
	URL       *url.URL
	Lifetimes sessions.Lifetimes
	Tools     console.Tools
	// Provider, if set, lets people sign in by OpenID Connect. Those in its OperatorGroup are operators.
	Provider      *ProviderConfig
	OperatorGroup string
}

// ProviderConfig names an OpenID provider.
type ProviderConfig = provider.Config

// IsIssuer reports whether a URL can be a provider's.
func IsIssuer(url string) bool {
	return provider.Protected(url) && !strings.Contains(url, "/.well-known/")
}

// addConsole returns what puts the console beside the API.
func (p *parts) addConsole(tenants *accounts.Service) (beside func(http.Handler) http.Handler, err error) {
	config := p.config.Console
	files, err := fs.Sub(web.Dist, "dist/app")
	if err != nil {
		return nil, err
	}
	p.sessions = sessions.New(p.store, p.keyring, p.events, config.Lifetimes)
	base := console.Config{Files: files, Sessions: p.sessions, Accounts: tenants, Folder: p.folder, URL: config.URL, Tools: config.Tools}
	if config.Provider != nil {
		base.Provider = provider.New(*config.Provider)
	}
	site, err := console.New(base)
	if err != nil {
		return nil, err
	}
	p.loops = append(p.loops, p.sessions.Run, p.sessions.Purge)
	p.routes = append(p.routes, func(routes *publicport.Routes) {
		routes.Add(gloveboxv1connect.NewConsoleServiceHandler(handler.Console{Sessions: p.sessions, LinkURL: console.LinkURL}, routes.Options()))
	})
	return site.Beside, nil
}
