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
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
)

// guard authenticates a call before any of its body is read, and counts the calls that are refused.
type guard struct {
	keyring *auth.Keyring
	tools   auth.ToolTokens
	folder  *events.Folder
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

func (g guard) enter(r *http.Request, procedure string) (_ context.Context, leave func(), _ error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if secret = strings.TrimSpace(secret); secret == "" || !strings.EqualFold(scheme, "Bearer") {
		return nil, nil, connect.NewError(connect.CodeUnauthenticated, auth.BadKey{Missing: true})
	}
	tokens := r.Header.Values(auth.DelegateHeader)
	delegated := len(tokens) == 1 && g.tools.Has(tokens[0])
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
