package e2b

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/server"
)

// The ports at which clients expect E2B's own services. The adapter answers for them.
const (
	envdPort        = 49983
	interpreterPort = 49999
)

const (
	sandboxHeader = "E2b-Sandbox-Id"
	portHeader    = "E2b-Sandbox-Port"
	accessHeader  = "X-Access-Token"
	trafficHeader = "E2b-Traffic-Access-Token"
)

// visit is a request that has been let into a sandbox.
type visit struct {
	// Sandbox is as it was when the request came: running, or about to be.
	Sandbox *v1.Sandbox
	KeyID   string
	// Signed is set if only a signed URL let it in. That is good for its own method, `path` and `username`.
	Signed bool
}

type visitKey struct{}

// visitOf returns the visit of a request in the sandbox plane. Calls with its context act as the token's key.
func visitOf(ctx context.Context) *visit { return ctx.Value(visitKey{}).(*visit) }

// Inside returns the handler of the sandbox plane, which is all that clients address to a sandbox.
func (a *Adapter) Inside() http.Handler {
	envd, interpreter := a.envdRoutes(), a.interpreterRoutes()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		to, err := a.destination(r)
		if to.isE2Bs() && allowBrowsers(w, r) {
			return
		}
		if err == nil {
			r, err = a.letIn(r, to)
		}
		switch {
		case err != nil:
		case to.port == envdPort && r.URL.Path == "/health":
			w.WriteHeader(http.StatusNoContent)
		case to.port == envdPort:
			envd.ServeHTTP(w, r)
		case to.port == interpreterPort:
			interpreter.ServeHTTP(w, r)
		default:
			err = a.proxy(w, r, to.port)
		}
		if err != nil {
			refuse(w, r, err)
		}
	})
}

// destination has no sandbox if the request names none.
type destination struct {
	sandboxID string
	port      uint16
}

// isE2Bs reports whether the adapter answers, and no server of the sandbox's.
func (d destination) isE2Bs() bool { return d.port == envdPort || d.port == interpreterPort }

// destination goes by a host of the form PORT-ID.DOMAIN, and otherwise by the headers.
func (a *Adapter) destination(r *http.Request) (destination, error) {
	id, port := r.Header.Get(sandboxHeader), cmp.Or(r.Header.Get(portHeader), strconv.Itoa(envdPort))
	label, _, _ := strings.Cut(strings.ToLower(r.Host), ".")
	if hostPort, hostID, _ := strings.Cut(label, "-"); ids.Sandbox.Valid(hostID) {
		id, port = hostID, hostPort
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return destination{}, fault.Invalid(portHeader, "must be a port from 1 to 65535")
	}
	to := destination{id, uint16(number)}
	if id != "" && !ids.Sandbox.Valid(id) {
		return to, errGone("%.64q is no sandbox's id", id)
	}
	return to, nil
}

// allowBrowsers lets any page call E2B's own services, which take no cookie. It reports whether it has answered.
func allowBrowsers(w http.ResponseWriter, r *http.Request) (answered bool) {
	if r.Header.Get("Origin") == "" {
		return false
	}
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Access-Control-Expose-Headers", "*")
	if r.Method != http.MethodOptions {
		return false
	}
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	w.Header().Set("Access-Control-Allow-Headers", "*, Authorization")
	w.Header().Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return true
}

// letIn returns r as a visit, or unchanged with an error.
func (a *Adapter) letIn(r *http.Request, to destination) (*http.Request, error) {
	h, by, err := a.holderOf(r, to)
	if err != nil {
		return r, err
	}
	ctx := actAs(r.Context(), r, h.keyID)
	if by != byAccessToken || !to.isE2Bs() {
		ctx = server.AsVisitor(ctx, h.keyID)
	}
	// Asking whether a sandbox runs does not wake it.
	sandbox, err := a.running(ctx, h.sandboxID, to.port != envdPort || r.URL.Path != "/health")
	if err != nil {
		return r, err
	}
	return r.WithContext(context.WithValue(ctx, visitKey{}, &visit{sandbox, h.keyID, by == bySignature})), nil
}

// proof is what a request shows to be let in.
type proof int

const (
	byNothing proof = iota
	byAccessToken
	byTrafficToken
	bySignature
)

func (a *Adapter) holderOf(r *http.Request, to destination) (holder, proof, error) {
	signed := to.port == envdPort && isSigned(r) && r.Header.Get(accessHeader) == ""
	if to.sandboxID == "" && !signed && r.Header.Get(accessHeader) == "" {
		return holder{}, byNothing, fault.New(connect.CodeNotFound, "this request is for no preview, and has no %s header to name a sandbox", sandboxHeader)
	}
	stamp, err := a.tokens.stamp(r.Context())
	if err != nil {
		return holder{}, byNothing, err
	}
	if signed {
		h, err := a.signer(r, stamp, to.sandboxID)
		return h, bySignature, err
	}
	if h, ok := stamp.open(accessToken, to.sandboxID, r.Header.Get(accessHeader)); ok {
		return h, byAccessToken, nil
	}
	// Clients send only the traffic token with their calls about the interpreter's contexts.
	isTraffic := to.port != envdPort && (to.port != interpreterPort || r.URL.Path == "/contexts" || strings.HasPrefix(r.URL.Path, "/contexts/"))
	if !isTraffic {
		return holder{}, byNothing, fault.New(connect.CodeUnauthenticated, "this call needs the sandbox's access token in the header %s, whatever `secure` was", accessHeader)
	}
	if h, ok := stamp.open(trafficToken, to.sandboxID, r.Header.Get(trafficHeader)); ok {
		return h, byTrafficToken, nil
	}
	return holder{}, byNothing, fault.Denied("no port is public: send the sandbox's traffic access token in the header %s, or make a URL for a browser with `glovebox preview create`", trafficHeader)
}

// running returns a sandbox that takes calls. With wake, it resumes one that was made to resume by itself.
func (a *Adapter) running(ctx context.Context, id string, wake bool) (*v1.Sandbox, error) {
	sandbox, err := a.api.Sandboxes.GetSandbox(ctx, &v1.GetSandboxRequest{Id: id})
	switch {
	case connect.CodeOf(err) == connect.CodeNotFound:
		return nil, errGone("there is no sandbox %s", id)
	case err != nil:
		return nil, err
	case isOver(sandbox):
		return nil, errGone("%s has ended (%s)", id, cmp.Or(sandbox.Ending, sandbox.State))
	case sandbox.State == stateWaiting:
		return nil, errWaiting(sandbox)
	case !isPaused(sandbox):
		return sandbox, nil
	}
	if wake {
		options, err := a.optionsOf(ctx, id)
		if err != nil {
			return nil, err
		}
		if options.AutoResume {
			return a.api.Sandboxes.ResumeSandbox(ctx, &v1.ResumeSandboxRequest{Id: id})
		}
	}
	return nil, errGone("%s is paused; connect to it to resume it", id)
}

// unlessGone returns the error of a call in a visit, or the one that clients expect if the sandbox no longer runs.
func (a *Adapter) unlessGone(ctx context.Context, err error) error {
	id := visitOf(ctx).Sandbox.Id
	if saysEnded(err, id) {
		return errGone("%s has ended", id)
	}
	switch connect.CodeOf(err) {
	case connect.CodeFailedPrecondition, connect.CodeNotFound, connect.CodeUnavailable, connect.CodeAborted:
		if _, gone := a.running(ctx, id, false); connect.CodeOf(gone) == connect.CodeUnavailable {
			return gone
		}
	}
	return err
}

var rpcErrors = connect.NewErrorWriter()

// refuse answers in the caller's protocol.
func refuse(w http.ResponseWriter, r *http.Request, err error) {
	isRPC := strings.HasPrefix(r.URL.Path, "/process.Process/") || strings.HasPrefix(r.URL.Path, "/filesystem.Filesystem/")
	if isRPC && rpcErrors.IsSupported(r) {
		answer := shown.Public(r.Context(), err)
		_ = rpcErrors.Write(w, r, connect.NewError(answer.Code(), answer.Unwrap())) // Without the headers of the API's reply.
		return
	}
	writeError(w, r, err)
}
