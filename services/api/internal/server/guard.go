package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/sessions"
)

// guard authenticates a call before any of its body is read, and counts the calls that are refused.
type guard struct {
	keyring *auth.Keyring
	tools   auth.ToolTokens
	folder  *events.Folder
	passes  *sessions.Service
}

// around guards a route that stands for procedure or, without one, for whichever its path names.
func (g guard) around(procedure string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		procedure := cmp.Or(procedure, r.URL.Path)
		ctx, leave, err := g.enter(r, procedure)
		if err != nil {
			if key, bad := errors.AsType[auth.BadKey](err); bad {
				g.signinRefused(r, procedure, key)
			}
			writeError(w, r, err)
			return
		}
		var wrongRole atomic.Bool
		publicport.Serve(context.WithValue(ctx, wrongRoleKey{}, &wrongRole), w, r, next, leave)
		if wrongRole.Load() {
			g.callDenied(r, procedure, "role", auth.From(ctx))
		}
	})
}

// fromTools reports whether a request has the tool layer's token.
func (g guard) fromTools(r *http.Request) bool {
	token := r.Header.Get(auth.DelegateHeader)
	return token != "" && g.tools.Has(token)
}

type actingKey struct{}

type actor struct {
	keyID   string
	visitor bool
}

// AsKey makes the requests that carry the context act as a key, whatever their headers say.
// No request from the network has such a context. The caller has checked the key's secret, or a token that it made.
func AsKey(ctx context.Context, keyID string) context.Context {
	return context.WithValue(ctx, actingKey{}, actor{keyID: keyID})
}

// AsVisitor is [AsKey] for one to whom the key has only handed a port or a URL.
// Its calls count as requests to ports do, so it cannot use up the rate of the tenant's own.
func AsVisitor(ctx context.Context, keyID string) context.Context {
	return context.WithValue(ctx, actingKey{}, actor{keyID: keyID, visitor: true})
}

// Signin returns a function that admits a request which has its key's secret elsewhere than the API
// expects it. It is [auth.Keyring.Enter] for no procedure, and logs a refusal as the routes do.
func Signin(keyring *auth.Keyring, folder *events.Folder) func(r *http.Request, secret string) (_ context.Context, leave func(), _ error) {
	return func(r *http.Request, secret string) (ctx context.Context, leave func(), err error) {
		if secret == "" {
			err = connect.NewError(connect.CodeUnauthenticated, auth.BadKey{Missing: true})
		} else {
			ctx, leave, err = keyring.Enter(r.Context(), secret, "", false)
		}
		if key, bad := errors.AsType[auth.BadKey](err); bad {
			guard{folder: folder}.signinRefused(r, "", key)
		}
		return ctx, leave, err
	}
}

func (g guard) enter(r *http.Request, procedure string) (_ context.Context, leave func(), _ error) {
	if as, ok := r.Context().Value(actingKey{}).(actor); ok {
		if as.visitor {
			procedure = gloveboxv1connect.PortServiceForwardPortProcedure // It only chooses the rate.
		}
		return g.keyring.EnterAs(r.Context(), as.keyID, procedure)
	}
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if secret = strings.TrimSpace(secret); secret == "" || !strings.EqualFold(scheme, "Bearer") {
		return nil, nil, connect.NewError(connect.CodeUnauthenticated, auth.BadKey{Missing: true})
	}
	tokens := r.Header.Values(auth.DelegateHeader)
	delegated := len(tokens) == 1 && g.tools.Has(tokens[0])
	if delegated && sessions.IsPass(secret) {
		keyID, err := g.passes.KeyOfPass(r.Context(), secret, procedure)
		if err != nil {
			return nil, nil, err
		}
		return g.keyring.EnterDelegatedAs(r.Context(), keyID, procedure)
	}
	ctx, leave, err := g.keyring.Enter(r.Context(), secret, procedure, delegated)
	if err == nil && len(tokens) > 0 && !delegated {
		defer leave()
		g.callDenied(r, procedure, "token", auth.From(ctx))
		return nil, nil, auth.BadToken()
	}
	return ctx, leave, err
}

func authorize(ctx context.Context, spec connect.Spec, _ connect.Peer, _ http.Header) (context.Context, error) {
	err := auth.Authorize(auth.From(ctx), spec.Procedure)
	noteWrongRole(ctx, err)
	return ctx, err
}
