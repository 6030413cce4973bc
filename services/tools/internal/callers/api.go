package callers

import (
	"context"
	"errors"
	"log/slog"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/publicport"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

// Errors decides what callers see of the tool layer's errors.
var Errors = publicport.Errors{Service: "the tool layer", Bug: database.Bug}

// Relay makes an error of a call to the API fit to show. It passes on what the API said, and logs anything else.
func Relay(err error) error {
	said, ok := errors.AsType[*connect.Error](err)
	if !ok || !connect.IsWireError(err) {
		if !errors.Is(err, context.Canceled) {
			slog.Warn("a call to the API failed", "error", err)
		}
		return fault.Unavailable("the tool layer cannot use the API, and its log says why; try again shortly")
	}
	shown := fault.New(said.Code(), "%s", said.Message())
	if wait := said.Meta().Get("Retry-After"); wait != "" {
		shown.Meta().Set("Retry-After", wait)
	}
	return shown
}

// Record puts an admin's change into the audit log, less the details that are empty. Unless it returns nil, the change must not be made.
func Record(ctx context.Context, admin *call.Caller, change string, details map[string]string) error {
	request := &v1.RecordToolChangeRequest{Type: change, Details: map[string]string{}}
	for name, value := range details {
		if value != "" {
			request.Details[name] = value
		}
	}
	if _, err := admin.API.Calls.RecordToolChange(ctx, request); err != nil {
		return Relay(err)
	}
	return nil
}

// Calls reports whether a key with this role calls packs.
func Calls(role string) bool { return role == "admin" || role == "runner" || role == "agent" }

// Reviews reports whether a caller sees every pack, with its files and its terms.
func Reviews(caller *call.Caller) bool {
	return caller.Administers || caller.Role == "approver" || caller.Role == "auditor"
}
