package console

import (
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"path"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/services/api/internal/sessions"
)

const toolsPrefix = "/glovebox.tools.v1."

// toTools are the headers that pass. The halves of a session are not among them.
var toTools = []string{
	"Authorization", "Accept-Encoding", "Content-Type", "Content-Encoding", "Idempotency-Key",
	"Connect-Protocol-Version", "Connect-Timeout-Ms", "Connect-Accept-Encoding", "Connect-Content-Encoding",
}

// forward sends a call to the tool layer, and cuts it off when its session ends.
func (c *Console) forward(w http.ResponseWriter, r *http.Request, keyID string) {
	var secret string
	var err error
	switch {
	case c.Tools.URL == nil:
		err = fault.New(connect.CodeUnimplemented, "the API does not know where the tool layer is; an operator tells it with --tools-url")
	case path.Clean(r.URL.Path) != r.URL.Path:
		err = fault.NotFound("procedure", r.URL.Path)
	default:
		secret, err = c.Sessions.Pass(r.Context(), sessions.From(r.Context()), keyID)
	}
	if err != nil {
		shown.Write(w, r, err)
		return
	}
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+secret)
	publicport.Serve(r.Context(), w, r, c.tools, func() {})
}

// newToolsProxy takes no proxy from the environment, since it carries passes.
func newToolsProxy(tools Tools) http.Handler {
	return &httputil.ReverseProxy{
		Transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext, TLSClientConfig: tools.TLS, TLSHandshakeTimeout: 10 * time.Second,
			ForceAttemptHTTP2: true, DisableCompression: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: 30 * time.Second,
		},
		FlushInterval: -1, ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(tools.URL)
			request.Out.Header = http.Header{}
			for _, name := range toTools {
				if values := request.In.Header[name]; values != nil {
					request.Out.Header[name] = values
				}
			}
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				slog.Warn("a call to the tool layer failed", "error", err)
			}
			shown.Write(w, r, fault.Unavailable("the API cannot reach the tool layer, and its log says why; try again shortly"))
		},
	}
}
