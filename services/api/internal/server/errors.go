package server

import (
	"context"
	"net/http"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/internal/publicport"
)

// Name is what callers know this service as.
const Name = "the API"

var shown = publicport.Errors{Service: Name, Bug: database.Bug, Note: noteWrongRole}

// checks applies a request's field rules, for a route that is no RPC.
type checks func(request any) error

func public(ctx context.Context, err error) *connect.Error { return shown.Public(ctx, err) }

func writeError(w http.ResponseWriter, r *http.Request, err error) { shown.Write(w, r, err) }
