// Package console lets browsers in. It serves the console's files and its sign-in, and passes a
// signed-in browser's calls to the public API's own handler, or to the tool layer, as a key.
package console

import (
	"context"
	"crypto/tls"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/internal/publicport"
	api "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/accounts"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/provider"
	"github.com/glovebox-dev/glovebox/services/api/internal/server"
	"github.com/glovebox-dev/glovebox/services/api/internal/sessions"
)

const (
	root       = "/console/"
	signinPage = root + "_/signin"
	authRoutes = root + "_/auth/"
)

var shown = publicport.Errors{Service: server.Name, Bug: database.Bug}

// Config is what the console stands on.
type Config struct {
	// Files has what the console's build wrote.
	Files    fs.FS
	Sessions *sessions.Service
	Accounts *accounts.Service
	Folder   *events.Folder
	// Provider is nil if browsers sign in only by links.
	Provider *provider.Provider
	// URL is where browsers find this port. Default: where each request says that it went.
	URL   *url.URL
	Tools Tools
}

// Tools is the tool layer. Without URL, the console has no packs.
type Tools struct {
	URL *url.URL
	TLS *tls.Config
	// PublicURL is where clients find it.
	PublicURL string
}

// Console is the part of the public port that is for browsers.
type Console struct {
	Config
	pages *http.ServeMux
	tools http.Handler
	// complaints bounds the log of failures that anyone can cause.
	complaints rate.Sometimes
}

// New reads the files.
func New(config Config) (*Console, error) {
	files, err := readFiles(config.Files)
	if err != nil {
		return nil, err
	}
	c := &Console{Config: config, pages: http.NewServeMux(), tools: newToolsProxy(config.Tools)}
	c.complaints.First, c.complaints.Interval = 20, time.Second
	c.pages.Handle("GET /{$}", http.RedirectHandler(root, http.StatusFound))
	c.pages.HandleFunc("GET "+root, files.servePage)
	c.pages.HandleFunc("GET "+signinPage, files.servePage)
	c.pages.HandleFunc("GET "+root+"_/", files.serveAsset)
	c.pages.Handle("GET "+authRoutes+"config", c.route(c.describe))
	c.pages.HandleFunc("GET "+authRoutes+"oidc", c.beginOIDC)
	c.pages.HandleFunc("GET "+callbackRoute, c.finishOIDC)
	c.pages.Handle("POST "+authRoutes+"peek", c.route(c.peek))
	c.pages.Handle("POST "+authRoutes+"redeem", c.route(c.redeem))
	c.pages.Handle("POST "+authRoutes+"signout", c.route(c.signOut))
	return c, nil
}

// Beside returns the handler of a port that has the console, and next for all else.
func (c *Console) Beside(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path
		if path == api.ConsoleServiceCreateConsoleLinkProcedure || path == "/v1/console-links" {
			r = r.WithContext(context.WithValue(r.Context(), originKey{}, c.origin(r)))
		}
		switch {
		case path == "/" && r.Method == http.MethodGet, path == "/console", strings.HasPrefix(path, root):
			protect(w.Header())
			c.pages.ServeHTTP(w, r)
		case r.Header[proofHeader] != nil:
			c.serveCall(w, r, next)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

type originKey struct{}

// LinkURL returns the address of a link, in a call of CreateConsoleLink.
func LinkURL(ctx context.Context, link sessions.Link) string {
	origin, _ := ctx.Value(originKey{}).(string)
	return origin + signinPage + "#token=" + link.Token
}
